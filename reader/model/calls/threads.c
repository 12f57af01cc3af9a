// SPDX-License-Identifier: GPL-2.0
/* The life of each thread, which bounds that of its operations. */
#include "model/calls/dirty.h"
#include "model/calls/operations.h"
#include "util/message.h"

void calls_init(struct calls *calls, struct names *names)
{
	calls->join = names->join;
	calls->names = names;
	calls->operation_pool.size = sizeof(struct open_operation);
	list_init(&calls->operations);
	list_init(&calls->syncing);
	list_init(&calls->inodes_with_ranges);
}

/* Ends what the thread in @slot left open, and forgets it. */
static void thread_end(struct calls *calls, uint32_t slot)
{
	struct thread *thread = slot < calls->thread_capacity ? calls->threads[slot] : NULL;

	if (!thread)
		return;
	operations_leave(calls, thread);
	if (thread->other)
		operation_end(calls, thread->other);
	if (thread->meta)
		operation_end(calls, thread->meta);
	task_put(thread->task);
	free(thread);
	calls->threads[slot] = NULL;
}

void calls_on_task(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const char *cgroup = names_take_text(calls->names, cpu);
	size_t slot = record->task;
	struct known_task *task;

	if (!slot || slot >= IOTRACE_TASK_SLOTS_MAX)
		return;
	if (record->flags & IOTRACE_TASK_NEW)
		thread_end(calls, slot);
	if (ARRAY_RESERVE(calls->threads, calls->thread_capacity, slot + 1)) {
		calls->join->error = -ENOMEM;
		return;
	}
	task = task_new(calls->names, record, cgroup);
	if (task && !calls->threads[slot])
		calls->threads[slot] = join_allocate(calls->join, sizeof(struct thread));
	if (!task || !calls->threads[slot]) {
		task_put(task);
		return;
	}
	task->slot = slot;
	task_put(calls->threads[slot]->task);
	calls->threads[slot]->task = task;
}

void calls_on_fork(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const struct thread *parent = thread_of(calls, record);

	if (parent)
		tasks_fork(calls->names, parent->task->task.pid, record->name.pid);
}

void calls_on_exit(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	thread_end(calls, record->task);
}

void calls_finish(struct calls *calls)
{
	operations_finish(calls);
	for (size_t slot = 0; slot < calls->thread_capacity; slot++)
		thread_end(calls, slot);
	while (!list_is_empty(&calls->inodes_with_ranges))
		dirty_forget(calls, container_of(calls->inodes_with_ranges.next, struct inode,
						 with_ranges));
}

void calls_free(struct calls *calls)
{
	for (unsigned int i = 0; calls->user_stacks && i < USER_STACK_SLOTS; i++)
		user_stack_put(calls->user_stacks[i]);
	free(calls->user_stacks);
	free(calls->threads);
	map_free(&calls->operations_by_token, NULL);
	map_free(&calls->operations_by_id, NULL);
	map_free(&calls->users, NULL);
	pool_free(&calls->operation_pool);
}
