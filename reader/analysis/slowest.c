// SPDX-License-Identifier: GPL-2.0
#include "analysis/slowest.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/coverage.h"
#include "util/buffer.h"
#include "util/map.h"
#include "util/message.h"

/* An operation that has missed or waited, or that made the list. */
struct candidate {
	struct slow_operation operation;
	size_t request_capacity;
	struct coverage on_device, in_block_layer;
	struct slow_miss latest_miss;
	struct user_stack *stack; /* the reference to that of .operation.call */
};

struct collector {
	struct slowest slowest; /* until the end, it has up to twice as many operations */
	size_t capacity;
	const struct operation *cutoff; /* nothing quicker can make the list; or NULL */
	struct slowest_query query;
	struct map running; /* candidates by operation id */
};

static void candidate_free(void *pointer)
{
	struct candidate *candidate = pointer;

	if (!candidate)
		return;
	for (unsigned int i = 0; i < candidate->operation.request_count; i++)
		free(candidate->operation.requests[i].path);
	free(candidate->operation.requests);
	free(candidate->operation.path);
	user_stack_put(candidate->stack);
	slow_reasons_free(&candidate->operation.reasons);
	coverage_free(&candidate->on_device);
	coverage_free(&candidate->in_block_layer);
	free(candidate);
}

static struct candidate *candidate_of(struct collector *collector, uint64_t id)
{
	return map_find_or_add(&collector->running, id, sizeof(struct candidate));
}

static bool matches(const struct slowest_query *query, const struct operation *operation)
{
	return !query->types || (query->types & 1U << operation->type);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct slow_operation *operation;
	struct candidate *candidate;
	struct slow_miss *latest;

	if (!run->op_id || (run->outcome != CACHE_MISS && run->outcome != CACHE_READAHEAD_USED))
		return 0;
	candidate = candidate_of(context, run->op_id);
	if (!candidate)
		return -ENOMEM;
	operation = &candidate->operation;
	latest = &candidate->latest_miss;
	if (latest->outcome == run->outcome && latest->page + latest->pages == run->page) {
		latest->pages += run->pages;
	} else {
		*latest = (struct slow_miss){ run->page, run->pages, run->outcome };
		operation->miss_runs++;
	}
	if (operation->miss_runs <= SLOW_MISSES_MAX) {
		operation->miss_count = operation->miss_runs;
		operation->misses[operation->miss_count - 1] = *latest;
	}
	return 0;
}

static uint64_t began_ns(const struct slow_request *request)
{
	return request->queued_ns ?: request->issued_ns;
}

/* One that never ended is the longest of all. */
static uint64_t lifetime(const struct slow_request *request)
{
	return (request->completed_ns ?: UINT64_MAX) - began_ns(request);
}

static int list_request(struct candidate *candidate, const struct slow_request *request,
			const struct file *file)
{
	struct slow_operation *operation = &candidate->operation;
	struct slow_request *slot;

	if (operation->request_count < SLOW_REQUESTS_MAX) {
		if (ARRAY_RESERVE(operation->requests, candidate->request_capacity,
				  operation->request_count + 1))
			return -ENOMEM;
		slot = &operation->requests[operation->request_count++];
	} else {
		slot = operation->requests;
		for (unsigned int i = 1; i < SLOW_REQUESTS_MAX; i++)
			if (lifetime(&operation->requests[i]) < lifetime(slot))
				slot = &operation->requests[i];
		if (lifetime(request) <= lifetime(slot))
			return 0;
		free(slot->path);
	}
	*slot = *request;
	return copy_text(&slot->path, file ? file->path : NULL);
}

/* The earliest of the operation's own parts, or of all if it has none there. */
static const struct request_part *part_for(const struct request *request, uint64_t op_id)
{
	const struct request_part *best = request->parts;

	for (unsigned int i = 1; i < request->all_part_count; i++) {
		const struct request_part *part = &request->parts[i];
		bool own = part->op_id == op_id;

		if (own != (best->op_id == op_id) ?
			    own :
			    part->queued_ns && part->queued_ns < best->queued_ns)
			best = part;
	}
	return best;
}

static int cover(struct candidate *candidate, const struct slow_request *request, uint64_t start_ns)
{
	uint64_t end_ns = request->completed_ns ?: UINT64_MAX;

	if (request->issued_ns &&
	    coverage_add(&candidate->on_device, MAX(request->issued_ns, start_ns), end_ns))
		return -ENOMEM;
	if (!began_ns(request))
		return 0;
	return coverage_add(&candidate->in_block_layer, MAX(began_ns(request), start_ns), end_ns);
}

static int on_wait(void *context, const struct operation *operation, const struct request *request,
		   enum wait_link link)
{
	const struct request_part *part = part_for(request, operation->id);
	struct candidate *candidate = candidate_of(context, operation->id);
	struct slow_request waited = {
		.id = request->id,
		.link = link,
		.op = request->op,
		.class = part->class,
		.device = *request->device,
		.sector = request->sector,
		.bytes = request->bytes,
		.queued_ns = part->queued_ns,
		.issued_ns = request->issued_ns,
		.completed_ns = request->completed_ns,
		.error = request->error,
	};

