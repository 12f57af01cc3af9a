/* SPDX-License-Identifier: GPL-2.0 */
/* Running totals for a monitoring system: they only ever grow, and their number is capped. */
#ifndef ANALYSIS_METRICS_H
#define ANALYSIS_METRICS_H

#include "analysis/usage.h"

/* Pairs of a process name and a cgroup. None is ever dropped; later ones share one more. */
#define METRICS_SERIES_MAX 500
#define METRICS_BUCKETS 12

/* The upper bounds of the buckets of call durations, each of which includes its bound. */
extern const uint64_t metrics_bucket_ns[METRICS_BUCKETS];

struct series {
	char *comm, *cgroup; /* raw */
	struct usage_set by_device;
	uint64_t durations[METRICS_BUCKETS + 1], duration_ns;
	uint64_t reason_ns[REASONS];
};

/* Starts zeroed. */
struct metrics {
	struct trace_info info;
	struct map by_key;
	struct series **series; /* in order of arrival */
	size_t count, capacity;
	bool overflowed;
	uint64_t lost;
};

struct observer metrics_observer(struct metrics *metrics);
void metrics_free(struct metrics *metrics);

#endif
