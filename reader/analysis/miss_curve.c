// SPDX-License-Identifier: GPL-2.0
/*
 * A read hits in an LRU cache if fewer other pages than it holds were used since that page's last
 * use. Pages are sampled by their hash, as in SHARDS, so a followed page is seen at every use.
 */
#include "analysis/miss_curve.h"

#include <stdlib.h>

#include "analysis/identity.h"
#include "util/message.h"

#define USES_MAX (1 << 19)
/* No call moves more, so a longer run is corrupt, and must not take forever. */
#define RUN_PAGES_MAX (1 << 20)
/* A cache of fewer followed pages than this gives a coarse figure, and no useful one. */
#define SMALLEST_CACHE 64

static uint64_t size_at(unsigned int index)
{
	return (2ULL + index % 2) << index / 2;
}

/* The largest of the sizes that is at most @pages, which is 2 or more. */
static unsigned int index_of(uint64_t pages)
{
	unsigned int power = 62 - __builtin_clzll(pages);

	return MIN(2 * power + (pages >> power & 1), MISS_CURVE_SIZES - 1);
}

static void tree_add(struct miss_curve *curve, size_t place, int change)
{
	for (size_t i = place + 1; i <= USES_MAX; i += i & -i)
		curve->tree[i - 1] += change;
}

static uint32_t count_up_to(const struct miss_curve *curve, size_t place)
{
	uint32_t count = 0;

	for (size_t i = place + 1; i; i -= i & -i)
		count += curve->tree[i - 1];
	return count;
}

static bool is_followed(const struct miss_curve *curve, uint64_t key)
{
	return key <= UINT64_MAX >> curve->shift;
}

static int record_use(struct miss_curve *curve, uint64_t key)
{
	curve->uses[curve->use_count] = key;
	tree_add(curve, curve->use_count, 1);
	return map_put(&curve->last_use, key, &curve->uses[curve->use_count++]);
}

/* Closes up the uses, leaving out pages that are no longer followed. */
static int compact(struct miss_curve *curve)
{
	size_t count = curve->use_count;
	int error = 0;

	memset(curve->tree, 0, USES_MAX * sizeof(*curve->tree));
	curve->use_count = 0;
	for (size_t i = 0; !error && i < count; i++) {
		uint64_t key = curve->uses[i];

		if (key && is_followed(curve, key))
			error = record_use(curve, key);
		else if (key)
			map_remove(&curve->last_use, key);
	}
	return error;
}

static int use_page(struct miss_curve *curve, uint64_t key, bool write)
{
	uint64_t *last = map_get(&curve->last_use, key), between;
	double weight = write ? 0 : 1ULL << curve->shift;
	int error;

	if (last) {
		between = curve->last_use.count - count_up_to(curve, last - curve->uses);
		if (between << curve->shift >= size_at(0))
			curve->misses_up_to[index_of(between << curve->shift)] += weight;
		tree_add(curve, last - curve->uses, -1);
		*last = 0;
	} else {
		curve->first_reads += weight;
	}
	error = record_use(curve, key);
	if (!error && curve->last_use.count >= MISS_CURVE_PAGES_MAX) {
		curve->shift++;
		return compact(curve);
	}
	return error ?: curve->use_count == USES_MAX ? compact(curve) : 0;
}

int miss_curve_add(struct miss_curve *curve, const struct file_key *file, uint64_t page,
		   uint64_t pages, bool write)
{
	uint64_t file_key = key_of_file(file);
	int error = 0;

	curve->uses = curve->uses ?: calloc(USES_MAX, sizeof(*curve->uses));
	curve->tree = curve->tree ?: calloc(USES_MAX, sizeof(*curve->tree));
	if (!curve->uses || !curve->tree)
		return out_of_memory();
	pages = MIN(pages, RUN_PAGES_MAX);
	curve->reads += write ? 0 : pages;
	for (uint64_t i = 0; !error && i < pages; i++) {
		uint64_t key = key_with(file_key, page + i) | 1;

		if (is_followed(curve, key))
			error = use_page(curve, key, write);
	}
	return error;
}

unsigned int miss_curve_points(const struct miss_curve *curve,
			       struct miss_point points[MISS_CURVE_SIZES])
{
	unsigned int first = index_of((uint64_t)SMALLEST_CACHE << curve->shift);
	uint64_t pages = MAX((uint64_t)curve->last_use.count << curve->shift, size_at(first));
	unsigned int last = MIN(index_of(pages - 1) + 1, MISS_CURVE_SIZES - 1);
	double misses = curve->first_reads;

	if (!curve->reads)
		return 0;
	/*
	 * Dividing by all reads, not the sampled ones, keeps a few hot pages from skewing the
	 * curve by being in the sample or not: they hit at any size.
	 */
	for (unsigned int i = MISS_CURVE_SIZES; i-- > first;) {
		misses += curve->misses_up_to[i];
		if (i <= last)
			points[i - first] = (struct miss_point){ size_at(i),
								 MIN(misses / curve->reads, 1) };
	}
	return last - first + 1;
}

void miss_curve_free(struct miss_curve *curve)
{
	map_free(&curve->last_use, NULL);
	free(curve->uses);
	free(curve->tree);
}
