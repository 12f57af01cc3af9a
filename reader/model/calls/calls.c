// SPDX-License-Identifier: GPL-2.0
/* Calls and their results. */
#include <sys/stat.h>

#include "model/calls/cache.h"
#include "model/calls/dirty.h"
#include "model/calls/memory.h"
#include "model/calls/meta.h"
#include "model/calls/operations.h"
#include "model/calls/users.h"

static void end_with_result(struct calls *calls, struct cpu_state *cpu,
			    struct open_operation *operation, const struct iotrace_record *record)
{
	struct operation *view = &operation->view;

	view->has_result = !(record->flags & IOTRACE_CALL_NO_VALUE);
	view->result = record->call.result;
	view->has_latency = calls->join->has_results;
	view->latency_ns = view->has_latency ?
				   calls->join->now + record->call.latency - view->start_ns :
				   0;
	if ((record->flags & IOTRACE_CALL_CACHED) && view->type == OP_READ)
		cache_on_cached_read(calls, cpu, operation);
	operation_end(calls, operation);
}

/* Lists it where other tasks' requests and writes can find it. */
static noinline void list_for_others(struct calls *calls, struct open_operation *operation)
{
	const struct operation *view = &operation->view;
	bool syncs = operation_traits[view->type].syncs ||
		     (view->type == OP_WRITE && (view->open_flags & OPEN_FLAG_DSYNC));

	if (view->type == OP_OPEN || (!S_ISREG(view->file->mode) && !operation->data->on_disk))
		return;
	if (view->type == OP_FSYNC)
		users_add(calls, operation, ALL_PAGES);
	else if (operation->appends || !operation_is_direct(operation))
		users_add(calls, operation, pages_of(calls->join, view->offset, view->size));
	if (syncs)
		list_append(&calls->syncing, &operation->syncing);
}

/* io_uring tries a request again, from the top, when it would have blocked. */
static bool is_retry(const struct calls *calls, const struct open_operation *earlier,
		     const struct known_file *file, const struct iotrace_record *record,
		     enum operation_type type)
{
	const struct operation *view = &earlier->view;

	if (view->via != IOTRACE_VIA_IO_URING || view->type != type ||
	    earlier->file->inode != file->inode || lost_since(calls->join, view->start_ns))
		return false;
	if (!earlier->appends &&
	    view->offset + view->size != record->call.offset + record->call.size)
		return false;
	/* A request that posts no completion stays open, so needs a reason to have been retried. */
	return earlier->awaits || earlier->fetched || (record->flags & IOTRACE_CALL_RETRY);
}

/* Returns true if the record only continues a call that is known. */
static noinline bool resume_async(struct calls *calls, struct thread *thread,
				  const struct known_file *file,
				  const struct iotrace_record *record, enum operation_type type)
{
	struct open_operation *earlier = map_get(&calls->operations_by_token, record->call.token);

	if (!earlier)
		return false;
	if (!is_retry(calls, earlier, file, record, type)) {
		operation_end_unanswered(calls, earlier);
		return false;
	}
	operation_detach(earlier);
	earlier->thread = thread;
	earlier->direct_offset = record->call.offset;
	earlier->fetched = false;
	earlier->on_worker = record->flags & IOTRACE_CALL_RETRY;
	thread->operation = earlier;
	if (calls->on_retry)
		calls->on_retry(calls->waits, earlier);
	return true;
}

/* Completions can go unseen, so tokens cannot be left to pile up. */
static noinline void add_token(struct calls *calls, struct open_operation *operation,
			       uint64_t token)
{
	if (calls->operations_by_token.count >= calls->join->limit / 4) {
		list_for_each(struct open_operation, oldest, &calls->operations, by_age) {
			if (oldest->token) {
				calls->join->totals.forgotten++;
				operation_end(calls, oldest);
				break;
			}
		}
	}
	if (join_put(calls->join, &calls->operations_by_token, token, operation))
		operation->token = token;
}

static noinline void on_inner_call(struct calls *calls, struct thread *thread,
				   struct known_file *file, enum operation_type type)
{
	struct open_operation *outer = thread_call(thread, true);

