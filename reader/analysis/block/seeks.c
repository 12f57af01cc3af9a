// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/seeks.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"

#define BATCH_MAX (1 << 17)
#define RADIX_BITS 11
#define RADIX (1 << RADIX_BITS)

/* Returns whichever of the two arrays ends up sorted. */
static uint64_t *radix_sort(uint64_t *values, uint64_t *spare, size_t count)
{
	uint64_t all = 0;

	for (size_t i = 0; i < count; i++)
		all |= values[i];
	for (unsigned int shift = 0; shift < 64 && all >> shift; shift += RADIX_BITS) {
		uint32_t starts[RADIX + 1] = { 0 };
		uint64_t *sorted = spare;

		for (size_t i = 0; i < count; i++)
			starts[(values[i] >> shift) % RADIX + 1]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[starts[(values[i] >> shift) % RADIX]++] = values[i];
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

static int add_tallies(struct seeks *seeks, const struct seek_tally *more, size_t count)
{
	struct seek_tally *merged = calloc(seeks->tally_count + count + 1, sizeof(*merged));
	const struct seek_tally *old = seeks->tallies;
	size_t i = 0, j = 0, n = 0;

	if (!merged)
		return out_of_memory();
	while (i < seeks->tally_count || j < count) {
		bool take_old = j == count ||
				(i < seeks->tally_count && old[i].distance <= more[j].distance);
		struct seek_tally next = take_old ? old[i++] : more[j++];

		if (n && merged[n - 1].distance == next.distance)
			merged[n - 1].count += next.count;
		else
			merged[n++] = next;
	}
	free(seeks->tallies);
	seeks->tallies = merged;
	seeks->tally_count = n;
	drop_rarest(seeks);
	return 0;
}

static int tally_batch(struct seeks *seeks)
{
	struct seek_tally *tallies = calloc(seeks->batch_count + 1, sizeof(*tallies));
	uint64_t *spare = calloc(seeks->batch_count + 1, sizeof(*spare)), *sorted;
	size_t n = 0;
	int error;

	if (!tallies || !spare) {
		error = out_of_memory();
		goto out;
	}
	sorted = radix_sort(seeks->batch, spare, seeks->batch_count);
	for (size_t i = 0; i < seeks->batch_count; i++) {
		if (!n || tallies[n - 1].distance != sorted[i])
			tallies[n++].distance = sorted[i];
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
	if ((start >= seeks->last_start && start <= seeks->last_end) ||
	    (end >= seeks->last_start && end <= seeks->last_end))
		return 0;
	return start > seeks->last_end ? start - seeks->last_end : seeks->last_start - start;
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

int seeks_merge(struct seeks *sum, const struct seeks *part)
{
	histogram_merge(&sum->distances, &part->distances);
	sum->adjacent += part->adjacent;
	sum->approximate |= part->approximate;
	return add_tallies(sum, part->tallies, part->tally_count);
}

void seeks_free(struct seeks *seeks)
{
	free(seeks->batch);
	free(seeks->tallies);
	memset(seeks, 0, sizeof(*seeks));
}
