// SPDX-License-Identifier: GPL-2.0
#include "model/waits/stalls.h"

#include <string.h>

#include "model/waits/blame.h"

static void notify(struct waits *waits, struct stall *stall, struct span times)
{
	stall->start_ns = times.first;
	stall->duration_ns = times.end - times.first;
	blame_stall(waits, stall);
	NOTIFY_IF(waits->join, stall->selected, stall, stall);
}

void stalls_charge(struct waits *waits, const struct charged *charged, struct stall *stall,
		   enum wait_reason reason, struct span times)
{
	if (times.first >= times.end)
		return;
	stall->reason = reason;
	stall->repeated = false;
	if (!charged->count)
		notify(waits, stall, times);
	for (unsigned int i = 0; i < charged->count; i++) {
		struct open_operation *operation = charged->operations[i];
		uint64_t from = MAX(operation->explained_ns, operation->view.start_ns);
		struct span new = { MAX(times.first, from), times.end };

		if (new.first >= new.end)
			continue;
		operation->explained_ns = new.end;
		operation->stalled_ns += new.end - new.first;
		operation->view.reason_ns[reason] += new.end - new.first;
		operation->stuck_on = stall->unfinished ? reason : REASON_CPU;
		stall->operation = &operation->view;
		stall->selected = operation->selected;
		notify(waits, stall, new);
		stall->repeated = true;
	}
}

static uint64_t clamped(uint64_t time, struct span times)
{
	return MIN(MAX(time, times.first), times.end);
}

void stalls_charge_request(struct waits *waits, const struct charged *charged, struct stall *stall,
			   const struct served *request, struct span times)
{
	const struct task *limited = request->view.origin ?: request->view.submitter;
	uint64_t released = clamped(request->held_until_ns, times);
	uint64_t issued = MAX(clamped(request->view.issued_ns, times), released);
	uint64_t completed = MAX(clamped(request->view.completed_ns, times), issued);

	/* An interrupt takes a moment to pass the news on. A kernel worker can take much longer. */
	if (times.end - completed <= (times.end - times.first) / PROMPT_SHARE)
		completed = times.end;
	stall->request = &request->view;
	stall->detail = limited ? limited->cgroup : "";
	stalls_charge(waits, charged, stall, REASON_IO_LIMIT,
		      (struct span){ times.first, released });
	stall->detail = request->view.disk->name;
	stalls_charge(waits, charged, stall, REASON_QUEUE, (struct span){ released, issued });
	stalls_charge(waits, charged, stall, REASON_DEVICE, (struct span){ issued, completed });
	stall->request = NULL;
	stall->detail = "completion";
	stalls_charge(waits, charged, stall, REASON_QUEUE, (struct span){ completed, times.end });
}

static void charge_plain(struct waits *waits, struct open_operation *operation,
			 enum wait_reason reason, const char *detail, struct span times)
{
	const struct charged charged = { { operation, operation->pair }, 1 + !!operation->pair };
	struct stall stall = { .task = operation->view.task, .detail = detail, .stack = "" };

	stalls_charge(waits, &charged, &stall, reason, times);
}

/* No thread need sleep for an asynchronous call, so its requests explain it. Returns if any did. */
static bool charge_requests(struct waits *waits, struct open_operation *operation,
			    const struct thread *submitter, uint64_t until_ns)
{
	struct span times = { MAX(operation->explained_ns, operation->view.start_ns), until_ns };
	const struct charged charged = { { operation, operation->pair }, 1 + !!operation->pair };
	const struct served *request = served_for_operation(waits, operation, times);
	struct stall stall = { .task = operation->view.task, .stack = "" };

	/* A buffered read may wait for what an earlier call read ahead. */
	if (!request && submitter && submitter->left_ns > times.first &&
	    operation->view.type == OP_READ && !operation_is_direct(operation))
		request = served_for_thread(waits, submitter, times);
	if (!request || times.first > times.end)
		return false;
	/* Until its first request, its thread was at work on it. */
	times.first = clamped(operation->first_queued_ns, times);
	/* io_uring leaves the rest to the thread that submitted the call. */
	if (operation->view.via == IOTRACE_VIA_IO_URING)
		times.end = clamped(request->view.completed_ns, times);
	stalls_charge_request(waits, &charged, &stall, request, times);
	if (submitter && submitter->last_ready.end <= until_ns)
		charge_plain(waits, operation, REASON_RUN_QUEUE, "", submitter->last_ready);
	return true;
}

void stalls_on_retry(struct waits *waits, struct open_operation *operation)
{
	const struct thread *submitter = thread_of_task(waits->calls, operation->task);
	const struct span so_far = { 0, waits->join->now };

	if (charge_requests(waits, operation, submitter, so_far.end))
		return;
	if (operation->on_worker)
		charge_plain(waits, operation, REASON_OTHER, "io_wq_enqueue", so_far);
	else
		charge_plain(waits, operation, REASON_UNKNOWN, "", so_far);
}

static void settle_async(struct waits *waits, struct open_operation *operation, uint64_t end_ns)
{
	const struct thread *submitter = thread_of_task(waits->calls, operation->task);
	uint64_t from = MAX(operation->explained_ns, operation->view.start_ns);

	if (charge_requests(waits, operation, submitter, end_ns) || operation->on_worker)
		return;
	/* Otherwise it was done before its thread had finished submitting. */
	if (!submitter || submitter->left_ns > from)
		charge_plain(waits, operation, REASON_UNKNOWN, "", (struct span){ from, end_ns });
}

void stalls_settle(struct waits *waits, struct open_operation *operation)
{
	struct operation *view = &operation->view;
	uint64_t end_ns = view->start_ns + view->latency_ns;
	enum wait_reason rest = view->incomplete ? REASON_UNKNOWN : REASON_CPU;

	if (unlikely(waits->blame))
		blame_note_operation(waits, operation);
	if (operation->token && view->has_latency && !view->unfinished && !view->incomplete)
		settle_async(waits, operation, end_ns);
	if (!view->has_latency || operation->stalled_ns > view->latency_ns ||
	    operation->explained_ns > end_ns) {
		memset(view->reason_ns, 0, sizeof(view->reason_ns));
		view->reason_ns[REASON_UNKNOWN] = view->has_latency ? view->latency_ns : 0;
		return;
	}
	view->reason_ns[rest] += view->latency_ns - operation->stalled_ns;
	/* A sleep is recorded at its end, so the last one is known only if the stop reported it. */
	if (view->unfinished) {
		uint64_t last_ns = end_ns - MAX(operation->explained_ns, view->start_ns);

		view->reason_ns[rest] -= last_ns;
		view->reason_ns[operation->stuck_on ?: REASON_UNKNOWN] += last_ns;
	}
}
