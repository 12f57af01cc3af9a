// SPDX-License-Identifier: GPL-2.0
/* The join on records that make no sense, and at its memory limit. */
#include "model/model.h"

#include <kselftest_harness.h>

#include "lib/generate.h"
#include "lib/ledger.h"

#define DIRTY_PAGES 100
#define INODE 12

static struct trace_info random_info(uint64_t *seed)
{
	struct trace_info info = generated_info;

	if (random_below(seed, 2)) {
		info.options = random_next(seed) & IOTRACE_OPTIONS_ALL;
		info.layers = 1 + random_below(seed, IOTRACE_LAYERS_ALL);
		info.process_filter = random_below(seed, 2);
		info.device_filter = random_below(seed, 2);
	}
	info.join_limit = random_below(seed, 2) * JOIN_LIMIT_MIN;
	return info;
}

TEST(keeps_its_promises_on_random_records)
{
	uint64_t operations = 0, requests = 0, runs = 0, waits = 0;

	for (uint64_t round = 0; round < 100; round++) {
		uint64_t seed = round, time = 1;
		struct trace_info info = random_info(&seed);
		struct ledger ledger = { 0 };
		struct observer observer = ledger_observer(&ledger);
		struct model *model;

		ASSERT_EQ(0, model_new(&model, &info, NULL, &observer, 1));
		for (int i = 0; i < 4000; i++) {
			struct iotrace_record record = i % 64 ? tangled_record(&seed, time) :
								noise_record(&seed, time);

			ASSERT_EQ(0, model_record(model, random_below(&seed, 2), &record));
			time += random_below(&seed, 3);
		}
		ASSERT_EQ(0, model_finish(model));
		model_free(model);
		ASSERT_STREQ("", ledger.broken ?: "");
		operations += ledger.operations;
		requests += ledger.requests;
		runs += ledger.runs;
		waits += ledger.waits;
		ledger_free(&ledger);
	}
	/* Or the records would be too senseless to reach the join. */
	EXPECT_GT(operations, 1000);
	EXPECT_GT(requests, 1000);
	EXPECT_GT(runs, 1000);
	EXPECT_GT(waits, 10);
}

struct origins {
	unsigned int writer, unknown, wrong;
	uint64_t forgotten;
};

static int count_origin(void *context, const struct request *request)
{
	const struct request_part *part = request->parts;
	struct origins *origins = context;

	if (request->part_count != 1 || part->class != CLASS_WRITEBACK ||
	    (part->origin && part->origin->pid != GENERATED_PID))
		origins->wrong++;
	else if (part->origin)
		origins->writer++;
	else
		origins->unknown++;
	return 0;
}

static int add_page(struct model *model, uint8_t type, uint32_t task, uint64_t page)
{
	const struct iotrace_record record = {
		.time = 1,
		.type = type,
		.task = task,
		.extent = { page * 4096, 4096, INODE, GENERATED_DISK },
	};

	return model_record(model, 0, &record);
}

static int write_back(struct model *model, uint32_t task, uint64_t page)
{
	static const uint8_t steps[] = { IOTRACE_QUEUE, IOTRACE_ISSUE, IOTRACE_COMPLETE };
	int error = add_page(model, IOTRACE_EXTENT, 0, page);

	for (int i = 0; !error && i < sizeof(steps); i++) {
		const struct iotrace_record record = {
			.time = 1,
			.type = steps[i],
			.kind = IOTRACE_OP_WRITE,
			.task = task,
			.block = { .id = i ? 2 : 1,
				   .link = i ? 1 : 0,
				   .sector = page * 8,
				   .bytes = 4096,
				   .disk = GENERATED_DISK },
		};

		error = model_record(model, 0, &record);
	}
	return error;
}

/* One task dirties pages that are too far apart to share a range, and another writes them back. */
static struct origins trace_writeback(struct __test_metadata *_metadata, uint64_t limit)
{
	struct origins origins = { 0 };
	struct observer observer = { .context = &origins, .request_end = count_origin };
	struct trace_info info = generated_info;
	struct model *model;

	info.join_limit = limit;
	ASSERT_EQ(0, model_new(&model, &info, NULL, &observer, 1));
	for (uint32_t slot = 1; slot <= 2; slot++) {
		struct iotrace_record task = { .time = 1, .type = IOTRACE_TASK, .task = slot };

		task.name.pid = GENERATED_PID + slot - 1;
		ASSERT_EQ(0, model_record(model, 0, &task));
	}
	for (int i = 0; i < DIRTY_PAGES; i++)
		ASSERT_EQ(0, add_page(model, IOTRACE_DIRTY, 1, 2 * i));
	for (int i = 0; i < DIRTY_PAGES; i++)
		ASSERT_EQ(0, write_back(model, 2, 2 * i));
	ASSERT_EQ(0, model_finish(model));
	origins.forgotten = model_totals(model)->forgotten;
	model_free(model);
	return origins;
}

TEST(within_the_limit_every_origin_is_known)
{
	struct origins origins = trace_writeback(_metadata, DIRTY_PAGES);

	EXPECT_EQ(DIRTY_PAGES, origins.writer);
	EXPECT_EQ(0, origins.unknown + origins.wrong);
	EXPECT_EQ(0, origins.forgotten);
}

TEST(past_the_limit_origins_are_unknown_and_counted)
{
	struct origins origins = trace_writeback(_metadata, JOIN_LIMIT_MIN);

	EXPECT_EQ(JOIN_LIMIT_MIN, origins.writer);
	EXPECT_EQ(DIRTY_PAGES - JOIN_LIMIT_MIN, origins.unknown);
	EXPECT_EQ(DIRTY_PAGES - JOIN_LIMIT_MIN, origins.forgotten);
	EXPECT_EQ(0, origins.wrong);
}

TEST_HARNESS_MAIN
