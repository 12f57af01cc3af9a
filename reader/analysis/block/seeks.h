/* SPDX-License-Identifier: GPL-2.0 */
/* How far, in sectors, each I/O lies from the one before it. */
#ifndef ANALYSIS_BLOCK_SEEKS_H
#define ANALYSIS_BLOCK_SEEKS_H

#include <stdbool.h>
#include <stddef.h>

#include "analysis/histogram.h"

/* Past this many different distances, 4 MiB of them, the rarest are dropped. */
#define SEEK_DISTANCES_MAX (1 << 18)

struct seek_tally {
	uint64_t distance, count;
};

/* Starts zeroed. */
struct seeks {
	/* These hold after seeks_finish(). Of several modes, the shortest. */
	struct histogram distances;
	uint64_t median, mode, mode_count;
	uint64_t adjacent; /* seeks of no distance */
	bool approximate; /* the median is within 0.8%, and the mode's count may be too low */

	uint64_t last_start, last_end;
	uint64_t *batch; /* sorting these now and then is quicker than looking each one up */
	size_t batch_count, batch_capacity;
	struct seek_tally *tallies; /* by distance */
	size_t tally_count;
};

/* Each returns 0, or -ENOMEM having reported it. */
int seeks_add(struct seeks *seeks, uint64_t sector, uint64_t sectors);
int seeks_finish(struct seeks *seeks);
/* @part is finished, and @sum is not yet. @part may lose its tallies, and keeps its results. */
int seeks_merge(struct seeks *sum, struct seeks *part);
/* Leaves it as it started. */
void seeks_free(struct seeks *seeks);

#endif
