// SPDX-License-Identifier: GPL-2.0
/* Turns each stretch off the CPU into stalls: the stack gives its kind, and a request its parts. */
#include "model/calls/operations.h"
#include "model/waits/other.h"
#include "model/waits/stalls.h"

static const struct known_stack unseen_stack = { REASON_UNKNOWN, AWAITS_UNLISTED, .site = "" };

static const struct known_task *task_in_slot(const struct waits *waits, uint32_t slot)
{
	const struct thread *thread = slot < waits->calls->thread_capacity ?
					      waits->calls->threads[slot] :
					      NULL;

	return thread ? thread->task : NULL;
}

static bool ended_promptly(const struct sleep *sleep, const struct served *request)
{
	return sleep->asleep.end - request->view.completed_ns <=
	       (sleep->asleep.end - sleep->asleep.first) / PROMPT_SHARE;
}

/*
 * An interrupt wakes a sleeper straight from the end of a request, so that is the last to have
 * ended on its CPU. Some file systems pass the news through a kernel worker, and then the sleeper's
 * own last request is the best evidence.
 */
static void find_request(const struct waits *waits, struct sleep *sleep)
{
	const struct iotrace_record *record = sleep->record;
	const struct served *own = served_for_thread(waits, sleep->thread, sleep->asleep);
	const struct served *last = served_on_cpu(waits, record->sleep.waking_cpu, sleep->asleep);
	bool for_io = record->flags & IOTRACE_SLEEP_FOR_IO;

	if (last && !ended_promptly(sleep, last))
		last = NULL;
	switch (sleep->stack->awaited) {
	case AWAITS_NO_REQUEST:
		/* A kernel thread that writes a journal waits for nobody else's commit. */
		if (sleep->stack->reason != REASON_JOURNAL || !for_io ||
		    !sleep->thread->task->task.kernel_thread)
			own = NULL;
		if (sleep->stack->reason != REASON_JOURNAL && sleep->stack->reason != REASON_QUEUE)
			last = NULL;
		break;
	case AWAITS_PAGE:
		if (sleep->waker && !sleep->waker->task.kernel_thread)
			own = last = NULL;
		if (own && last && !record->sleep.waker && !ended_promptly(sleep, own))
			own = NULL;
		break;
	case AWAITS_UNLISTED:
		if (own && !for_io && !ended_promptly(sleep, own))
			own = NULL;
		if (!for_io || sleep->stack == &unseen_stack)
			last = NULL;
		break;
	case AWAITS_OWN_REQUEST:
		break;
	}
	sleep->request = own ?: last;
	sleep->own_request = own || (last && sleep->stack->awaited == AWAITS_OWN_REQUEST);
}

/* For a sleep that no request of the thread's own ended. */
static enum wait_reason reason_of(const struct waits *waits, const struct sleep *sleep,
				  const struct charged *charged)
{
	const struct inode *data = charged->count ? charged->operations[0]->data : NULL;
	enum awaited awaited = sleep->stack->awaited;

	if (awaited == AWAITS_NO_REQUEST || awaited == AWAITS_OWN_REQUEST ||
	    sleep->stack->reason == REASON_LOCK)
		return sleep->stack->reason;
	if (awaited == AWAITS_UNLISTED && !(sleep->record->flags & IOTRACE_SLEEP_FOR_IO))
		return sleep->stack->reason;
	/* The page cache calls a network file system, and has returned from it by now. */
	if (data && data->cached && !data->on_disk)
		return REASON_SERVER;
	if (sleep->request && sleep->request->view.class == CLASS_JOURNAL)
		return REASON_JOURNAL;
	if (sleep->request && sleep->request->view.op == IOTRACE_OP_READ)
		return awaited == AWAITS_PAGE ? sleep->stack->reason : REASON_PAGE_LOCK;
	if (sleep->request)
		return REASON_WRITEBACK;
	/* With no requests to go by, nothing says that another task had submitted it. */
	if (!sleep->record->sleep.waker && !(waits->join->info.layers & IOTRACE_LAYER_BLOCK))
		return REASON_DEVICE;
	return sleep->stack->reason;
}

static const struct known_task *holder_of(const struct waits *waits, const struct sleep *sleep,
					  const struct charged *charged)
{
	const struct inode *data = charged->count ? charged->operations[0]->data : NULL;
	const struct freezer *freezer = NULL;
	size_t cursor = 0;

	if (sleep->stack->reason != REASON_FROZEN)
		return sleep->stack->marks & STACK_HAS_OWNER ?
			       task_in_slot(waits, sleep->record->sleep.holder) :
			       NULL;
	/* An open that has yet to find its file has a path, and no device. */
	if (data && data->file.key.dev)
		freezer = map_get(&waits->freezers, data->file.key.dev);
	else if (waits->freezers.count == 1)
		freezer = map_next(&waits->freezers, &cursor);
	return freezer ? freezer->task : NULL;
}