	if (!candidate)
		return -ENOMEM;
	candidate->operation.request_total++;
	candidate->operation.class_requests[part->class]++;
	candidate->operation.class_bytes[part->class] += request->bytes;
	/* If its end was lost, nobody knows how long it took. */
	if ((request->completed_ns || !request->incomplete) &&
	    cover(candidate, &waited, operation->start_ns))
		return -ENOMEM;
	return list_request(candidate, &waited, part->file);
}

static int on_stall(void *context, const struct stall *stall)
{
	struct collector *collector = context;
	struct candidate *candidate;

	if (!stall->selected || !stall->operation || !matches(&collector->query, stall->operation))
		return 0;
	candidate = candidate_of(collector, stall->operation->id);
	return candidate ? slow_reasons_add(&candidate->operation.reasons, stall) : -ENOMEM;
}

static int compare_requests(const void *left, const void *right)
{
	const struct slow_request *a = left, *b = right;

	return COMPARE(began_ns(a), began_ns(b)) ?: COMPARE(a->id, b->id);
}

static int conclude(struct candidate *candidate, const struct operation *call)
{
	struct slow_operation *operation = &candidate->operation;
	uint64_t end_ns = call->start_ns + call->latency_ns;
	uint64_t explained = coverage_until(&candidate->in_block_layer, end_ns);

	operation->call = *call;
	operation->call.task = NULL;
	operation->call.file = NULL;
	candidate->stack = user_stack_get(call->stack);
	operation->pid = call->task->pid;
	operation->tid = call->task->tid;
	memcpy(operation->comm, call->task->comm, sizeof(operation->comm));
	if (call->file)
		operation->file = call->file->key;
	operation->device_ns = MIN(coverage_until(&candidate->on_device, end_ns), call->latency_ns);
	explained = MIN(MAX(explained, operation->device_ns), call->latency_ns);
	operation->queued_ns = explained - operation->device_ns;
	operation->unexplained_ns = call->latency_ns - explained;
	coverage_free(&candidate->on_device);
	coverage_free(&candidate->in_block_layer);
	if (operation->request_count)
		qsort(operation->requests, operation->request_count, sizeof(*operation->requests),
		      compare_requests);
	return slow_reasons_finish(&operation->reasons, call) ?:
		       copy_text(&operation->path, call->file ? call->file->path : NULL);
}

/* Of two that took as long, the earlier ranks as slower. */
static int compare_calls(const struct operation *a, const struct operation *b)
{
	return COMPARE(b->latency_ns, a->latency_ns) ?: COMPARE(a->id, b->id);
}

static int slowest_first(const void *left, const void *right)
{
	const struct slow_operation *const *a = left, *const *b = right;

	return compare_calls(&(*a)->call, &(*b)->call);
}

static void keep_slowest(struct collector *collector)
{
	struct slowest *slowest = &collector->slowest;

	if (!slowest->count)
		return;
	qsort(slowest->operations, slowest->count, sizeof(void *), slowest_first);
	while (slowest->count > collector->query.limit)
		candidate_free(slowest->operations[--slowest->count]);
	collector->cutoff = &slowest->operations[slowest->count - 1]->call;
}

static bool makes_the_list(struct collector *collector, const struct operation *operation)
{
	struct slowest *slowest = &collector->slowest;

	if (!matches(&collector->query, operation))
		return false;
	slowest->matched++;
	if (!operation->has_latency && !operation->unfinished) {
		slowest->untimed++;
		return false;
	}
	return !collector->cutoff || compare_calls(operation, collector->cutoff) < 0;
}

static int on_operation_end(void *context, const struct operation *operation)
{
	struct collector *collector = context;
	struct candidate *candidate = map_remove(&collector->running, operation->id);
	struct slowest *slowest = &collector->slowest;

	if (!makes_the_list(collector, operation)) {
		candidate_free(candidate);
		return 0;
	}
	candidate = candidate ?: calloc(1, sizeof(*candidate));
	if (!candidate)
		return out_of_memory();
	if (conclude(candidate, operation) ||
	    array_reserve(&slowest->operations, &collector->capacity, slowest->count + 1,
			  sizeof(void *))) {
		candidate_free(candidate);
		return -ENOMEM;
	}
	slowest->operations[slowest->count++] = &candidate->operation;
	if (slowest->count == 2 * collector->query.limit)
		keep_slowest(collector);
	return 0;
}

static int on_begin(void *context, const struct trace_info *info)
{
	((struct collector *)context)->slowest.info = *info;
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	keep_slowest(context);
	return 0;
}

struct slowest *slowest_create(const struct slowest_query *query)
{
	struct collector *collector = allocate(1, sizeof(*collector));

	if (!collector)
		return NULL;
	collector->query = *query;
	return &collector->slowest;
}

struct observer slowest_observer(struct slowest *slowest)
{
	return (struct observer){
		.context = container_of(slowest, struct collector, slowest),
		.begin = on_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.wait = on_wait,
		.stall = on_stall,
		.end = on_end,
		.sees_all = true,
	};
}

void slowest_destroy(struct slowest *slowest)
{
	struct collector *collector = (struct collector *)slowest;

	if (!slowest)
		return;
	for (size_t i = 0; i < slowest->count; i++)
		candidate_free(slowest->operations[i]);
	free(slowest->operations);
	map_free(&collector->running, candidate_free);
	free(collector);
}
