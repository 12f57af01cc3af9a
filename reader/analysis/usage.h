/* SPDX-License-Identifier: GPL-2.0 */
/* What each process, cgroup or file asked for, and what it cost. */
#ifndef ANALYSIS_USAGE_H
#define ANALYSIS_USAGE_H

#include "model/observer.h"
#include "util/map.h"

/* At this many rows, about 16 MiB and their names, the lighter half is summed into one. */
#define USAGE_ROWS_MAX (1 << 16)

enum usage_counter {
	USAGE_CALLS,
	USAGE_WRITES,
	USAGE_FSYNCS,
	USAGE_READ_BYTES,
	USAGE_WRITE_BYTES,
	USAGE_WAIT_NS,
	USAGE_FSYNC_NS,
	USAGE_HIT_PAGES,
	USAGE_MISS_PAGES,
	USAGE_UNUSED_PAGES,
	USAGE_DISK_READ_BYTES,
	USAGE_DISK_WRITE_BYTES,
	USAGE_DATA_WRITE_BYTES, /* of those, what is not the file system's own */
	USAGE_FOLLOWING_CALLS, /* reads and writes after the first of a process on a file */
	USAGE_SEQUENTIAL_CALLS, /* of those, the ones that began where the last ended */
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
	uint64_t key; /* 0 for the two rows that stand for no one thing */
	uint64_t number; /* a pid, or an inode */
	uint32_t dev; /* of a file */
	char *name; /* raw; NULL if unknown */
	uint64_t first_ns, last_ns; /* of its calls */
	uint64_t counters[USAGE_COUNTERS];
	/* Of a process: the key of the file that took most of its fsync time. */
	uint64_t synced_file, synced_lead_ns;
	size_t rank;
};

/* Starts zeroed. */
struct usage_table {
	struct map rows;
	struct usage unknown, others;
	uint64_t folded; /* rows that went into the others; a later row of theirs starts afresh */
};

/* Each makes the row if need be, and holds until the next. NULL means no memory, reported. */
struct usage *usage_of_process(struct usage_table *table, const struct task *task);
struct usage *usage_of_cgroup(struct usage_table *table, const struct task *task);
struct usage *usage_of_file(struct usage_table *table, const struct file *file);

/*
 * Up to @limit rows, in @order, in an array to free. With USAGE_ORDERS they are the leaders by
 * each measure in turn, in order of time waited. NULL means no memory, reported.
 */
struct usage **usage_top(struct usage_table *table, enum usage_order order, size_t limit,
			 size_t *count);
void usage_free(struct usage_table *table);

#endif
