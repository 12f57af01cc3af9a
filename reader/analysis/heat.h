/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timed calls by when they began, how long they took, process and file, in bounded memory. The
 * heat map and the chart of reasons are drawn from it, and the page narrows its tables with it.
 */
#ifndef ANALYSIS_HEAT_H
#define ANALYSIS_HEAT_H

#include "analysis/grouping.h"
#include "util/map.h"

#define HEAT_BINS 128
/* Bucket N has the latencies below 2^(N + HEAT_FIRST_BITS) ns that no earlier one has. */
#define HEAT_BUCKETS 28
#define HEAT_FIRST_BITS 10
/* At this many, all but the heaviest quarter lose their process, file and culprit. */
#define HEAT_CELLS_MAX 16384
#define HEAT_OTHERS 1 /* the key that they get instead */
#define HEAT_SPANS 8

struct heat_call {
	uint64_t start_ns, latency_ns; /* the start is counted from the trace's */
	uint64_t process, file, culprit; /* keys; 0 if unknown */
	enum operation_type type;
	bool unfinished;
	unsigned int span_count;
	struct heat_span {
		uint64_t offset_ns, duration_ns;
		enum wait_reason reason;
	} spans[HEAT_SPANS]; /* its longest waits, in no order */
};

struct heat_cell {
	uint64_t bin; /* it began at bin * bin_ns, or in the next bin_ns */
	unsigned int bucket;
	uint64_t process, file;
	/* If not 0, the cell has no calls of its own: it is time of other cells' that this one caused. */
	uint64_t culprit;
	uint64_t calls, ns, reason_ns[REASONS];
	struct heat_call slowest;
};

struct heat_culprit {
	uint32_t pid;
	char comm[IOTRACE_COMM_SIZE + 1];
	char cgroup[];
};

/* Starts zeroed, and is valid once the observer's .end has run. */
struct heat {
	uint64_t start_ns, bin_ns, first_bin, last_bin;
	bool has_reasons;
	struct heat_cell **cells; /* the longest time first */
	size_t count, capacity;
	struct map culprits; /* struct heat_culprit, by key */

	struct map by_key, running;
};

struct observer heat_observer(struct heat *heat);
void heat_free(struct heat *heat);

#endif
