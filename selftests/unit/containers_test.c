// SPDX-License-Identifier: GPL-2.0
/* The map and the set of ranges, each against a plain array. */
#include "lib/generate.h"
#include "model/names/ranges.h"
#include "util/map.h"

#include <kselftest_harness.h>

#define KEYS 300
#define PAGES 200

/* Keys that differ only in their top bits, only in their bottom ones, and 0. */
static uint64_t key_of(uint64_t index)
{
	return index % 2 ? index << 52 : index;
}

TEST(map_agrees_with_an_array)
{
	static char values[2 * KEYS];
	size_t count = 0, cursor = 0, seen = 0;
	void *expected[KEYS] = { 0 };
	struct map map = { 0 };
	uint64_t seed = 1;

	for (int step = 0; step < 50000; step++) {
		uint64_t index = random_below(&seed, KEYS), probe = random_below(&seed, KEYS);
		/* Fills and drains by turns. */
		bool adds = random_below(&seed, 10) < (step / 2000 % 2 ? 1 : 9);

		count -= !!expected[index];
		if (adds) {
			expected[index] = &values[2 * index + step % 2];
			ASSERT_EQ(0, map_put(&map, key_of(index), expected[index]));
			count++;
		} else {
			ASSERT_EQ(expected[index], map_remove(&map, key_of(index)));
			expected[index] = NULL;
		}
		ASSERT_EQ(expected[probe], map_get(&map, key_of(probe)));
		ASSERT_EQ(count, map.count);
	}
	for (char *value; (value = map_next(&map, &cursor)); seen++) {
		ASSERT_EQ(expected[(value - values) / 2], value);
		expected[(value - values) / 2] = NULL;
	}
	EXPECT_EQ(count, seen);
	map_free(&map, NULL);
}

/* @owners has each page's op_id, or 0. */
static void compare(struct __test_metadata *_metadata, struct range_set *set,
		    const uint64_t owners[PAGES])
{
	struct span rest = { 0, UINT64_MAX };
	uint64_t found[PAGES] = { 0 };
	size_t count = 0;

	for (const struct range *range; (range = ranges_find(set, rest)); count++) {
		ASSERT_GE(range->span.first, rest.first);
		ASSERT_LT(range->span.first, range->span.end);
		ASSERT_LE(range->span.end, PAGES);
		for (uint64_t page = range->span.first; page < range->span.end; page++)
			found[page] = range->cause.op_id;
		rest.first = range->span.end;
	}
	ASSERT_EQ(0, memcmp(owners, found, sizeof(found)));
	ASSERT_EQ(count, set->count);
}

TEST(ranges_agree_with_an_array)
{
	uint64_t owners[PAGES] = { 0 }, seed = 2;
	struct range_set set = { 0 };

	for (int step = 0; step < 20000; step++) {
		uint64_t first = random_below(&seed, PAGES - 20), page = first;
		struct span span = { first, first + random_below(&seed, 21) };
		struct cause cause = { .op_id = random_below(&seed, 4) };
		const struct range *range = ranges_find(&set, span);

		while (page < span.end && !owners[page])
			page++;
		ASSERT_EQ(page, range ? span_common(range->span, span).first : span.end);
		ASSERT_TRUE(cause.op_id ? ranges_set(&set, span, &cause) :
					  ranges_erase(&set, span));
		for (page = span.first; page < span.end; page++)
			owners[page] = cause.op_id;
		/* Not each time: looking reshapes the tree. */
		if (step % 8 == 0)
			compare(_metadata, &set, owners);
	}
	ASSERT_TRUE(ranges_erase(&set, (struct span){ 0, UINT64_MAX }));
	EXPECT_EQ(0, set.count);
}

TEST(pages_set_in_order_share_a_range)
{
	struct range_set set = { 0 };

	for (uint64_t page = 0; page < PAGES; page++)
		ASSERT_TRUE(ranges_set(&set, (struct span){ page, page + 1 },
				       &(struct cause){ .op_id = 1 }));
	EXPECT_EQ(1, set.count);
	ranges_erase(&set, (struct span){ 0, PAGES });
}

TEST_HARNESS_MAIN
