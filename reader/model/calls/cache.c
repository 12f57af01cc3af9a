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

static void notify_use(struct calls *calls, const struct user *user, struct span pages,
		       enum cache_outcome outcome, bool doubtful)
{
	struct open_operation *operation = user->operation;
	const struct cache_run run = {
		.time_ns = calls->join->now,
		.op_id = operation ? operation->view.id : 0,
		.task = &user->task->task,
		.file = &user->file->file,
		.page = pages.first,
		.pages = pages.end - pages.first,
		.outcome = outcome,
		.incomplete = doubtful || lost_since(calls->join, user->since),
	};

	if (span_is_empty(pages))
		return;
	if (operation && outcome == CACHE_HIT)
		operation->view.hit_pages += run.pages;
	else if (operation && outcome != CACHE_WRITE)
		operation->view.miss_pages += run.pages;
	if (operation ? operation->selected :
			user->task->selected && user->file->selected &&
				in_time_range(calls->join, calls->join->now))
		NOTIFY(calls->join, cache, &run);
}

static bool fetched_for(const struct cause *fetch, const struct user *user)
{
	if (user->operation)
		return fetch->op_id == user->operation->view.id;
	return fetch->task == user->task && fetch->time >= user->since;
}

static void use_pages(struct calls *calls, const struct user *user, struct span pages)
{
	struct inode *inode = user->file->inode;
	const struct range *range;

	while (inode->fetched.count && (range = ranges_find(&inode->fetched, pages))) {
		struct span first_used = span_common(range->span, pages);

		notify_use(calls, user, (struct span){ pages.first, first_used.first }, CACHE_HIT,
			   inode->forgot_fetches);
		notify_use(calls, user, first_used,
			   fetched_for(&range->cause, user) ? CACHE_MISS : CACHE_READAHEAD_USED,
			   lost_since(calls->join, range->cause.time));
		forget_pages(calls, inode, &inode->fetched, first_used);
		pages.first = first_used.end;
	}
	notify_use(calls, user, pages, CACHE_HIT, inode->forgot_fetches);
}

void cache_discard(struct calls *calls, struct inode *inode, struct span pages)
{
	const struct range *range;

	while (inode->fetched.count && (range = ranges_find(&inode->fetched, pages))) {
		struct span unused = span_common(range->span, pages);
		const struct cache_run run = {
			.time_ns = calls->join->now,
			.op_id = range->cause.op_id,
			.task = &range->cause.task->task,
			.file = &inode->file,
			.page = unused.first,
			.pages = unused.end - unused.first,
			.outcome = CACHE_READAHEAD_UNUSED,
			.incomplete = lost_since(calls->join, range->cause.time),
		};

		if (range->cause.task->selected && inode->device_selected && inode->path_selected &&
		    in_time_range(calls->join, range->cause.time))
			NOTIFY(calls->join, cache, &run);
		forget_pages(calls, inode, &inode->fetched, unused);
		pages.first = unused.end;
	}
}

/* Notifies the outcome of the pages before @end, and drops the rest. */
static noinline void resolve_demand(struct calls *calls, struct demand *demand,
				    struct open_operation *operation, struct known_task *task,
				    uint64_t end)
{
	const struct user user = { operation, task, demand->file, demand->time };
	struct span pages = { demand->pending.first, MIN(demand->pending.end, end) };

	if (!demand->file)
		return;
	use_pages(calls, &user, pages);
	if (operation && !span_is_empty(pages))
		operation->demand_done = pages.end;
	file_put(calls->names, demand->file);
	demand->file = NULL;
}

static void resolve_for_operation(struct calls *calls, struct open_operation *operation,
				  uint64_t end)
{
	resolve_demand(calls, &operation->demand, operation, operation->task, end);
}

void cache_resolve_thread(struct calls *calls, struct thread *thread)
{
	resolve_demand(calls, &thread->demand, NULL, thread->task, UINT64_MAX);
}

/* The operation that the thread's page cache work is certainly part of, or NULL. */
static struct open_operation *reader_of(const struct thread *thread)
{
	struct open_operation *operation = thread_call(thread, false);

	return operation && (operation->awaits || operation->view.type == OP_READ) ? operation :
										     NULL;
}

static void on_demand(struct calls *calls, struct thread *thread, struct known_file *file,
		      struct span pages, bool present)
{
	struct open_operation *operation = reader_of(thread);
	struct demand *demand = operation ? &operation->demand : &thread->demand;

	if (!operation) {
		cache_resolve_thread(calls, thread);
	} else if (operation->view.type == OP_READ) {
		/* A read comes back for what it did not get: in pieces, or after waiting. */
		resolve_for_operation(calls, operation, pages.first);
		operation_set_data(calls, operation, file->inode);
		pages.first = MAX(pages.first, operation->demand_done);
	} else {
		resolve_for_operation(calls, operation, UINT64_MAX);
	}
	*demand = (struct demand){ file_get(file), pages, calls->join->now };
	if (present)
		resolve_demand(calls, demand, operation, operation ? operation->task : thread->task,
			       UINT64_MAX);
}

