// SPDX-License-Identifier: GPL-2.0
#include "analysis/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/hash.h"
#include "util/message.h"

/* Close together from 1 ms to 1 s, where a disk's health shows. */
const uint64_t metrics_bucket_ns[METRICS_BUCKETS] = {
	10000,	  100000,    300000,	1000000,    3000000,	10000000,
	30000000, 100000000, 300000000, 1000000000, 3000000000, 10000000000,
};

static void free_series(void *value)
{
	struct series *series = value;

	usage_free(&series->by_device);
	free(series->comm);
	free(series->cgroup);
	free(series);
}

static uint64_t key_of_labels(const char *comm, const char *cgroup)
{
	return key_with_text(key_with_text(0, comm), cgroup);
}

/* NULL means no memory, reported. */
static struct series *find_or_add(struct metrics *metrics, const char *comm, const char *cgroup)
{
	uint64_t key = key_of_labels(comm, cgroup);
	struct series *series = map_get(&metrics->by_key, key);

	if (series)
		return series;
	if (ARRAY_RESERVE(metrics->series, metrics->capacity, metrics->count + 1))
		return NULL;
	series = map_find_or_add(&metrics->by_key, key, sizeof(*series));
	if (!series)
		return NULL;
	series->by_device.wanted = 1 << GROUP_DEVICE;
	if (copy_text(&series->comm, comm) || copy_text(&series->cgroup, cgroup))
		return NULL;
	metrics->series[metrics->count++] = series;
	return series;
}

static struct series *series_of(struct metrics *metrics, const struct task *task)
{
	if (!task)
		return find_or_add(metrics, "[unknown]", "");
	if (metrics->count < METRICS_SERIES_MAX ||
	    map_get(&metrics->by_key, key_of_labels(task->process_comm, task->cgroup)))
		return find_or_add(metrics, task->process_comm, task->cgroup);
	metrics->overflowed = true;
	return find_or_add(metrics, "[others]", "");
}

static int on_operation_end(void *context, const struct operation *call)
{
	struct series *series = series_of(context, call->task);
	unsigned int bucket = 0;

	if (!series)
		return -ENOMEM;
	for (int reason = 0; reason < REASONS; reason++)
		series->reason_ns[reason] += call->reason_ns[reason];
	if (call->has_latency && !call->unfinished && call->type != OP_FAULT) {
		while (bucket < METRICS_BUCKETS && call->latency_ns > metrics_bucket_ns[bucket])
			bucket++;
		series->durations[bucket]++;
		series->duration_ns += call->latency_ns;
	}
	return usage_add_call(&series->by_device, call);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct series *series = series_of(context, run->task);

	return series ? usage_add_pages(&series->by_device, run) : -ENOMEM;
}

static int on_request_end(void *context, const struct request *request)
{
	struct metrics *metrics = context;
	int error = 0;

	for (unsigned int i = 0; !error && i < request->part_count; i++) {
		const struct request_part *part = &request->parts[i];
		struct series *series =
			series_of(metrics, subject_of_part(&metrics->info, request, part).task);

		error = series ? usage_add_part(&series->by_device, &metrics->info, request, part) :
				 -ENOMEM;
	}
	return error;
}

static int on_gap(void *context, const struct gap *gap)
{
	((struct metrics *)context)->lost += count_events(gap->lost);
	return 0;
}

static int on_begin(void *context, const struct trace_info *info)
{
	((struct metrics *)context)->info = *info;
	return 0;
}

struct observer metrics_observer(struct metrics *metrics)
{
	return (struct observer){
		.context = metrics,
		.begin = on_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.request_end = on_request_end,
		.gap = on_gap,
	};
}

void metrics_free(struct metrics *metrics)
{
	map_free(&metrics->by_key, free_series);
	free(metrics->series);
}
