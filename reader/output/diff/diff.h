/* SPDX-License-Identifier: GPL-2.0 */
/* What changed from one trace to another. docs/diff.md gives the thresholds. */
#ifndef OUTPUT_DIFF_DIFF_H
#define OUTPUT_DIFF_DIFF_H

#include <stdio.h>

#include "analysis/findings/findings.h"
#include "output/usage_columns.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

/* The rows of one name, since pids and inodes differ from run to run. */
struct diff_group {
	const char *name; /* raw; NULL for the unknown */
	struct usage sides[SIDES]; /* only their counters */
	bool changed;
};

struct change {
	const struct diff_group *group; /* NULL if it is of the whole trace */
	char what[48];
	enum unit unit;
	bool adds_up; /* it grows with the trace's length, so it has a rate */
	double values[SIDES];
	uint64_t time_ns[SIDES]; /* in the calls that it is about; 0 if it is about none */
};

/* Starts zeroed, but for the summaries, which are of one grouping. */
struct diff {
	struct summary *summaries[SIDES];

	bool by_rate; /* it is the same steady work, watched for different times */
	bool time_moved; /* the time in calls differs, by too little to be a change alone */
	unsigned int unshared; /* the NEEDS_* that only one of the traces meets */
	struct diff_group totals;
	struct diff_group *groups; /* the largest change first */
	size_t group_count;
	struct change *changes; /* those of the whole trace, then the groups', each largest first */
	size_t change_count, change_capacity;
	struct findings findings[SIDES];
	bool failed; /* for want of memory */
};

/* These return 0, or a negative errno that they have reported. Call diff_free() even then. */
int diff_build(struct diff *diff);
int diff_print_text(const struct diff *diff, size_t row_limit, FILE *out);
int diff_print_json(const struct diff *diff, size_t row_limit, FILE *out);
void diff_free(struct diff *diff);

#endif
