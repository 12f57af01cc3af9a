/* SPDX-License-Identifier: GPL-2.0 */
/* What each group asked for, and what it cost: the sums behind report and top. */
#ifndef ANALYSIS_USAGE_H
#define ANALYSIS_USAGE_H

#include "analysis/grouping.h"
#include "util/map.h"

#define USAGE_EARLIER_NAMES 4

/* At this many rows, about 28 MiB and their names, the lighter half is summed into one. */
#define USAGE_ROWS_MAX (1 << 16)

enum direction {
	DIRECTION_READ,
	DIRECTION_WRITE,
	DIRECTIONS
};

enum usage_counter {
	USAGE_NONE, /* stays 0 */
	USAGE_CALLS,
	USAGE_META_CALLS,
	USAGE_FSYNCS,
	USAGE_READ_BYTES,
	USAGE_WRITE_BYTES,
	USAGE_UNCONFIRMED_READ_BYTES, /* asked for by calls whose result is unknown */
	USAGE_UNCONFIRMED_WRITE_BYTES,
	USAGE_WAIT_NS,
	USAGE_FSYNC_NS,
	USAGE_TIMED_CALLS, /* calls and faults that were seen to end */
	USAGE_TIMED_CALL_NS,
	USAGE_READ_PAGES, /* hits and misses */
	USAGE_HIT_PAGES,
	USAGE_MISS_PAGES,
	USAGE_UNUSED_PAGES,
	USAGE_DISK_READ_BYTES,
	USAGE_DISK_WRITE_BYTES,
	USAGE_DATA_WRITE_BYTES, /* of those, what is not the file system's own */
	USAGE_FOLLOWING_CALLS, /* reads and writes after the first of a process on a file */
	USAGE_SEQUENTIAL_CALLS, /* of those, the ones that began where the last ended */
	USAGE_REASON_NS, /* one for each enum wait_reason, which add up to USAGE_WAIT_NS */
	/* These come last: flushes and discards add to nothing else. */
	USAGE_REQUESTS = USAGE_REASON_NS + REASONS,
	USAGE_TIMED_REQUESTS,
	USAGE_TIMED_REQUEST_NS,
	USAGE_COUNTERS
};

enum usage_order {
	BY_WAIT,
	BY_DISK,
	BY_BYTES,
	BY_CALLS,
	BY_MISSES,
	USAGE_ORDERS
};

struct usage {
	struct group group; /* owns its name, which is the last that it had */
	char *earlier_names[USAGE_EARLIER_NAMES]; /* the latest first, up to a NULL */
	uint64_t serial; /* the order of arrival */
	uint64_t first_ns, last_ns; /* of its calls */
	uint64_t counters[USAGE_COUNTERS];
	/* Of a process: the key of the file that took most of its fsync time. */
	uint64_t synced_file, synced_lead_ns;
	uint64_t latest_request;
	size_t rank;
};

struct usage_table {
	struct map rows;
	struct usage unknown, others;
	uint64_t folded; /* rows that went into the others; a later row of theirs starts afresh */
	struct usage *charged; /* the row that was last added to, valid until the next addition */
};

/* Starts zeroed, but for the first field. */
struct usage_set {
	unsigned int wanted; /* a bit for each of groupings[] that is kept */
	uint64_t serial;
	uint64_t charged_task; /* the serial of the task whose rows are charged; 0 if not known */
	struct usage_table tables[GROUPINGS_MAX];
};

/* These return 0, or -ENOMEM having reported it. */
int usage_add_call(struct usage_set *set, const struct operation *call);
int usage_add_pages(struct usage_set *set, const struct cache_run *run);
int usage_add_part(struct usage_set *set, const struct trace_info *info,
		   const struct request *request, const struct request_part *part);
/* For any other amount: finds the subject's rows, to which usage_charge() then adds. */
int usage_find_rows(struct usage_set *set, const struct subject *subject);
/* The same for a task alone, at no cost if it was the last subject too. */
int usage_find_task_rows(struct usage_set *set, const struct task *task);
void usage_charge(struct usage_set *set, enum usage_counter counter, uint64_t amount);

/* What it waited for longest; REASON_CPU if no wait took a tenth of its time in calls. */
enum wait_reason usage_main_wait(const struct usage *row);

/* DIRECTIONS for a request that moves no data. */
static inline enum direction direction_of(enum iotrace_op op)
{
	if (op == IOTRACE_OP_WRITE || op == IOTRACE_OP_ZONE_APPEND)
		return DIRECTION_WRITE;
	return op == IOTRACE_OP_READ ? DIRECTION_READ : DIRECTIONS;
}

/* USAGE_NONE for pages that count as neither hits nor misses. */
static inline enum usage_counter counter_of_outcome(enum cache_outcome outcome)
{
	if (outcome == CACHE_MISS || outcome == CACHE_READAHEAD_USED)
		return USAGE_MISS_PAGES;
	return outcome == CACHE_HIT ? USAGE_HIT_PAGES : USAGE_NONE;
}

/* Every row, in no order, in an array to free. NULL means no memory, reported. */
struct usage **usage_rows(struct usage_table *table, size_t *count);
/*
 * Up to @limit rows, in @order, in an array to free. With USAGE_ORDERS they are the leaders by
 * each measure in turn, in order of time waited. NULL means no memory, reported.
 */
struct usage **usage_top(struct usage_table *table, enum usage_order order, size_t limit,
			 size_t *count);
/* Names the rows that have none, as those of @known are named. */
int usage_copy_names(struct usage_set *set, const struct usage_set *known);
/* Leaves the set empty, and ready for more. */
void usage_free(struct usage_set *set);

#endif
