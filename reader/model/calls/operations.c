// SPDX-License-Identifier: GPL-2.0
#include "model/calls/operations.h"

#include <sys/stat.h>

#include "model/calls/cache.h"
#include "model/calls/dirty.h"

struct open_operation *thread_call(const struct thread *thread, bool writing)
{
	struct open_operation *operation = thread->operation;

	return operation && operation->pair && writing ? operation->pair : operation;
}

struct open_operation *thread_activity(const struct thread *thread, bool writing)
{
	return thread->fault && thread->fault->awaits ? thread->fault :
							thread_call(thread, writing);
}

uint64_t operation_index(struct model *model, struct open_operation *operation)
{
	if (!operation->indexed)
		operation->indexed = model_put(model, &model->operations_by_id, operation->view.id,
					       operation);
	return operation->view.id;
}

void operation_set_data(struct model *model, struct open_operation *operation, struct inode *data)
{
	if (operation->data == data)
		return;
	if (operation->on_inode.next) {
		list_remove(&operation->on_inode);
		list_append(&data->operations, &operation->on_inode);
	}
	inode_put(model, operation->data);
	operation->data = inode_get(data);
}

static void detach_from_thread(struct open_operation *operation)
{
	struct thread *thread = operation->thread;

	if (thread && thread->operation == operation)
		thread->operation = NULL;
	if (thread && thread->fault == operation)
		thread->fault = NULL;
	operation->thread = NULL;
}

