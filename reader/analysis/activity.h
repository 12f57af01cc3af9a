/* SPDX-License-Identifier: GPL-2.0 */
/* What each process, file and device did, interval by interval of the trace's own time. */
#ifndef ANALYSIS_ACTIVITY_H
#define ANALYSIS_ACTIVITY_H

#include "analysis/file_table.h"

/* Of one table. Those that come later share a row called "[others]". */
#define ACTIVITY_ROWS_MAX 65536

enum activity_view {
	VIEW_PROCESS,
	VIEW_FILE,
	VIEW_DEVICE,
	VIEWS
};

enum activity_column {
	COLUMN_CALLS,
	COLUMN_READ, /* bytes that calls moved, or asked for if the result is unknown */
	COLUMN_WRITTEN,
	COLUMN_HIT_RATIO, /* percent */
	COLUMN_CALL_LATENCY, /* means, in nanoseconds */
	COLUMN_REQUESTS,
	COLUMN_DISK_READ,
	COLUMN_DISK_WRITTEN,
	COLUMN_DISK_LATENCY,
	COLUMNS,
	COLUMN_DISK_BYTES = COLUMNS, /* only to sort by */
};

struct activity_row {
	struct file_entry entry;
	uint32_t id; /* a pid or a device; 0 for a file, and for "[unknown]" and "[others]" */
	char *name; /* raw; NULL if unknown */
	uint64_t calls, read, written, hit_pages, miss_pages, timed_calls, call_ns;
	uint64_t requests, disk_read, disk_written, timed_requests, disk_ns;
	uint64_t latest_request;
};

/* A stretch of time, counted from the start of the trace. Calls and requests count as they end. */
struct activity_period {
	uint64_t from_ns, to_ns;
	uint64_t lost; /* events */
	struct map tables[VIEWS];
};

/* Starts zeroed, but for the first three. */
struct activity {
	uint64_t interval_ns;
	/* Called as each interval becomes .latest. Its result is that of the observer's callback. */
	int (*tick)(void *context);
	void *context;

	struct trace_info info;
	uint64_t clock_ns; /* of the newest event, from the start of the trace */
	struct activity_period total, latest, current;
};

struct observer activity_observer(struct activity *activity);
/* Lets time pass with no events. */
int activity_advance(struct activity *activity, uint64_t now_ns);
void activity_free(struct activity *activity);

/* Returns false if there is nothing to take a mean or a ratio of. */
bool activity_value(const struct activity_row *row, enum activity_column column, uint64_t *value);
/* Largest first, ending with NULL, for free(). NULL means no memory, and is reported. */
const struct activity_row **activity_sorted(const struct activity_period *period,
					    enum activity_view view, enum activity_column by);

#endif
