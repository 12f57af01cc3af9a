/* SPDX-License-Identifier: GPL-2.0 */
/* How much time a set of intervals covers, overlaps counted once, in bounded memory. */
#ifndef ANALYSIS_COVERAGE_H
#define ANALYSIS_COVERAGE_H

#include <stddef.h>
#include <stdint.h>

/*
 * Past this many separate stretches the older half is summed and forgotten. An interval that then
 * reaches back among them counts only from their end, so the total is never too high.
 */
#define COVERAGE_STRETCHES_MAX 4096

struct stretch {
	uint64_t from, to;
};

/* Starts zeroed. */
struct coverage {
	struct stretch *stretches; /* disjoint and in order */
	size_t count, capacity;
	uint64_t settled_ns, settled_until;
};

/* Quickest in order of @to. Returns 0, or -ENOMEM having reported it. */
int coverage_add(struct coverage *coverage, uint64_t from, uint64_t to);
uint64_t coverage_until(const struct coverage *coverage, uint64_t until);
void coverage_free(struct coverage *coverage);

#endif