	if (!outer || outer->view.type != type || outer->data == file->inode)
		return;
	operation_set_data(calls, outer, file->inode);
	if (type == OP_WRITE)
		dirty_begin_write(calls, outer);
}

static void keep_open(struct calls *calls, struct thread *thread, struct open_operation *operation,
		      uint64_t token)
{
	operation->thread = thread;
	thread->operation = operation;
	if (token)
		add_token(calls, operation, token);
	list_append(&calls->operations, &operation->by_age);
}

__flatten void calls_on_call(struct calls *calls, struct cpu_state *cpu,
			     const struct iotrace_record *record)
{
	struct known_file *file = file_in_slot(cpu, record->call.file);
	struct thread *thread = thread_of(calls, record);
	struct open_operation *operation = NULL, *first = NULL;
	const struct operation_arguments arguments = {
		.type = type_of(record)->operation,
		.via = record->kind <= IOTRACE_VIA_CLASSIC ? record->kind : IOTRACE_VIA_KERNEL,
		.offset = record->call.offset,
		.size = record->call.size,
		.open_flags = record->call.open_flags,
		.has_offset = !(record->flags & IOTRACE_CALL_NO_OFFSET),
	};
	/* A close can come in the middle of a call, and classic probes see no end to wait for. */
	bool instant = arguments.type == OP_CLOSE || calls->join->classic;

	if (unlikely(!thread || !file)) {
		calls->join->totals.balance.nameless_calls += !calls->join->totals.gaps;
		return;
	}
	if (unlikely(record->flags & IOTRACE_CALL_INNER)) {
		on_inner_call(calls, thread, file, arguments.type);
		return;
	}
	if (unlikely(record->flags & IOTRACE_CALL_PAIRED) && thread->operation &&
	    !thread->operation->pair && thread->operation->view.via == arguments.via)
		first = thread->operation;
	else if (!instant || (thread->operation && !thread->operation->awaits))
		operations_leave(calls, thread);
	if (record->call.token && !first && !instant &&
	    resume_async(calls, thread, file, record, arguments.type))
		return;

	/* It waited before it reached our hook, as for its file's position. */
	if (unlikely(thread->other) && (record->flags & IOTRACE_CALL_AWAITS))
		operation_end(calls, thread->other);
	count_event(calls->join, cpu, IOTRACE_COUNT_VFS);
	if (unlikely(thread->meta) && (record->flags & IOTRACE_CALL_AWAITS))
		operation = meta_continue(calls, thread, file, record);
	operation = operation ?: operation_begin(calls, thread, file, &arguments);
	if (!operation)
		return;
	if (instant) {
		operation_end(calls, operation);
		return;
	}
	operation->awaits = record->flags & IOTRACE_CALL_AWAITS;
	operation->on_worker = record->flags & IOTRACE_CALL_RETRY;
	operation->appends = record->flags & IOTRACE_CALL_APPEND;
	if (arguments.type == OP_READ && arguments.has_offset)
		operation->asked = pages_of(calls->join, arguments.offset, arguments.size);
	if (arguments.type == OP_WRITE)
		dirty_begin_write(calls, operation);
	if (first)
		first->pair = operation;

	if (record->flags & IOTRACE_CALL_ENDED) {
		end_with_result(calls, cpu, first ?: operation, record);
		return;
	}
	if (operation->awaits && calls->join->has_results)
		list_for_others(calls, operation);
	if (!first)
		keep_open(calls, thread, operation, record->call.token);
}

void calls_on_result(struct calls *calls, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	struct thread *thread = thread_of(calls, record);
	struct open_operation *operation = NULL;

	if (thread && (record->flags & IOTRACE_CALL_LEFT))
		thread->left_ns = calls->join->now;
	if (record->call.token)
		operation = map_get(&calls->operations_by_token, record->call.token);
	else if (thread && (record->flags & IOTRACE_CALL_LEFT))
		operations_leave(calls, thread);
	else if (thread && thread->operation && thread->operation->awaits &&
		 !thread->operation->token)
		operation = thread->operation;
	else if (thread && thread->meta)
		meta_end(calls, thread, record);
	if (operation)
		end_with_result(calls, cpu, operation, record);
}
