// SPDX-License-Identifier: GPL-2.0
#include "model/calls/cache.h"

#include "model/calls/memory.h"

/* Who is using pages. */
struct user {
	struct open_operation *operation; /* or NULL */
	struct known_task *task;
	const struct known_file *file;
	uint64_t since;
};

static void tell_use(struct model *model, const struct user *user, struct span pages,
		     enum cache_outcome outcome, bool doubtful)
{
	struct open_operation *operation = user->operation;
	const struct cache_run run = {
		.time_ns = model->now,
		.op_id = operation ? operation->view.id : 0,
		.task = &user->task->task,
		.file = &user->file->file,
		.page = pages.first,
		.pages = pages.end - pages.first,
		.outcome = outcome,
		.incomplete = doubtful || lost_since(model, user->since),
	};

	if (span_is_empty(pages))
		return;
	if (operation && outcome == CACHE_HIT)
		operation->view.hit_pages += run.pages;
	else if (operation && outcome != CACHE_WRITE)
		operation->view.miss_pages += run.pages;
	if (operation ? operation->selected :
			user->task->selected && user->file->inode->selected &&
				in_time_range(model, model->now))
		TELL(model, cache, &run);
}

static bool fetched_for(const struct cause *fetch, const struct user *user)
{
	if (user->operation)
		return fetch->op_id == user->operation->view.id;
	return fetch->task == user->task && fetch->time >= user->since;
}

static void use_pages(struct model *model, const struct user *user, struct span pages)
{
	struct inode *inode = user->file->inode;
	const struct range *range;

	while (inode->fetched.count && (range = ranges_find(&inode->fetched, pages))) {
		struct span first_used = span_common(range->span, pages);

		tell_use(model, user, (struct span){ pages.first, first_used.first }, CACHE_HIT,
			 inode->forgot_fetches);
		tell_use(model, user, first_used,
			 fetched_for(&range->cause, user) ? CACHE_MISS : CACHE_READAHEAD_USED,
			 lost_since(model, range->cause.time));
		forget_pages(model, inode, &inode->fetched, first_used);
		pages.first = first_used.end;
	}
	tell_use(model, user, pages, CACHE_HIT, inode->forgot_fetches);
}

void cache_discard(struct model *model, struct inode *inode, struct span pages)
{
	const struct range *range;

	while (inode->fetched.count && (range = ranges_find(&inode->fetched, pages))) {
		struct span unused = span_common(range->span, pages);
		const struct cache_run run = {
			.time_ns = model->now,
			.op_id = range->cause.op_id,
			.task = &range->cause.task->task,
			.file = &inode->file,
			.page = unused.first,
			.pages = unused.end - unused.first,
			.outcome = CACHE_READAHEAD_UNUSED,
			.incomplete = lost_since(model, range->cause.time),
		};

		if (range->cause.task->selected && inode->selected &&
		    in_time_range(model, range->cause.time))
			TELL(model, cache, &run);
		forget_pages(model, inode, &inode->fetched, unused);
		pages.first = unused.end;
	}
}

/* Tells the outcome of the pages before @end, and drops the rest. */
static void settle(struct model *model, struct demand *demand, struct open_operation *operation,
		   struct known_task *task, uint64_t end)
{
	const struct user user = { operation, task, demand->file, demand->time };
	struct span pages = { demand->pending.first, MIN(demand->pending.end, end) };

	if (!demand->file)
		return;
	use_pages(model, &user, pages);
	if (operation && !span_is_empty(pages))
		operation->demand_done = pages.end;
	file_put(model, demand->file);
	demand->file = NULL;
}

static void settle_operation(struct model *model, struct open_operation *operation, uint64_t end)
{
	settle(model, &operation->demand, operation, operation->task, end);
}

void cache_settle_thread(struct model *model, struct thread *thread)
{
	settle(model, &thread->demand, NULL, thread->task, UINT64_MAX);
}

/* The operation that the thread's page cache work is certainly part of, or NULL. */
static struct open_operation *reader_of(const struct thread *thread)
{
	struct open_operation *operation = thread_call(thread, false);

	return operation && (operation->awaits || operation->view.type == OP_READ) ? operation :
										     NULL;
}

static void on_demand(struct model *model, struct thread *thread, struct known_file *file,
		      struct span pages, bool present)
{
	struct open_operation *operation = reader_of(thread);
	struct demand *demand = operation ? &operation->demand : &thread->demand;

	if (!operation) {
		cache_settle_thread(model, thread);
	} else if (operation->view.type == OP_READ) {
		/* A read comes back for what it did not get: in pieces, or after waiting. */
		settle_operation(model, operation, pages.first);
		operation_set_data(model, operation, file->inode);
		pages.first = MAX(pages.first, operation->demand_done);
	} else {
		settle_operation(model, operation, UINT64_MAX);
	}
	*demand = (struct demand){ file_get(file), pages, model->now };
	if (present)
		settle(model, demand, operation, operation ? operation->task : thread->task,
		       UINT64_MAX);
}

