// SPDX-License-Identifier: GPL-2.0
#include "util/units.h"

#include "util/macros.h"

#include <errno.h>
#include <kselftest_harness.h>

static const struct {
	int (*parse)(const char *text, uint64_t *value);
	const char *text;
	uint64_t value;
} readings[] = {
	{ parse_count, "0", 0 },
	{ parse_count, "18446744073709551615", UINT64_MAX },
	{ parse_size, "4096", 4096 },
	{ parse_size, "64k", 64 << 10 },
	{ parse_size, "16MiB", 16 << 20 },
	{ parse_size, "1.5G", 3 << 29 },
	{ parse_size, "2 TB", 2ULL << 40 },
	{ parse_duration, "2", 2 * NSEC_PER_SEC },
	{ parse_duration, ".5", NSEC_PER_SEC / 2 },
	{ parse_duration, "0.000000001000000000000000000000009", 1 },
	{ parse_duration, "200ms", 200 * NSEC_PER_MSEC },
	{ parse_duration, "10m", 600 * NSEC_PER_SEC },
	{ parse_duration, "1.5h", 5400 * NSEC_PER_SEC },
};

TEST(quantities_are_read_exactly)
{
	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		uint64_t value;

		ASSERT_EQ(0, readings[i].parse(readings[i].text, &value));
		EXPECT_EQ(readings[i].value, value);
	}
}

TEST(nonsense_and_overflow_are_refused)
{
	static const char *const never[] = {
		"", ".", "-1", " 1", "K", "1x", "0x10", "1e3", "1KK", "18446744073709551616",
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(never); i++) {
		EXPECT_EQ(-EINVAL, parse_count(never[i], &value));
		EXPECT_EQ(-EINVAL, parse_size(never[i], &value));
		EXPECT_EQ(-EINVAL, parse_duration(never[i], &value));
	}
	EXPECT_EQ(-EINVAL, parse_count("1.5", &value));
	EXPECT_EQ(-EINVAL, parse_size("16777216T", &value));
	EXPECT_EQ(-EINVAL, parse_duration("300000d", &value));
	/* --split tells minutes from mebibytes by this. */
	EXPECT_EQ(-EINVAL, parse_duration("10M", &value));
}

static bool reads(const char *expected, struct quantity quantity)
{
	return !strcmp(expected, quantity.text);
}

TEST(quantities_are_written_for_people)
{
	EXPECT_TRUE(reads("1023 B", format_size(1023)));
	EXPECT_TRUE(reads("1.5 MiB", format_size(3 << 19)));
	EXPECT_TRUE(reads("16384.0 PiB", format_size(UINT64_MAX)));
	EXPECT_TRUE(reads("41.2 ms", format_duration(41200000)));
	EXPECT_TRUE(reads("3600.0 s", format_duration(3600 * NSEC_PER_SEC)));
	EXPECT_TRUE(reads("999", format_count(999)));
	EXPECT_TRUE(reads("18,446,744,073,709,551,615", format_count(UINT64_MAX)));
}

TEST_HARNESS_MAIN
