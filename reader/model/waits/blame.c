// SPDX-License-Identifier: GPL-2.0
/*
 * A call that waits for a journal or a flusher inherits what that thread was waiting behind. So each
 * stall's culprits are kept for a while, as links that a later stall can follow.
 */
#include "model/waits/blame.h"

#include "model/waits/contention.h"
#include "model/waits/served.h"

#define LINKS_MAX 16384
#define LINKS_PER_STALL 8
#define CHANGES_MAX 256
/* A journal commits at least this often, so older changes are not in the one that is under way. */
#define COMMIT_INTERVAL_NS (6 * NSEC_PER_SEC)
/* A commit costs about as much as this many changes, before it holds any. */
#define CHANGES_PER_COMMIT 16
#define COMMIT_RECORD_BYTES 4096
#define COMMIT_REQUESTS_MAX 8

/* Thread .tid waited for .by during .times. */
struct link {
	uint32_t tid;
	uint64_t noted_ns;
	struct span times;
	struct culprit by; /* Its task holds a reference. */
};

struct change {
	struct known_task *task;
	uint64_t time_ns;
	uint32_t dev, weight;
};

struct blame {
	struct culprits culprits;
	struct task cgroup; /* It stands for the cgroup of a limit. */
	uint64_t link_count, change_count;
	/* An overwritten link may have had the last reference to one of the current culprits. */
	struct known_task *retired[LINKS_PER_STALL];
	struct link links[LINKS_MAX];
	struct change changes[CHANGES_MAX];
};

void blame_init(struct waits *waits)
{
	const struct join *join = waits->join;

	for (const struct observer *each = join->observers; each != join->observers_end; each++)
		if (each->stall && !waits->blame)
			waits->blame = join_allocate(waits->join, sizeof(*waits->blame));
}

void blame_note_operation(struct waits *waits, const struct open_operation *operation)
{
	const struct operation *view = &operation->view;
	bool syncs = operation_traits[view->type].syncs;
	struct change *change;

	if (!view->file || (!syncs && !operation_changes_metadata(view)))
		return;
	/* A sync that waited for a commit leaves nothing older to be committed. */
	for (size_t i = 0; syncs && view->reason_ns[REASON_JOURNAL] && i < CHANGES_MAX; i++) {
		change = &waits->blame->changes[i];
		if (change->dev == view->file->key.dev && change->time_ns < view->start_ns)
			change->weight = 0;
	}
	change = &waits->blame->changes[waits->blame->change_count++ % CHANGES_MAX];
	task_put(change->task);
	*change = (struct change){ task_get(operation->task), waits->join->now, view->file->key.dev,
				   syncs ? CHANGES_PER_COMMIT : 1 };
}

/* Nothing says whose blocks a commit holds, so go by who lately changed that file system. */
static void blame_changers(struct waits *waits, const struct awaited_request *request, uint64_t ns)
{
	const struct change *changes = waits->blame->changes;
	struct culprits weights;
	uint64_t total = 0;

	weights.count = 0;
	for (const struct change *change = changes; change < changes + CHANGES_MAX; change++) {
		if (!change->task || change->dev != request->top_dev ||
		    change->time_ns + COMMIT_INTERVAL_NS < request->queued_ns)
			continue;
		total += change->weight;
		culprits_add(&weights, &change->task->task, request->disk, change->weight);
	}
	culprits_share(&waits->blame->culprits, &weights, total, ns);
}

/* What others did not delay of a request that serves someone else is the doing of that someone. */
static void blame_request(struct waits *waits, const struct stall *stall,
			  const struct awaited_request *request, struct span times)
{
	struct culprits *culprits = &waits->blame->culprits;
	uint64_t before = culprits_total(culprits), ns = times.end - times.first;

	if (span_is_empty(times))
		return;
	blame_delay(waits, culprits, request, times);
	ns -= MIN(culprits_total(culprits) - before, ns);
	if (request->class == CLASS_JOURNAL && request->bytes > COMMIT_RECORD_BYTES)
		blame_changers(waits, request, ns);
	else if (stall->task->kernel_thread || stall->reason == REASON_WRITEBACK)
		culprits_add(culprits, request->origin, request->disk, ns);
}

static uint64_t link_time(const void *links, uint64_t number)
{
	return ((const struct link *)links)[number % LINKS_MAX].noted_ns;
}

static void follow_links(struct blame *blame, uint32_t tid, struct span times)
{
	struct sample sample = sample_since(blame->links, blame->link_count, LINKS_MAX, link_time,
					    times.first);

	for (; sample.next <= sample.last; sample.next += sample.stride) {
		const struct link *link = &blame->links[sample.next % LINKS_MAX];
		struct span common = span_common(link->times, times);

		if (link->tid == tid && !span_is_empty(common))
			culprits_add(&blame->culprits, link->by.task, link->by.disk,
				     scaled(link->by.ns, common.end - common.first,
					    link->times.end - link->times.first) *
					     sample.stride);
	}
}