static void on_fetch(struct model *model, struct thread *thread, struct known_file *file,
		     struct span pages)
{
	bool in_fault = thread->fault && thread->fault->awaits;
	struct open_operation *operation = in_fault ? thread->fault : reader_of(thread);
	struct demand *demand = operation ? &operation->demand : &thread->demand;
	struct cause cause = { thread->task, 0, model->now };
	struct inode *inode = file->inode;
	const struct range *range = ranges_find(&inode->fetched, pages);

	if (operation) {
		cause.task = operation->task;
		cause.op_id = operation->view.id;
		operation->fetched = true;
	}
	/* They were evicted unused; unless this is a second try at reading them. */
	if (range && (!operation || range->cause.op_id != cause.op_id))
		cache_discard(model, inode, pages);
	remember_pages(model, inode, &inode->fetched, pages, &cause);

	/* With no result to come, this is the last that will be heard of the demand. */
	if (demand->file && demand->file->inode == inode && pages.end >= demand->pending.end &&
	    !(operation && operation->awaits))
		settle(model, demand, operation, cause.task, UINT64_MAX);
}

static void on_fault(struct model *model, struct open_operation *fault, struct span page)
{
	fault->asked = page;
	fault->awaits = true;
	if (!fault->on_inode.next)
		list_append(&fault->data->operations, &fault->on_inode);
}

/* The fault stays open, since it may map more. */
static void on_map(struct model *model, struct open_operation *fault, struct span pages)
{
	const struct user user = { fault, fault->task, fault->file, fault->view.start_ns };
	struct operation *view = &fault->view;

	use_pages(model, &user, pages);
	view->size = (view->hit_pages + view->miss_pages) << model->page_shift;
	view->has_result = model->has_results;
	view->result = view->has_result ? view->size : 0;
	if (fault->awaits && model->has_results) {
		view->has_latency = true;
		view->latency_ns = model->now - view->start_ns;
	}
	fault->awaits = false;
	list_remove(&fault->on_inode);
}

void cache_on_pages(struct model *model, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const uint64_t page_max = OFFSET_MAX >> model->page_shift;
	struct known_file *file = file_in_slot(cpu, record->pages.file);
	struct span pages = { MIN(record->pages.first, page_max), 0 };
	struct thread *thread = thread_of(model, record);
	struct open_operation *fault;

	if (!thread || !file)
		return;
	pages.end = pages.first + MIN(record->pages.count, page_max - pages.first);
	if (record->type != IOTRACE_FAULT)
		count_event(model, cpu, IOTRACE_COUNT_CACHE);

	if (record->type == IOTRACE_DEMAND) {
		on_demand(model, thread, file, pages, record->flags & IOTRACE_PAGES_PRESENT);
	} else if (record->type == IOTRACE_FETCH) {
		on_fetch(model, thread, file, pages);
	} else {
		fault = operations_fault(model, thread, file, pages,
					 record->flags & IOTRACE_PAGES_SAME_FAULT);
		if (fault && record->type == IOTRACE_FAULT)
			on_fault(model, fault, pages);
		else if (fault)
			on_map(model, fault, pages);
	}
}

void cache_on_classic(struct model *model, struct cpu_state *cpu,
		      const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(model, record);
	const struct cache_run run = {
		.time_ns = model->now,
		.task = thread ? &thread->task->task : NULL,
		.pages = 1,
		.outcome = record->type == IOTRACE_CLASSIC_HIT ? CACHE_HIT : CACHE_MISS,
	};

	if (!thread)
		return;
	count_event(model, cpu, IOTRACE_COUNT_CACHE);
	/* These records do not say which device. */
	if (thread->task->selected && !model->selection->device_count &&
	    in_time_range(model, model->now))
		TELL(model, cache, &run);
}

static struct span pages_moved(const struct model *model, const struct operation *view)
{
	return pages_of(model, view->offset, view->has_result ? MAX(view->result, 0) : view->size);
}

void cache_on_cached_read(struct model *model, struct cpu_state *cpu,
			  struct open_operation *operation)
{
	const struct user user = { operation, operation->task, operation->file,
				   operation->view.start_ns };
	struct span pages = pages_moved(model, &operation->view);

	if (!operation->file->inode->cached || span_is_empty(pages))
		return;
	count_event(model, cpu, IOTRACE_COUNT_CACHE);
	/* A file system may have come back for the rest, with a DEMAND. */
	if (unlikely(operation->demand.file))
		pages.end = MIN(pages.end, operation->demand.pending.first);
	use_pages(model, &user, pages);
}

void cache_end_operation(struct model *model, struct open_operation *operation)
{
	const struct operation *view = &operation->view;

	if (unlikely(operation->demand.file)) {
		bool knows_end = view->type == OP_READ && view->has_result && view->has_offset;

		settle_operation(model, operation,
				 knows_end ? pages_moved(model, view).end : UINT64_MAX);
	}
	if (view->type == OP_WRITE && view->has_offset && operation->data->cached &&
	    !operation_is_direct(operation) && !model->classic &&
	    (model->info.layers & IOTRACE_LAYER_CACHE)) {
		const struct user user = { operation, operation->task, operation->file,
					   view->start_ns };

		cache_discard(model, operation->data, pages_moved(model, view));
		tell_use(model, &user, pages_moved(model, view), CACHE_WRITE, false);
	}
}
