// SPDX-License-Identifier: GPL-2.0
#include "model/calls/operations.h"

#include "model/calls/cache.h"
#include "model/calls/dirty.h"
#include "model/calls/users.h"

struct open_operation *operation_new(struct calls *calls, struct thread *thread,
				     struct known_file *file,
				     const struct operation_arguments *arguments)
{
	struct known_file *held = likely(file) ? file : no_file(calls->names);
	struct open_operation *operation = held ? join_take(calls->join, &calls->operation_pool) :
						  NULL;

	if (!operation)
		return NULL;
	operation->view.type = arguments->type;
	operation->view.via = arguments->via;
	operation->view.offset = arguments->offset;
	operation->view.size = arguments->size;
	operation->view.open_flags = arguments->open_flags;
	operation->view.has_offset = arguments->has_offset;
	operation->view.id = ++calls->last_operation_id;
	operation->view.task = &thread->task->task;
	operation->view.file = file ? &file->file : NULL;
	operation->view.start_ns = calls->join->now;
	operation->task = task_get(thread->task);
	operation->file = file_get(held);
	operation->data = inode_get(operation->file->inode);
	operation->direct_offset = arguments->offset;
	return operation;
}

struct open_operation *operation_begin(struct calls *calls, struct thread *thread,
				       struct known_file *file,
				       const struct operation_arguments *arguments)
{
	struct open_operation *operation = operation_new(calls, thread, file, arguments);

	if (!operation)
		return NULL;
	operation->selected = thread->task->selected && file->selected &&
			      in_time_range(calls->join, calls->join->now);
	if (operation->selected)
		NOTIFY(calls->join, operation_begin, &operation->view);
	return operation;
}

void operation_detach(struct open_operation *operation)
{
	struct thread *thread = operation->thread;

	if (thread && thread->operation == operation)
		thread->operation = NULL;
	if (thread && thread->meta == operation)
		thread->meta = NULL;
	if (thread && thread->other == operation)
		thread->other = NULL;
	if (thread && thread->fault == operation)
		thread->fault = NULL;
	operation->thread = NULL;
}

static noinline __flatten void end_one(struct calls *calls, struct open_operation *operation)
{
	struct operation *view = &operation->view;

	view->incomplete = lost_since(calls->join, view->start_ns);
	if (calls->on_operation_end)
		calls->on_operation_end(calls->waits, operation);
	else if (view->has_latency)
		view->reason_ns[REASON_UNKNOWN] = view->latency_ns;
	if (view->type == OP_WRITE)
		dirty_end_write(calls, operation);
	cache_end_operation(calls, operation);
	if (unlikely(view->via > IOTRACE_VIA_META) && operation->selected)
		NOTIFY(calls->join, operation_begin, view);
	if (operation->selected)
		NOTIFY(calls->join, operation_end, view);

	operation_detach(operation);
	if (operation->token)
		map_remove(&calls->operations_by_token, operation->token);
	if (operation->indexed)
		map_remove(&calls->operations_by_id, view->id);
	list_remove(&operation->by_age);
	users_remove(calls, operation);
	list_remove(&operation->syncing);
	inode_put(calls->names, operation->data);
	file_put(calls->names, operation->file);
	if (unlikely(operation->has_extras)) {
		file_put(calls->names, operation->new_file);
		user_stack_put(operation->stack);
	}
	task_put(operation->task);
	pool_give(&calls->operation_pool, operation);
}

static void share_outcome(struct operation *second, const struct operation *first)
{
	second->has_result = first->has_result;
	second->result = first->result;
	second->unfinished = first->unfinished;
	second->has_latency = first->has_latency;
	if (first->has_latency)
		second->latency_ns = first->start_ns + first->latency_ns - second->start_ns;
}

void operation_end(struct calls *calls, struct open_operation *operation)
{
	struct open_operation *pair = operation->pair;

	if (unlikely(pair)) {
		share_outcome(&pair->view, &operation->view);
		end_one(calls, operation);
	}
	end_one(calls, pair ?: operation);
}

void operation_end_unanswered(struct calls *calls, struct open_operation *operation)
{
	/* An msync is a call for each mapping that it covers, and only the last has the result. */
	if (operation->awaits && calls->join->has_results &&
	    operation->view.via != IOTRACE_VIA_MSYNC &&
	    !lost_since(calls->join, operation->view.start_ns))
		calls->join->totals.missing_results++;
	operation_end(calls, operation);
}

void operations_leave(struct calls *calls, struct thread *thread)
{
	if (unlikely(thread->demand.file))
		cache_resolve_thread(calls, thread);
	if (unlikely(thread->fault))
		operation_end(calls, thread->fault);
	if (!thread->operation)
		return;
	if (thread->operation->token)
		operation_detach(thread->operation);
	else
		operation_end_unanswered(calls, thread->operation);
}

void operations_finish(struct calls *calls)
{
	while (!list_is_empty(&calls->operations)) {
		struct open_operation *operation = container_of(calls->operations.next,
								struct open_operation, by_age);
		struct operation *view = &operation->view;

		/* After a loss it is likelier that the result went missing. */
		if (operation->awaits && calls->join->has_results &&
		    !lost_since(calls->join, view->start_ns)) {
			view->unfinished = true;
			view->has_latency = true;
			view->latency_ns = calls->join->now - view->start_ns;
		}
		operation_end(calls, operation);
	}
}
