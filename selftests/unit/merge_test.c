// SPDX-License-Identifier: GPL-2.0
#include "trace/merge.h"

#include <errno.h>
#include <kselftest_harness.h>

#include "lib/generate.h"

#define CPUS 5
#define ROOMY (64U << 20)

/* A record's .task numbers it among its CPU's, so that one lost or repeated shows. */
struct bench {
	struct merge *merge;
	uint32_t sent[CPUS], received[CPUS];
	uint64_t total, time, reached, first_times[8];
};

static bool offer(struct bench *bench, unsigned int cpu, uint64_t time)
{
	size_t count;
	struct iotrace_record *room = merge_room(bench->merge, cpu, &count);

	if (!room)
		return false;
	*room = (struct iotrace_record){ .time = time, .task = bench->sent[cpu]++ };
	merge_filled(bench->merge, cpu, 1);
	return true;
}

static int take(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct bench *bench = context;

	if (record->time < bench->time || record->task != bench->received[cpu]++)
		return -EINVAL;
	if (bench->total < ARRAY_SIZE(bench->first_times))
		bench->first_times[bench->total] = record->time;
	bench->time = record->time;
	bench->total++;
	return 0;
}

static int consume(struct bench *bench, uint64_t watermark, size_t most)
{
	const struct record_sink sink = { bench, NULL, take };

	merge_publish(bench->merge, watermark);
	return merge_consume(bench->merge, &sink, 0, most, &bench->reached);
}

TEST(every_record_comes_once_and_in_order)
{
	struct bench bench = { merge_new(CPUS, ROOMY) };
	uint64_t seed = 1, time = 0;

	for (int round = 0; round < 40; round++) {
		/* The last CPU stays idle. Each time is one record's, so they can be counted. */
		for (int i = random_below(&seed, 3000); i >= 0; i--)
			ASSERT_TRUE(offer(&bench, random_below(&seed, CPUS - 1), ++time));
		ASSERT_EQ(0, consume(&bench, time - random_below(&seed, 2), SIZE_MAX));
		ASSERT_EQ(bench.reached, bench.total);
		ASSERT_EQ(bench.reached, bench.time);
	}
	ASSERT_EQ(0, consume(&bench, time, SIZE_MAX));
	EXPECT_EQ(time, bench.total);
	merge_free(bench.merge);
}

TEST(records_wait_for_the_watermark)
{
	struct bench bench = { merge_new(CPUS, ROOMY) };

	offer(&bench, 0, 10);
	offer(&bench, 0, 30);
	ASSERT_EQ(0, consume(&bench, 15, SIZE_MAX));
	EXPECT_EQ(1, bench.total);
	EXPECT_EQ(15, bench.reached);
	offer(&bench, 1, 20);
	ASSERT_EQ(0, consume(&bench, 40, 1));
	EXPECT_EQ(20, bench.time);
	EXPECT_LT(bench.reached, 30);
	ASSERT_EQ(0, consume(&bench, 40, SIZE_MAX));
	EXPECT_EQ(3, bench.total);
	EXPECT_EQ(40, bench.reached);
	merge_free(bench.merge);
}

TEST(a_clock_that_steps_back_loses_nothing)
{
	struct bench bench = { merge_new(CPUS, ROOMY) };

	offer(&bench, 0, 20);
	offer(&bench, 0, 19);
	ASSERT_EQ(0, consume(&bench, 25, SIZE_MAX));
	offer(&bench, 1, 5);
	ASSERT_EQ(0, consume(&bench, 30, SIZE_MAX));
	EXPECT_EQ(3, bench.total);
	EXPECT_EQ(21, bench.time);
	merge_free(bench.merge);
}

TEST(two_cpus_never_share_a_time)
{
	const uint64_t expected[] = { 10, 10, 11, 11, 12, 12, 20 };
	struct bench bench = { merge_new(CPUS, ROOMY) };

	for (unsigned int cpu = 0; cpu < 3; cpu++) {
		offer(&bench, cpu, 10);
		offer(&bench, cpu, 10);
	}
	offer(&bench, 0, 20);
	ASSERT_EQ(0, consume(&bench, 20, SIZE_MAX));
	ASSERT_EQ(ARRAY_SIZE(expected), bench.total);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_EQ(expected[i], bench.first_times[i]);
	merge_free(bench.merge);
}

/* CPU 0 has the odd times and takes all the room, so CPU 1, with the even ones, lags behind. */
TEST(a_full_backlog_delays_records_and_keeps_their_order)
{
	struct bench bench = { merge_new(2, 512 << 10) };
	const uint64_t each = 30000;
	int refusals = 0;

	for (int round = 0; round < 100 && bench.total < 2 * each; round++) {
		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			while (bench.sent[cpu] < each &&
			       offer(&bench, cpu, 2 * bench.sent[cpu] + cpu + 1))
				;
			if (bench.sent[cpu] < each) {
				merge_behind(bench.merge, cpu);
				refusals++;
			}
		}
		/* The limit, and two chunks of 64 KiB for each CPU. */
		ASSERT_LE((bench.sent[0] + bench.sent[1] - bench.total) * 64, 768 << 10);
		ASSERT_EQ(0, consume(&bench, 2 * each, SIZE_MAX));
		ASSERT_EQ(bench.time, bench.total);
	}
	EXPECT_EQ(2 * each, bench.total);
	EXPECT_GT(refusals, 0);
	merge_free(bench.merge);
}

TEST(one_cpu_leaves_room_for_the_others)
{
	struct bench bench = { merge_new(2, ROOMY) };

	for (unsigned int cpu = 0; cpu < 2; cpu++)
		while (offer(&bench, cpu, 1))
			;
	EXPECT_GT(bench.sent[0] * 64, ROOMY / 8 * 6);
	EXPECT_GT(bench.sent[1] * 64, ROOMY / 20);
	EXPECT_LE((bench.sent[0] + bench.sent[1]) * 64, ROOMY);
	merge_free(bench.merge);
}

TEST_HARNESS_MAIN
