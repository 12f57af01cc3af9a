// SPDX-License-Identifier: GPL-2.0
/*
 * No hook sees the start of such a call, so it is timed from its first wait for storage. It ends when
 * the system call returns; or with its last wait, if it is a fault or goes on to something else.
 */
#include "model/waits/other.h"

#include <string.h>

#include "model/calls/operations.h"

static bool is_for_storage(const struct sleep *sleep)
{
	const struct known_stack *stack = sleep->stack;
	bool in_file_system = stack->marks & STACK_IN_FILE_SYSTEM;

	if (sleep->asleep.first == sleep->asleep.end)
		return false;
	/* io_uring's wait for completions counts as one for I/O too, and its calls have records. */
	if (sleep->record->flags & IOTRACE_SLEEP_INTERRUPTIBLE)
		return stack->reason == REASON_SERVER;
	if (sleep->own_request || (sleep->record->flags & IOTRACE_SLEEP_FOR_IO))
		return true;
	if (stack->reason == REASON_LOCK || stack->reason == REASON_OTHER)
		return in_file_system;
	return stack->reason != REASON_UNKNOWN;
}

/* A call on a device that the recording left out has no record either, and must stay out. */
static bool passes_device_filters(const struct join *join, const struct sleep *sleep)
{
	if (!join->info.device_filter && !selection_names_files(join->selection))
		return true;
	return !join->selection->paths.count && sleep->request &&
	       sleep->request->on_selected_device;
}

static const char *name_of(const struct waits *waits, const struct sleep *sleep)
{
	int32_t number = sleep->record->sleep.syscall;

	if (number == IOTRACE_NO_SYSCALL)
		return sleep->stack->marks & STACK_IN_ASYNC_CALL ? "io_uring" : "fault";
	return map_get(&waits->syscalls, number) ?: "syscall";
}

static struct open_operation *begin(struct waits *waits, const struct sleep *sleep)
{
	const struct operation_arguments arguments = { .type = OP_OTHER };
	struct open_operation *other = operation_new(waits->calls, sleep->thread, NULL, &arguments);
	struct join *join = waits->join;

	if (!other)
		return NULL;
	other->view.start_ns = MIN(MAX(sleep->asleep.first, join->info.start_ns), join->now);
	strncat(other->view.syscall, name_of(waits, sleep), sizeof(other->view.syscall) - 1);
	other->view.has_latency = true;
	other->awaits = sleep->record->sleep.syscall != IOTRACE_NO_SYSCALL &&
			!(sleep->stack->marks & STACK_AFTER_RETURN);
	other->selected = other->task->selected && in_time_range(join, other->view.start_ns) &&
			  passes_device_filters(join, sleep);
	other->thread = sleep->thread;
	sleep->thread->other = other;
	list_append(&waits->calls->operations, &other->by_age);
	if (other->selected)
		NOTIFY(join, operation_begin, &other->view);
	return other;
}

static bool continues(const struct open_operation *other, const struct sleep *sleep)
{
	unsigned int flags = sleep->record->flags;

	if (!(flags & IOTRACE_SLEEP_SAME_SYSCALL))
		return false;
	if (sleep->asleep.first == sleep->asleep.end)
		return true;
	/* The module cannot tell work that follows a return from the next call of the same number. */
	if (!other->awaits && !(sleep->stack->marks & STACK_AFTER_RETURN))
		return false;
	/* A wait for a socket or a child may last for ever, and is nobody's fault. */
	return !(flags & IOTRACE_SLEEP_INTERRUPTIBLE) || is_for_storage(sleep);
}

struct open_operation *other_for(struct waits *waits, const struct sleep *sleep)
{
	struct thread *thread = sleep->thread;

	if (thread->other && !continues(thread->other, sleep))
		operation_end(waits->calls, thread->other);
	if (thread->other || thread->task->task.kernel_thread || !is_for_storage(sleep))
		return thread->other;
	return begin(waits, sleep);
}

void other_after_sleep(struct waits *waits, const struct sleep *sleep)
{
	struct open_operation *other = sleep->thread->other;
	bool in_call = sleep->record->flags & IOTRACE_SLEEP_IN_CALL;

	other->view.latency_ns = MAX(other->explained_ns, other->view.start_ns) -
				 other->view.start_ns;
	if (sleep->record->flags & IOTRACE_SLEEP_UNFINISHED)
		other->awaits = true;
	else if (!in_call && sleep->record->sleep.syscall == IOTRACE_NO_SYSCALL)
		operation_end(waits->calls, other);
}

void waits_on_return(struct waits *waits, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	struct thread *thread = thread_of(waits->calls, record);
	struct open_operation *other = thread ? thread->other : NULL;

	if (!other)
		return;
	if (other->awaits && !lost_since(waits->join, other->view.start_ns)) {
		other->view.has_result = true;
		other->view.result = record->call.result;
		other->view.latency_ns = waits->join->now - other->view.start_ns;
	}
	operation_end(waits->calls, other);
}
