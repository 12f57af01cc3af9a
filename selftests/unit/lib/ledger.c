// SPDX-License-Identifier: GPL-2.0
#include "ledger.h"

#include <string.h>

static int require(struct ledger *ledger, bool holds, const char *promise)
{
	if (!holds && !ledger->broken)
		ledger->broken = promise;
	return 0;
}

/* Reads them, so that the sanitizer sees any that has been freed. */
static void touch(struct ledger *ledger, const struct task *task, const struct file *file)
{
	if (task)
		ledger->name_bytes += strlen(task->comm) + strlen(task->cgroup);
	if (file && file->path)
		ledger->name_bytes += strlen(file->path);
}

static int on_info(void *context, const struct trace_info *info)
{
	struct ledger *ledger = context;

	ledger->classic = info->options & IOTRACE_OPTION_CLASSIC;
	return 0;
}

static int on_begin(void *context, const struct operation *operation)
{
	struct ledger *ledger = context;

	touch(ledger, operation->task, operation->file);
	require(ledger, !map_get(&ledger->open_operations, operation->id), "ids are unique");
	if (!operation_is_meta(operation)) {
		require(ledger, operation->start_ns + operation->lookup_ns >= ledger->last_start_ns,
			"operations begin in order");
		ledger->last_start_ns = operation->start_ns + operation->lookup_ns;
	}
	ledger->operations++;
	return map_put(&ledger->open_operations, operation->id, ledger);
}

static int on_end(void *context, const struct operation *operation)
{
	struct ledger *ledger = context;
	uint64_t left_ns = operation->has_latency ? operation->latency_ns : 0;

	touch(ledger, operation->task, operation->file);
	for (int reason = 0; reason < REASONS; reason++) {
		require(ledger, operation->reason_ns[reason] <= left_ns, "no time counts twice");
		left_ns -= operation->reason_ns[reason];
	}
	require(ledger, !left_ns, "reasons add up to the latency");
	return require(ledger, map_remove(&ledger->open_operations, operation->id),
		       "only an open operation ends");
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct ledger *ledger = context;

	touch(ledger, run->task, run->file);
	ledger->runs++;
	return require(ledger, run->pages, "a run has pages");
}

static void touch_request(struct ledger *ledger, const struct request *request)
{
	touch(ledger, request->issuer, NULL);
	for (unsigned int i = 0; i < request->part_count; i++) {
		touch(ledger, request->parts[i].origin, request->parts[i].file);
		touch(ledger, request->parts[i].submitter, NULL);
	}
	require(ledger, request->part_count, "a request has a part");
}

static int on_issue(void *context, const struct request *request)
{
	struct ledger *ledger = context;

	touch_request(ledger, request);
	/* With classic probes the end follows the first issue, and a requeue may come later. */
	if (ledger->classic && request->requeues)
		return 0;
	return require(ledger, !map_get(&ledger->ended_requests, request->id),
		       "no issue follows a request's end");
}

static int on_request_end(void *context, const struct request *request)
{
	struct ledger *ledger = context;

	touch_request(ledger, request);
	require(ledger, !map_get(&ledger->ended_requests, request->id), "a request ends once");
	ledger->requests++;
	return map_put(&ledger->ended_requests, request->id, ledger);
}

static int on_wait(void *context, const struct operation *operation, const struct request *request,
		   enum wait_link link)
{
	struct ledger *ledger = context;

	ledger->waits++;
	/* A metadata call is told to begin only as it ends. */
	return require(ledger,
		       operation_is_meta(operation) ||
			       map_get(&ledger->open_operations, operation->id),
		       "only an open operation waits");
}

static int on_stall(void *context, const struct stall *stall)
{
	struct ledger *ledger = context;

	touch(ledger, stall->task, stall->operation->file);
	touch(ledger, stall->waker, NULL);
	touch(ledger, stall->holder, NULL);
	for (unsigned int i = 0; i < stall->by_count; i++)
		touch(ledger, stall->by[i].task, NULL);
	ledger->name_bytes += strlen(stall->detail) + strlen(stall->stack);
	return require(ledger, stall->duration_ns && stall->start_ns >= stall->operation->start_ns,
		       "a stall lies within its operation");
}

static int on_totals(void *context, const struct model_totals *totals)
{
	struct ledger *ledger = context;

	return require(ledger, !ledger->open_operations.count, "every operation ends");
}

struct observer ledger_observer(struct ledger *ledger)
{
	return (struct observer){
		.context = ledger,
		.begin = on_info,
		.operation_begin = on_begin,
		.operation_end = on_end,
		.cache = on_cache,
		.request_issue = on_issue,
		.request_end = on_request_end,
		.wait = on_wait,
		.stall = on_stall,
		.end = on_totals,
	};
}

void ledger_free(struct ledger *ledger)
{
	map_free(&ledger->open_operations, NULL);
	map_free(&ledger->ended_requests, NULL);
}