static void add_links(struct waits *waits, uint32_t tid, struct span times)
{
	struct blame *blame = waits->blame;

	for (unsigned int i = 0; i < MIN(blame->culprits.count, LINKS_PER_STALL); i++) {
		struct link *link = &blame->links[++blame->link_count % LINKS_MAX];
		const struct culprit *by = &blame->culprits.list[i];

		task_get(task_known(by->task));
		task_put(blame->retired[i]);
		blame->retired[i] = task_known(link->by.task);
		*link = (struct link){ tid, waits->join->now, times, *by };
	}
}

/* XFS has no thread that waits for its log, so look at the log's own requests. */
static void blame_commit(struct waits *waits, const struct stall *stall, struct span times)
{
	struct sample sample = served_since(waits, times.first);
	unsigned int count = 0;

	for (; sample.next <= sample.last && count < COMMIT_REQUESTS_MAX;
	     sample.next += sample.stride) {
		const struct awaited_request *request = &served_by_number(waits, sample.next)->view;
		struct span life = { request->queued_ns, request->completed_ns };

		if ((request->class != CLASS_JOURNAL && request->class != CLASS_FLUSH) ||
		    (stall->request && request->top_dev != stall->request->top_dev))
			continue;
		life = span_common(life, times);
		blame_request(waits, stall, request, life);
		times.first = MAX(times.first, life.end);
		count++;
	}
}

static void blame_others_work(struct waits *waits, const struct stall *stall, struct span times)
{
	struct blame *blame = waits->blame;

	if (stall->waker)
		follow_links(blame, stall->waker->tid, times);
	if (blame->culprits.count)
		return;
	if (stall->reason == REASON_JOURNAL && !stall->task->kernel_thread)
		blame_commit(waits, stall, times);
	else if (stall->request)
		blame_request(waits, stall, stall->request, times);
}

static void blame_disk(struct waits *waits, const struct stall *stall, struct span times)
{
	if (stall->reason == REASON_JOURNAL || stall->reason == REASON_WRITEBACK)
		blame_others_work(waits, stall, times);
	else if (stall->reason == REASON_DIRTY_THROTTLE)
		blame_holders(waits, &waits->blame->culprits, NULL, times);
	else if (stall->request && stall->reason == REASON_QUEUE)
		blame_holders(waits, &waits->blame->culprits, stall->request->disk, times);
	else if (stall->request)
		blame_request(waits, stall, stall->request, times);
	culprits_rank(&waits->blame->culprits, stall->duration_ns);
	if (!stall->repeated)
		add_links(waits, stall->task->tid, times);
	/* A process that waits behind its own requests has nobody to blame. */
	culprits_remove(&waits->blame->culprits,
			(stall->operation ? stall->operation->task : stall->task)->pid);
	culprits_rank(&waits->blame->culprits, stall->duration_ns);
}

/* Who is to blame for the whole of a stall that was not for a disk. */
static const struct task *sole_culprit(struct blame *blame, const struct stall *stall)
{
	const struct task *waker = stall->waker && !stall->waker->kernel_thread ? stall->waker :
										  NULL;

	switch (stall->reason) {
	case REASON_LOCK:
		return stall->holder ?: waker;
	case REASON_FROZEN:
		return stall->holder;
	case REASON_PAGE_LOCK:
		return stall->request ? stall->request->origin : NULL;
	case REASON_SERVER:
		return waker;
	case REASON_IO_LIMIT:
		blame->cgroup.cgroup = stall->detail;
		return *stall->detail ? &blame->cgroup : NULL;
	default:
		return NULL;
	}
}

void blame_stall(struct waits *waits, struct stall *stall)
{
	const struct span times = { stall->start_ns, stall->start_ns + stall->duration_ns };
	struct blame *blame = waits->blame;

	if (!blame)
		return;
	blame->culprits.count = 0;
	switch (stall->reason) {
	case REASON_QUEUE:
	case REASON_DEVICE:
	case REASON_JOURNAL:
	case REASON_WRITEBACK:
	case REASON_DIRTY_THROTTLE:
		blame_disk(waits, stall, times);
		break;
	default:
		culprits_add(&blame->culprits, sole_culprit(blame, stall), NULL,
			     stall->duration_ns);
	}
	stall->by = blame->culprits.list;
	stall->by_count = blame->culprits.count;
}

void blame_free(struct waits *waits)
{
	struct blame *blame = waits->blame;

	map_free(&waits->paces, free);
	if (!blame)
		return;
	for (size_t i = 0; i < LINKS_MAX; i++)
		task_put(task_known(blame->links[i].by.task));
	for (size_t i = 0; i < LINKS_PER_STALL; i++)
		task_put(blame->retired[i]);
	for (size_t i = 0; i < CHANGES_MAX; i++)
		task_put(blame->changes[i].task);
	free(blame);
}