/* With its result and latency settled. */
static void end_one(struct model *model, struct open_operation *operation)
{
	struct operation *view = &operation->view;

	view->incomplete = lost_since(model, view->start_ns);
	if (view->type == OP_WRITE)
		dirty_end_write(model, operation);
	cache_end_operation(model, operation);
	if (operation->selected)
		TELL(model, operation_end, view);

	detach_from_thread(operation);
	if (operation->token)
		map_remove(&model->operations_by_token, operation->token);
	if (operation->indexed)
		map_remove(&model->operations_by_id, view->id);
	list_remove(&operation->by_age);
	list_remove(&operation->on_inode);
	list_remove(&operation->syncing);
	inode_put(model, operation->data);
	file_put(model, operation->file);
	task_put(operation->task);
	pool_give(&model->operation_pool, operation);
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

static void end(struct model *model, struct open_operation *operation)
{
	struct open_operation *pair = operation->pair;

	if (unlikely(pair))
		share_outcome(&pair->view, &operation->view);
	end_one(model, operation);
	if (unlikely(pair))
		end_one(model, pair);
}

static void end_with_result(struct model *model, struct cpu_state *cpu,
			    struct open_operation *operation, const struct iotrace_record *record)
{
	struct operation *view = &operation->view;

	view->has_result = !(record->flags & IOTRACE_CALL_NO_VALUE);
	view->result = record->call.result;
	view->has_latency = model->has_results;
	view->latency_ns = view->has_latency ? model->now + record->call.latency - view->start_ns :
					       0;
	if ((record->flags & IOTRACE_CALL_CACHED) && view->type == OP_READ)
		cache_on_cached_read(model, cpu, operation);
	end(model, operation);
}

void operations_leave(struct model *model, struct thread *thread)
{
	if (unlikely(thread->demand.file))
		cache_settle_thread(model, thread);
	if (unlikely(thread->fault))
		end(model, thread->fault);
	if (!thread->operation)
		return;
	if (thread->operation->token)
		detach_from_thread(thread->operation);
	else
		end(model, thread->operation);
}

/* What an operation asks for. Small, since it is made afresh for each one. */
struct asking {
	enum operation_type type;
	enum iotrace_via via;
	uint64_t offset, size;
	uint32_t open_flags;
	bool has_offset;
};

static __always_inline struct open_operation *begin(struct model *model, struct thread *thread,
						    struct known_file *file,
						    const struct asking *asks)
{
	struct open_operation *operation = model_take(model, &model->operation_pool);

	if (!operation)
		return NULL;
	operation->view.type = asks->type;
	operation->view.via = asks->via;
	operation->view.offset = asks->offset;
	operation->view.size = asks->size;
	operation->view.open_flags = asks->open_flags;
	operation->view.has_offset = asks->has_offset;
	operation->view.id = ++model->last_operation_id;
	operation->view.task = &thread->task->task;
	operation->view.file = &file->file;
	operation->view.start_ns = model->now;
	operation->task = task_get(thread->task);
	operation->file = file_get(file);
	operation->data = inode_get(file->inode);
	operation->selected = thread->task->selected && file->inode->selected &&
			      in_time_range(model, model->now);
	operation->direct_offset = asks->offset;
	if (operation->selected)
		TELL(model, operation_begin, &operation->view);
	return operation;
}

/* Lists it where other tasks' requests and writes can find it. */
static void expose(struct model *model, struct open_operation *operation)
{
	const struct operation *view = &operation->view;
	bool syncs = view->type == OP_FSYNC ||
		     (view->type == OP_WRITE && (view->open_flags & OPEN_FLAG_DSYNC));

	if (view->type == OP_OPEN || (!S_ISREG(view->file->mode) && !operation->data->on_disk))
		return;
	if (view->type == OP_FSYNC || operation->appends || !operation_is_direct(operation))
		list_append(&operation->data->operations, &operation->on_inode);
	if (syncs)
		list_append(&model->syncing, &operation->syncing);
}

/* io_uring tries a request again, from the top, when it would have blocked. */
static bool is_retry(const struct model *model, const struct open_operation *earlier,
		     const struct known_file *file, const struct iotrace_record *record,
		     enum operation_type type)
{
	const struct operation *view = &earlier->view;

	if (view->via != IOTRACE_VIA_IO_URING || view->type != type ||
	    earlier->file->inode != file->inode || lost_since(model, view->start_ns))
		return false;
	if (!earlier->appends &&
	    view->offset + view->size != record->call.offset + record->call.size)
		return false;
	/* A request that posts no completion stays open, so needs a reason to have been retried. */
	return earlier->awaits || earlier->fetched || (record->flags & IOTRACE_CALL_RETRY);
}

/* Returns true if the record only continues a call that is known. */
static bool resume_async(struct model *model, struct thread *thread, const struct known_file *file,
			 const struct iotrace_record *record, enum operation_type type)
{
	struct open_operation *earlier = map_get(&model->operations_by_token, record->call.token);

	if (!earlier)
		return false;
	if (!is_retry(model, earlier, file, record, type)) {
		end(model, earlier);
		return false;
	}
	detach_from_thread(earlier);
	earlier->thread = thread;
	earlier->direct_offset = record->call.offset;
	earlier->fetched = false;
	thread->operation = earlier;
	return true;
}

/* Completions can go unseen, so tokens cannot be left to pile up. */
static void add_token(struct model *model, struct open_operation *operation, uint64_t token)
{
	if (model->operations_by_token.count >= model->limit / 4) {
		list_for_each(node, &model->operations) {
			struct open_operation *oldest = container_of(node, struct open_operation,
								     by_age);

			if (oldest->token) {
				model->totals.forgotten++;
				end(model, oldest);
				break;
			}
		}
	}
	if (model_put(model, &model->operations_by_token, token, operation))
		operation->token = token;
}

static void on_inner_call(struct model *model, struct thread *thread, struct known_file *file,
			  enum operation_type type)
{
	struct open_operation *outer = thread_call(thread, true);

	if (!outer || outer->view.type != type || outer->data == file->inode)
		return;
	operation_set_data(model, outer, file->inode);
	if (type == OP_WRITE)
		dirty_begin_write(model, outer);
}

static void keep_open(struct model *model, struct thread *thread, struct open_operation *operation,
		      uint64_t token)
{
	operation->thread = thread;
	thread->operation = operation;
	if (token)
		add_token(model, operation, token);
	list_append(&model->operations, &operation->by_age);
}

void operations_on_call(struct model *model, struct cpu_state *cpu,
			const struct iotrace_record *record)
{
	struct known_file *file = file_in_slot(cpu, record->call.file);
	struct thread *thread = thread_of(model, record);
	struct open_operation *operation, *first = NULL;
	const struct asking asks = {
		.type = type_of(record)->operation,
		.via = record->kind < IOTRACE_VIAS ? record->kind : IOTRACE_VIA_KERNEL,
		.offset = record->call.offset,
		.size = record->call.size,
		.open_flags = record->call.open_flags,
		.has_offset = !(record->flags & IOTRACE_CALL_NO_OFFSET),
	};
	/* A close can come in the middle of a call, and classic probes see no end to wait for. */
	bool instant = asks.type == OP_CLOSE || model->classic;

	if (unlikely(!thread || !file))
		return;
	if (unlikely(record->flags & IOTRACE_CALL_INNER)) {
		on_inner_call(model, thread, file, asks.type);
		return;
	}
	if (unlikely(record->flags & IOTRACE_CALL_PAIRED) && thread->operation &&
	    !thread->operation->pair && thread->operation->view.via == asks.via)
		first = thread->operation;
	else if (!instant || (thread->operation && !thread->operation->awaits))
		operations_leave(model, thread);
	if (record->call.token && !first && !instant &&
	    resume_async(model, thread, file, record, asks.type))
		return;

	count_event(model, cpu, IOTRACE_COUNT_VFS);
	operation = begin(model, thread, file, &asks);
	if (!operation)
		return;
	if (instant) {
		end_one(model, operation);
		return;
	}
	operation->awaits = record->flags & IOTRACE_CALL_AWAITS;
	operation->appends = record->flags & IOTRACE_CALL_APPEND;
	if (asks.type == OP_READ && asks.has_offset)
		operation->asked = pages_of(model, asks.offset, asks.size);
	if (asks.type == OP_WRITE)
		dirty_begin_write(model, operation);
	if (first)
		first->pair = operation;

	if (record->flags & IOTRACE_CALL_ENDED) {
		end_with_result(model, cpu, first ?: operation, record);
		return;
	}
	if (operation->awaits && model->has_results)
		expose(model, operation);
	if (!first)
		keep_open(model, thread, operation, record->call.token);
}

void operations_on_result(struct model *model, struct cpu_state *cpu,
			  const struct iotrace_record *record)
{
	struct thread *thread = thread_of(model, record);
	struct open_operation *operation = NULL;

	if (record->call.token)
		operation = map_get(&model->operations_by_token, record->call.token);
	else if (thread && (record->flags & IOTRACE_CALL_LEFT))
		operations_leave(model, thread);
	else if (thread && thread->operation && thread->operation->awaits &&
		 !thread->operation->token)
		operation = thread->operation;
	if (operation)
		end_with_result(model, cpu, operation, record);
}

struct open_operation *operations_fault(struct model *model, struct thread *thread,
					struct known_file *file, struct span pages, bool continued)
{
	const struct asking asks = {
		.type = OP_FAULT,
		.via = IOTRACE_VIA_MMAP,
		.offset = pages.first << model->page_shift,
		.size = (pages.end - pages.first) << model->page_shift,
		.has_offset = true,
	};
	struct open_operation *fault = thread->fault;

	if (fault && continued && fault->data == file->inode)
		return fault;
	/* It may be inside a call, such as a write from a mapped file, unless that has no end. */
	if (thread->operation && thread->operation->awaits && fault)
		end(model, fault);
	else if (!thread->operation || !thread->operation->awaits)
		operations_leave(model, thread);
	fault = begin(model, thread, file, &asks);
	if (!fault)
		return NULL;
	fault->thread = thread;
	thread->fault = fault;
	list_append(&model->operations, &fault->by_age);
	return fault;
}

void operations_finish(struct model *model)
{
	while (!list_is_empty(&model->operations)) {
		struct open_operation *operation = container_of(model->operations.next,
								struct open_operation, by_age);
		struct operation *view = &operation->view;

		/* After a loss it is likelier that the result went missing. */
		if (operation->awaits && model->has_results && !lost_since(model, view->start_ns)) {
			view->unfinished = true;
			view->has_latency = true;
			view->latency_ns = model->now - view->start_ns;
		}
		end(model, operation);
	}
}
