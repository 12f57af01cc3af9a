// SPDX-License-Identifier: GPL-2.0
#include "analysis/histogram.h"

#include <math.h>

#include "util/macros.h"

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (!part->count)
		return;
	sum->min = sum->count ? MIN(sum->min, part->min) : part->min;
	sum->max = MAX(sum->max, part->max);
	sum->count += part->count;
	sum->sum += part->sum;
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
}

/* By way of seconds, as btt goes, so that half a nanosecond rounds the same way. */
uint64_t histogram_mean(const struct histogram *histogram)
{
	uint64_t whole = histogram->sum / NSEC_PER_SEC, rest = histogram->sum % NSEC_PER_SEC;
	double seconds = whole + (double)rest / NSEC_PER_SEC;

	if (!histogram->count)
		return 0;
	seconds /= histogram->count;
	return MIN(rintl((long double)seconds * NSEC_PER_SEC), histogram->max);
}

static uint64_t middle_of(unsigned int bucket)
{
	unsigned int shift = MAX(bucket >> HISTOGRAM_BITS, 1) - 1;

	return ((uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift) + (1ULL << shift) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int thousandths)
{
	uint64_t rank = DIV_ROUND_UP(histogram->count * thousandths, 1000), seen = 0;

	for (int i = 0; rank < histogram->count && i < HISTOGRAM_BUCKETS; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return MIN(MAX(middle_of(i), histogram->min), histogram->max);
	}
	return histogram->max;
}
