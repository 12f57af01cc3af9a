/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Disk and cache activity over time, for charts. Bins and rows double in size as the trace
 * outgrows them, so memory is fixed: at most 20 KiB a bin.
 */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/usage.h"

#define TIMELINE_SERIES_MAX 32
#define TIMELINE_DISKS_MAX 16
#define TIMELINE_ROWS 256

/*
 * The series are those of enum timeline_direction. Split by one of groupings[] instead, series 0 is
 * the rest, the unknown and what is left out, and the others are the groups that moved most, in no order.
 */
#define TIMELINE_BY_DIRECTION GROUPINGS_MAX

enum timeline_direction {
	TIMELINE_READ = DIRECTION_READ,
	TIMELINE_WRITE = DIRECTION_WRITE,
	TIMELINE_OTHER = DIRECTIONS,
	TIMELINE_LEFT_OUT, /* by the filters, on a disk that has had a request that they keep */
	TIMELINE_DIRECTIONS
};

/* A request counts where it ends, or where it was issued if no end was seen. */
struct timeline_bin {
	uint64_t requests;
	uint64_t bytes; /* read or written: a discard moves none */
	uint64_t seeks; /* reads and writes not issued where the disk's previous one ended */
	uint64_t timed, latency_sum_ns, latency_max_ns; /* from issue to completion */
	uint64_t in_flight_ns; /* summed over requests */
	uint64_t hit_pages, miss_pages;
};

struct timeline_series {
	struct group group; /* with no name; zeroed unless the series is one group */
	char name[128]; /* raw, and only its end if long; or "read", "write", "other", "others" */
	struct timeline_bin total;
	struct timeline_bin *bins;
};

/* Where on one disk the reads and writes fell. */
struct timeline_disk {
	struct device device;
	uint64_t first_sector, row_sectors; /* row 0 starts there, and each is this tall */
	unsigned int row_count;
	uint32_t *cells; /* [bin * TIMELINE_ROWS + row]: bit N is set if series N was there */
};

/* Valid once the observer's .end has run. */
struct timeline {
	struct trace_info info;
	uint64_t first_ns; /* where bin 0 starts, counted from the start of the trace */
	uint64_t bin_ns;
	unsigned int bin_count; /* from the first event to the last; 0 if there was none */
	bool *lossy; /* for each bin, whether records were lost in it */
	unsigned int series_count, disk_count;
	struct timeline_series series[TIMELINE_SERIES_MAX];
	struct timeline_disk disks[TIMELINE_DISKS_MAX];
	unsigned int unmapped_disks; /* beyond those: they are in the series all the same */
};

enum timeline_metric {
	TIMELINE_THROUGHPUT, /* bytes a second */
	TIMELINE_IOPS,
	TIMELINE_SEEKS, /* a second */
	TIMELINE_LATENCY, /* the mean, in nanoseconds */
	TIMELINE_LATENCY_MAX,
	TIMELINE_QUEUE_DEPTH, /* the mean number of requests at the drivers */
	TIMELINE_HIT_RATIO, /* percent of pages */
};

/* Uses at most @bins bins, which is 2 or more. NULL means no memory, and is reported. */
struct timeline *timeline_create(unsigned int split, unsigned int bins);
struct observer timeline_observer(struct timeline *timeline);
void timeline_destroy(struct timeline *timeline);

/* NAN where there is nothing to take a mean or a ratio of. */
double timeline_value(const struct timeline *timeline, const struct timeline_bin *bin,
		      enum timeline_metric metric);
void timeline_bin_add(struct timeline_bin *sum, const struct timeline_bin *bin);
/* Afterwards: to the wider @bin_ns of another timeline, so that their peaks compare. */
int timeline_widen(struct timeline *timeline, uint64_t bin_ns);
/* Afterwards, and by group only: folds all but the @count largest groups into series 0. */
void timeline_keep_largest(struct timeline *timeline, unsigned int count);

#endif
