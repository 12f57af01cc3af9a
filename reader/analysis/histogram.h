/* SPDX-License-Identifier: GPL-2.0 */
/* A distribution: exact count, sum, least and greatest, and percentiles within 0.8%. */
#ifndef ANALYSIS_HISTOGRAM_H
#define ANALYSIS_HISTOGRAM_H

#include <stdint.h>

/* Each power of two is cut into this many buckets. */
#define HISTOGRAM_BITS 6
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_BITS) << HISTOGRAM_BITS)

/* Starts zeroed. */
struct histogram {
	uint64_t count, sum, min, max;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t count)
{
	unsigned int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	if (!histogram->count || value < histogram->min)
		histogram->min = value;
	if (value > histogram->max)
		histogram->max = value;
	histogram->count += count;
	histogram->sum += value * count;
	histogram->buckets[(shift << HISTOGRAM_BITS) + (value >> shift)] += count;
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram_add_many(histogram, value, 1);
}

void histogram_merge(struct histogram *sum, const struct histogram *part);
/* Both are 0 for an empty one. The percentile is by nearest rank, and in thousandths. */
uint64_t histogram_mean(const struct histogram *histogram);
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int thousandths);

#endif