static void on_fetch(struct calls *calls, struct thread *thread, struct known_file *file,
		     struct span pages)
{
	bool in_fault = thread->fault && thread->fault->awaits;
	struct open_operation *operation = in_fault ? thread->fault : reader_of(thread);
	struct demand *demand = operation ? &operation->demand : &thread->demand;
	struct cause cause = { thread->task, 0, calls->join->now };
	struct inode *inode = file->inode;
	const struct range *range = ranges_find(&inode->fetched, pages);

	if (operation) {
		cause.task = operation->task;
		cause.op_id = operation->view.id;
		operation->fetched = true;
	}
	/* They were evicted unused; unless this is a second try at reading them. */
	if (range && (!operation || range->cause.op_id != cause.op_id))
		cache_discard(calls, inode, pages);
	remember_pages(calls, inode, &inode->fetched, pages, &cause);

	/* With no result to come, this is the last that will be heard of the demand. */
	if (demand->file && demand->file->inode == inode && pages.end >= demand->pending.end &&
	    !(operation && operation->awaits))
		resolve_demand(calls, demand, operation, cause.task, UINT64_MAX);
}

bool cache_find_use(const struct calls *calls, const struct cpu_state *cpu,
		    const struct iotrace_record *record, struct page_use *use)
{
	const uint64_t page_max = OFFSET_MAX >> calls->join->page_shift;

	use->thread = thread_of(calls, record);
	use->file = file_in_slot(cpu, record->pages.file);
	use->pages.first = MIN(record->pages.first, page_max);
	use->pages.end = use->pages.first + MIN(record->pages.count, page_max - use->pages.first);
	return use->thread && use->file;
}

void cache_on_pages(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct page_use use;

	if (!cache_find_use(calls, cpu, record, &use))
		return;
	count_event(calls->join, cpu, IOTRACE_COUNT_CACHE);
	if (record->type == IOTRACE_FETCH)
		on_fetch(calls, use.thread, use.file, use.pages);
	else
		on_demand(calls, use.thread, use.file, use.pages,
			  record->flags & IOTRACE_PAGES_PRESENT);
}

void cache_use_pages(struct calls *calls, struct open_operation *operation, struct span pages)
{
	const struct user user = { operation, operation->task, operation->file,
				   operation->view.start_ns };

	use_pages(calls, &user, pages);
}

void cache_on_classic(struct calls *calls, struct cpu_state *cpu,
		      const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(calls, record);
	const struct cache_run run = {
		.time_ns = calls->join->now,
		.task = thread ? &thread->task->task : NULL,
		.pages = 1,
		.outcome = record->type == IOTRACE_CLASSIC_HIT ? CACHE_HIT : CACHE_MISS,
	};

	if (!thread)
		return;
	count_event(calls->join, cpu, IOTRACE_COUNT_CACHE);
	/* These records do not say which file. */
	if (thread->task->selected && !selection_names_files(calls->join->selection) &&
	    in_time_range(calls->join, calls->join->now))
		NOTIFY(calls->join, cache, &run);
}

static struct span pages_moved(const struct calls *calls, const struct operation *view)
{
	return pages_of(calls->join, view->offset,
			view->has_result ? MAX(view->result, 0) : view->size);
}

void cache_on_cached_read(struct calls *calls, struct cpu_state *cpu,
			  struct open_operation *operation)
{
	struct span pages = pages_moved(calls, &operation->view);

	if (!operation->file->inode->cached || span_is_empty(pages))
		return;
	count_event(calls->join, cpu, IOTRACE_COUNT_CACHE);
	/* A file system may have come back for the rest, with a DEMAND. */
	if (unlikely(operation->demand.file))
		pages.end = MIN(pages.end, operation->demand.pending.first);
	cache_use_pages(calls, operation, pages);
}

/* Whether a copy succeeded without asking the cache for any page of its source. */
static bool is_clone(const struct calls *calls, const struct open_operation *read)
{
	const struct operation *view = &read->view;

	return view->via == IOTRACE_VIA_COPY_FILE_RANGE && view->type == OP_READ &&
	       view->has_result && view->result > 0 && !view->incomplete && !view->hit_pages &&
	       !view->miss_pages && read->data->cached && !operation_is_direct(read) &&
	       (calls->join->info.layers & IOTRACE_LAYER_CACHE);
}

void cache_end_operation(struct calls *calls, struct open_operation *operation)
{
	const struct operation *view = &operation->view;

	if (unlikely(operation->demand.file)) {
		bool knows_end = view->type == OP_READ && view->has_result && view->has_offset;

		resolve_for_operation(calls, operation,
				      knows_end ? pages_moved(calls, view).end : UINT64_MAX);
	}
	if (unlikely(operation->pair) && is_clone(calls, operation)) {
		operation->view.cloned = true;
		operation->pair->view.cloned = true;
	}
	if (view->type == OP_WRITE && view->has_offset && operation->data->cached &&
	    !operation_is_direct(operation) && !calls->join->classic &&
	    (calls->join->info.layers & IOTRACE_LAYER_CACHE)) {
		const struct user user = { operation, operation->task, operation->file,
					   view->start_ns };

		cache_discard(calls, operation->data, pages_moved(calls, view));
		if (!view->cloned)
			notify_use(calls, &user, pages_moved(calls, view), CACHE_WRITE, false);
	}
}
