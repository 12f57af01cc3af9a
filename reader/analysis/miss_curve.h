/* SPDX-License-Identifier: GPL-2.0 */
/* The share of reads that would miss in an LRU cache of each size, starting empty. */
#ifndef ANALYSIS_MISS_CURVE_H
#define ANALYSIS_MISS_CURVE_H

#include "model/observer.h"
#include "util/map.h"

/* Exact up to this many pages, in 14 MiB. Beyond that, it follows a sample of the pages. */
#define MISS_CURVE_PAGES_MAX 250000
/* Sizes go 2, 3, 4, 6, 8, 12 pages and so on. */
#define MISS_CURVE_SIZES 96

struct miss_point {
	uint64_t pages;
	double miss_ratio;
};

/* Starts zeroed. */
struct miss_curve {
	uint64_t reads; /* pages */
	unsigned int shift; /* one page in 1 << shift is followed */

	double first_reads;
	/* Reads that miss at each size, and hit at the next. */
	double misses_up_to[MISS_CURVE_SIZES];
	struct map last_use; /* a page's key gives its place in .uses */
	uint64_t *uses; /* keys in order of use; 0 where the page was used again */
	uint32_t *tree; /* a Fenwick tree that counts the others */
	size_t use_count;
};

/* A write brings pages in, but is neither hit nor miss. Returns 0, or -ENOMEM, reported. */
int miss_curve_add(struct miss_curve *curve, const struct file_key *file, uint64_t page,
		   uint64_t pages, bool write);
/* Returns how many points there are, the last being a cache that holds every page. */
unsigned int miss_curve_points(const struct miss_curve *curve,
			       struct miss_point points[MISS_CURVE_SIZES]);
void miss_curve_free(struct miss_curve *curve);

#endif
