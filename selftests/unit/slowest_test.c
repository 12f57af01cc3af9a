// SPDX-License-Identifier: GPL-2.0
/* The slowest operations' time, against marking each nanosecond of it. */
#include <stdlib.h>

#include "analysis/coverage.h"
#include "analysis/slowest.h"
#include "util/macros.h"

#include <kselftest_harness.h>

#define SPAN_NS 3000

static const struct device disk = { .dev = DEV_MAKE(8, 0), .disk = DEV_MAKE(8, 0), .name = "sda" };
static const struct task task = { .pid = 7, .tid = 7, .comm = "worker" };
static const struct file file = { .path = "/data/shop.db" };

static struct operation operation_of(uint64_t id, uint64_t start_ns, uint64_t latency_ns)
{
	return (struct operation){ .id = id,
				   .type = OP_FSYNC,
				   .task = &task,
				   .file = &file,
				   .start_ns = start_ns,
				   .has_latency = true,
				   .latency_ns = latency_ns };
}

static int wait_for(const struct observer *observer, const struct operation *operation,
		    const uint64_t times[3], bool incomplete)
{
	struct request_part part = { .queued_ns = times[0], .op_id = operation->id, .file = &file };
	struct request request = { .disk = &disk,
				   .device = &disk,
				   .issued_ns = times[1],
				   .completed_ns = times[2],
				   .incomplete = incomplete,
				   .part_count = 1,
				   .parts = &part };

	return observer->wait(observer->context, operation, &request, WAIT_CAUSED);
}

static int finish(const struct observer *observer, const struct operation *operation)
{
	return observer->operation_end(observer->context, operation) ?:
		       observer->end(observer->context, &(struct model_totals){ 0 });
}

TEST(overlapping_requests_count_once)
{
	enum {
		UNEXPLAINED,
		QUEUED,
		ON_DEVICE
	};

	for (unsigned int seed = 1; seed <= 300; seed++) {
		struct slowest *slowest = slowest_create(&(struct slowest_query){ .limit = 1 });
		struct operation operation = operation_of(1, 500, 2000);
		struct observer observer = slowest_observer(slowest);
		unsigned char state[SPAN_NS] = { 0 };
		unsigned int count = seed % 40;
		uint64_t spent[3] = { 0 };

		srandom(seed);
		for (unsigned int i = 0; i < count; i++) {
			uint64_t times[3] = { 1 + random() % 2700 };

			times[1] = times[0] + random() % 100;
			times[2] = times[1] + random() % 100;
			for (uint64_t t = times[0]; t < times[2]; t++)
				state[t] = MAX(state[t], t < times[1] ? QUEUED : ON_DEVICE);
			ASSERT_EQ(0, wait_for(&observer, &operation, times, false));
		}
		ASSERT_EQ(0, finish(&observer, &operation));
		for (uint64_t t = 500; t < 2500; t++)
			spent[state[t]]++;
		ASSERT_EQ(spent[QUEUED], slowest->operations[0]->queued_ns);
		ASSERT_EQ(spent[ON_DEVICE], slowest->operations[0]->device_ns);
		ASSERT_EQ(spent[UNEXPLAINED], slowest->operations[0]->unexplained_ns);
		ASSERT_EQ(count, slowest->operations[0]->request_total);
		ASSERT_EQ(MIN(count, SLOW_REQUESTS_MAX), slowest->operations[0]->request_count);
		slowest_destroy(slowest);
	}
}

TEST(a_request_still_in_flight_explains_time_but_one_whose_end_was_lost_does_not)
{
	for (int lost = 0; lost <= 1; lost++) {
		struct slowest *slowest = slowest_create(&(struct slowest_query){ .limit = 1 });
		struct operation operation = operation_of(1, 100, 1000);
		struct observer observer = slowest_observer(slowest);

		operation.has_latency = false;
		operation.unfinished = true;
		ASSERT_EQ(0, wait_for(&observer, &operation, (uint64_t[]){ 200, 300, 0 }, lost));
		ASSERT_EQ(0, finish(&observer, &operation));
		ASSERT_EQ(1, slowest->count);
		EXPECT_EQ(lost ? 0 : 100, slowest->operations[0]->queued_ns);
		EXPECT_EQ(lost ? 0 : 800, slowest->operations[0]->device_ns);
		slowest_destroy(slowest);
	}
}

TEST(the_slowest_that_match_come_in_order)
{
	const struct slowest_query query = { .limit = 25, .types = 1 << OP_FSYNC };
	struct slowest *slowest = slowest_create(&query);
	struct observer observer = slowest_observer(slowest);

	/* 389 is prime to 1,000, so each latency comes once. Only multiples of 4 match. */
	for (uint64_t id = 1; id <= 1000; id++) {
		struct operation operation = operation_of(id, 1, id * 389 % 1000);

		if (operation.latency_ns % 4 == 1)
			operation.type = OP_READ;
		else if (operation.latency_ns % 4 == 2)
			operation.type = OP_WRITE;
		else if (operation.latency_ns % 4 == 3)
			operation.has_latency = false;
		ASSERT_EQ(0, observer.operation_end(observer.context, &operation));
	}
	ASSERT_EQ(0, observer.end(observer.context, &(struct model_totals){ 0 }));
	EXPECT_EQ(500, slowest->matched);
	EXPECT_EQ(250, slowest->untimed);
	ASSERT_EQ(25, slowest->count);
	for (size_t i = 0; i < 25; i++)
		EXPECT_EQ(996 - 4 * i, slowest->operations[i]->call.latency_ns);
	slowest_destroy(slowest);
}

TEST(coverage_stays_exact_and_small_over_a_million_intervals)
{
	struct coverage coverage = { 0 };

	for (uint64_t i = 0; i < 1000000; i++)
		ASSERT_EQ(0, coverage_add(&coverage, 10 * i, 10 * i + 3));
	EXPECT_EQ(3000000, coverage_until(&coverage, UINT64_MAX));
	EXPECT_LE(coverage.capacity, COVERAGE_STRETCHES_MAX);
	ASSERT_EQ(0, coverage_add(&coverage, 0, 10000000));
	EXPECT_LE(coverage_until(&coverage, UINT64_MAX), 10000000);
	coverage_free(&coverage);
}

TEST_HARNESS_MAIN
