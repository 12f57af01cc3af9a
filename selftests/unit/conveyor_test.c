// SPDX-License-Identifier: GPL-2.0
/* Records that cross to another thread arrive whole and in order, and errors come back. */
#include <errno.h>

#include "kselftest_harness.h"
#include "trace/conveyor.h"

struct arrivals {
	uint64_t count, wrong, fails_at;
};

static int arrive(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct arrivals *arrivals = context;
	uint64_t number = arrivals->count++;

	arrivals->wrong += record->time != number || record->bios[5] != ~number ||
			   cpu != number % TRACE_CPUS_MAX;
	return arrivals->count == arrivals->fails_at ? -ENOSPC : 0;
}

/* Returns what finishing does, with the number that were taken in *@count. */
static int convey(struct arrivals *arrivals, uint64_t *count)
{
	const struct record_sink sink = { .context = arrivals, .record = arrive };
	struct conveyor *conveyor = conveyor_start(&sink);
	struct record_sink source = conveyor_sink(conveyor);

	for (uint64_t number = 0; number < *count; number++) {
		const struct iotrace_record record = { .time = number, .bios[5] = ~number };

		if (source.record(source.context, number % TRACE_CPUS_MAX, &record))
			*count = number;
	}
	return conveyor_finish(conveyor);
}

TEST(every_record_arrives_in_order)
{
	static const uint64_t counts[] = { 0, 1, 2047, 2048, 2049, 16384, 16385, 1000000 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct arrivals arrivals = { 0 };
		uint64_t count = counts[i];

		EXPECT_EQ(0, convey(&arrivals, &count));
		EXPECT_EQ(counts[i], arrivals.count);
		EXPECT_EQ(0, arrivals.wrong);
	}
}

TEST(an_error_stops_the_source)
{
	struct arrivals arrivals = { .fails_at = 5000 };
	uint64_t count = 1000000;

	EXPECT_EQ(-ENOSPC, convey(&arrivals, &count));
	EXPECT_EQ(5000, arrivals.count);
	EXPECT_LT(count, 100000);
}

TEST(an_error_in_the_last_record_is_not_lost)
{
	struct arrivals arrivals = { .fails_at = 10 };
	uint64_t count = 10;

	EXPECT_EQ(-ENOSPC, convey(&arrivals, &count));
}

TEST_HARNESS_MAIN