static void charge(struct waits *waits, const struct sleep *sleep, const struct charged *charged)
{
	const struct task *task = &sleep->thread->task->task;
	struct stall stall = {
		.task = task,
		.detail = sleep->stack->site,
		.stack = sleep->stack == &unseen_stack ? "" : sleep->stack->functions,
		.waker = task_view(sleep->waker),
		.holder = task_view(holder_of(waits, sleep, charged)),
		.request = sleep->request ? &sleep->request->view : NULL,
		.unfinished = sleep->record->flags & IOTRACE_SLEEP_UNFINISHED,
	};
	enum wait_reason reason = reason_of(waits, sleep, charged);

	if (reason == REASON_IO_LIMIT)
		stall.detail = task->cgroup;
	else if (reason == REASON_QUEUE && sleep->request)
		stall.detail = sleep->request->view.disk->name;
	if (sleep->own_request)
		stalls_charge_request(waits, charged, &stall, sleep->request, sleep->asleep);
	else
		stalls_charge(waits, charged, &stall, reason, sleep->asleep);

	stall = (struct stall){ .task = task,
				.detail = "",
				.stack = "",
				.unfinished = stall.unfinished };
	if (sleep->record->kind == IOTRACE_SLEEP_RECLAIMING)
		stalls_charge(waits, charged, &stall, REASON_RECLAIM, sleep->ready);
	else
		stalls_charge(waits, charged, &stall, REASON_RUN_QUEUE, sleep->ready);
}

static void add_charged(struct charged *charged, struct open_operation *operation)
{
	if (operation && operation->awaits)
		charged->operations[charged->count++] = operation;
}

/* A thread that has submitted an asynchronous call may be waiting for any number of others. */
static bool has_left(const struct sleep *sleep, const struct open_operation *call)
{
	if (sleep->stack != &unseen_stack)
		return !(sleep->stack->marks & STACK_IN_ASYNC_CALL);
	return call ? !call->on_worker && call->indexed :
		      sleep->record->kind == IOTRACE_SLEEP_ASLEEP;
}

/*
 * Whether no later bio of the thread can be the call's. A sleep that was over before it began has no
 * stack to tell by; and io_submit() waits for no call to end, so its return will say when.
 */
static bool has_left_for_good(const struct sleep *sleep, const struct open_operation *call)
{
	return sleep->stack != &unseen_stack && call->view.via != IOTRACE_VIA_AIO;
}

/* A kernel worker does an AIO fsync, and gives no sign of having begun. */
static void add_aio_fsync(struct waits *waits, const struct sleep *sleep, struct charged *charged)
{
	struct open_operation *call = map_get(&waits->calls->operations_by_token,
					      sleep->record->sleep.token);

	if (!call || call->view.type != OP_FSYNC)
		return;
	call->on_worker = true;
	add_charged(charged, call);
}

static void find_charged(struct waits *waits, const struct sleep *sleep, struct charged *charged)
{
	struct thread *thread = sleep->thread;
	struct open_operation *call = thread->meta ?: thread->operation;
	bool in_call = sleep->record->flags & IOTRACE_SLEEP_IN_CALL;

	if (sleep->stack->marks & STACK_IN_AIO_FSYNC) {
		add_aio_fsync(waits, sleep, charged);
		return;
	}
	if ((!call || call->token) && has_left(sleep, call)) {
		thread->left_ns = waits->join->now;
		thread->last_ready = sleep->ready;
		if (call && has_left_for_good(sleep, call))
			operation_detach(call);
		call = NULL;
	}
	if (in_call)
		add_charged(charged, thread->fault);
	/* A thread is out of its call when the module says so, even if the result was lost. */
	if (call && call->awaits && (call->token || in_call)) {
		add_charged(charged, call);
		add_charged(charged, call->pair);
	} else if (in_call) {
		add_charged(charged, thread->other);
	} else if (other_for(waits, sleep)) {
		charged->operations[charged->count++] = thread->other;
	}
}

void waits_on_sleep(struct waits *waits, struct cpu_state *cpu, const struct iotrace_record *record)
{
	uint64_t now = waits->join->now, start = now - MIN(record->sleep.duration, now);
	struct sleep sleep = { record, thread_of(waits->calls, record), &unseen_stack };
	struct charged charged = { 0 };
	uint64_t woken = start;

	if (!sleep.thread || !waits->join->has_waits)
		return;
	if (record->kind == IOTRACE_SLEEP_ASLEEP)
		woken = now - MIN(record->sleep.ready, now - start);
	sleep.asleep = (struct span){ start, woken };
	sleep.ready = (struct span){ woken, now };
	if (woken > start) {
		sleep.stack = map_get(&waits->stacks, record->sleep.stack) ?: &unseen_stack;
		sleep.waker = task_in_slot(waits, record->sleep.waker);
	}
	if (woken > start && !(record->flags & IOTRACE_SLEEP_STILL_ASLEEP))
		find_request(waits, &sleep);
	find_charged(waits, &sleep, &charged);
	if (waits->explains && (charged.count || sleep.thread->task->task.kernel_thread))
		charge(waits, &sleep, &charged);
	if (sleep.thread->other)
		other_after_sleep(waits, &sleep);
}
