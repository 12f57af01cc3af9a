// SPDX-License-Identifier: GPL-2.0
#include "analysis/coverage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

static void settle_older_half(struct coverage *coverage)
{
	struct stretch *stretches = coverage->stretches;
	size_t half = coverage->count / 2;

	for (size_t i = 0; i < half; i++)
		coverage->settled_ns += stretches[i].to - stretches[i].from;
	coverage->settled_until = stretches[half - 1].to;
	coverage->count -= half;
	memmove(stretches, stretches + half, coverage->count * sizeof(*stretches));
}

int coverage_add(struct coverage *coverage, uint64_t from, uint64_t to)
{
	struct stretch *stretches;
	size_t first, after;

	if (coverage->count == COVERAGE_STRETCHES_MAX)
		settle_older_half(coverage);
	from = MAX(from, coverage->settled_until);
	if (from >= to)
		return 0;
	if (ARRAY_RESERVE(coverage->stretches, coverage->capacity, coverage->count + 1))
		return -ENOMEM;
	stretches = coverage->stretches;

	/* The new stretch swallows those from @first up to @after. */
	after = coverage->count;
	while (after && stretches[after - 1].from > to)
		after--;
	for (first = after; first && stretches[first - 1].to >= from; first--) {
		from = MIN(from, stretches[first - 1].from);
		to = MAX(to, stretches[first - 1].to);
	}
	if (unlikely(after < coverage->count))
		memmove(stretches + first + 1, stretches + after,
			(coverage->count - after) * sizeof(*stretches));
	stretches[first] = (struct stretch){ from, to };
	coverage->count = coverage->count + 1 - (after - first);
	return 0;
}

uint64_t coverage_until(const struct coverage *coverage, uint64_t until)
{
	uint64_t total = coverage->settled_ns;

	for (size_t i = 0; i < coverage->count && coverage->stretches[i].from < until; i++)
		total += MIN(coverage->stretches[i].to, until) - coverage->stretches[i].from;
	return total;
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->stretches);
	*coverage = (struct coverage){ 0 };
}
