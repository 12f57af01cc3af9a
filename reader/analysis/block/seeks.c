// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/seeks.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"

#define BATCH_MAX (1 << 17)
#define DIGIT_BITS_MAX 12

/* Returns whichever of the two arrays ends up sorted. */
static uint64_t *radix_sort(uint64_t *values, uint64_t *spare, size_t count)
{
	unsigned int bits, digit_bits;
	uint64_t all = 1, mask;

	for (size_t i = 0; i < count; i++)
		all |= values[i];
	/* The digits are of one width, since a pass over a narrow last one would be the slowest. */
	bits = 64 - __builtin_clzll(all);
	digit_bits = DIV_ROUND_UP(bits, DIV_ROUND_UP(bits, DIGIT_BITS_MAX));
	mask = (1 << digit_bits) - 1;
	for (unsigned int shift = 0; shift < bits; shift += digit_bits) {
		uint32_t starts[(1 << DIGIT_BITS_MAX) + 1] = { 0 };
		uint64_t *sorted = spare;

		for (size_t i = 0; i < count; i++)
			starts[(values[i] >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[starts[values[i] >> shift & mask]++] = values[i];
		spare = values;
		values = sorted;
	}
	return values;
}

static void drop_rarest(struct seeks *seeks)
{
	for (uint64_t floor = 1; seeks->tally_count > SEEK_DISTANCES_MAX; floor *= 2) {
		size_t kept = 0;

		for (size_t i = 0; i < seeks->tally_count; i++)
			if (seeks->tallies[i].count > floor)
				seeks->tallies[kept++] = seeks->tallies[i];
		seeks->tally_count = kept;
		seeks->approximate = true;
	}
}

/* Merges in place, from the far end, and with no branch on the distances, which are random. */
static int add_tallies(struct seeks *seeks, const struct seek_tally *more, size_t count)
{
	size_t old = seeks->tally_count, end = old + count, to = end;
	struct seek_tally *tallies;

	if (!count)
		return 0;
	tallies = reallocarray(seeks->tallies, end, sizeof(*tallies));
	if (!tallies)
		return out_of_memory();
	seeks->tallies = tallies;
	while (old && count) {
		const struct seek_tally a = tallies[old - 1], b = more[count - 1];
		bool take_a = a.distance >= b.distance, take_b = b.distance >= a.distance;

		tallies[--to] = (struct seek_tally){ MAX(a.distance, b.distance),
						     take_a * a.count + take_b * b.count };
		old -= take_a;
		count -= take_b;
	}
	/* What is left of either list comes first, and equal distances have left a gap behind it. */
	memcpy(tallies + old, more, count * sizeof(*more));
	memmove(tallies + old + count, tallies + to, (end - to) * sizeof(*more));
	seeks->tally_count = old + count + end - to;
	drop_rarest(seeks);
	return 0;
}

static noinline int tally_batch(struct seeks *seeks)
{
	struct seek_tally *tallies = reallocarray(NULL, seeks->batch_count + 1, sizeof(*tallies));
	uint64_t *spare = reallocarray(NULL, seeks->batch_count + 1, sizeof(*spare)), *sorted;
	size_t n = 0;
	int error;

	if (!tallies || !spare) {
		error = out_of_memory();
		goto out;
	}
	sorted = radix_sort(seeks->batch, spare, seeks->batch_count);
	for (size_t i = 0; i < seeks->batch_count; i++) {
		if (!n || tallies[n - 1].distance != sorted[i])
			tallies[n++] = (struct seek_tally){ .distance = sorted[i] };
		tallies[n - 1].count++;
	}
	for (size_t i = 0; i < n; i++)
		histogram_add_many(&seeks->distances, tallies[i].distance, tallies[i].count);
	seeks->batch_count = 0;
	error = add_tallies(seeks, tallies, n);
out:
	free(spare);
	free(tallies);
	return error;
}

/* btt's measure: none if the two touch, else between their nearer ends, or back to the start. */
static uint64_t distance_to(const struct seeks *seeks, uint64_t start, uint64_t end)
{
	uint64_t length = seeks->last_end - seeks->last_start;
	uint64_t back = seeks->last_start - start, on = start - seeks->last_end;

	if (start - seeks->last_start <= length || end - seeks->last_start <= length)
		return 0;
	/* The wrong way round wraps to a huge number, which spares a branch on a random direction. */
	return MIN(back, on);
}

int seeks_add(struct seeks *seeks, uint64_t sector, uint64_t sectors)
{
	uint64_t distance = distance_to(seeks, sector, sector + sectors);

	seeks->last_start = sector;
	seeks->last_end = sector + sectors;
	seeks->adjacent += !distance;
	if (ARRAY_RESERVE(seeks->batch, seeks->batch_capacity, seeks->batch_count + 1))
		return -ENOMEM;
	seeks->batch[seeks->batch_count++] = distance;
	return seeks->batch_count < BATCH_MAX ? 0 : tally_batch(seeks);
}

int seeks_finish(struct seeks *seeks)
{
	int error = tally_batch(seeks);
	uint64_t seen = 0;

	for (size_t i = 0; i < seeks->tally_count; i++) {
		const struct seek_tally *tally = &seeks->tallies[i];

		if (2 * seen < seeks->distances.count)
			seeks->median = tally->distance;
		seen += tally->count;
		if (tally->count > seeks->mode_count) {
			seeks->mode = tally->distance;
			seeks->mode_count = tally->count;
		}
	}
	if (seeks->approximate)
		seeks->median = histogram_percentile(&seeks->distances, 500);
	return error;
}

int seeks_merge(struct seeks *sum, struct seeks *part)
{
	histogram_merge(&sum->distances, &part->distances);
	sum->adjacent += part->adjacent;
	sum->approximate |= part->approximate;
	if (sum->tallies)
		return add_tallies(sum, part->tallies, part->tally_count);
	sum->tallies = part->tallies;
	sum->tally_count = part->tally_count;
	part->tallies = NULL;
	part->tally_count = 0;
	return 0;
}

void seeks_free(struct seeks *seeks)
{
	free(seeks->batch);
	free(seeks->tallies);
	memset(seeks, 0, sizeof(*seeks));
}
