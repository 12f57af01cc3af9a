// SPDX-License-Identifier: GPL-2.0
/* The join's check on itself, against faults planted in its records. */
#include "analysis/findings/findings.h"

#include <kselftest_harness.h>

#include "lib/script.h"

#define WRITER 10
#define OTHER 11
#define MIB (1 << 20)

static struct summary *summary;

static void begin(const struct selection *selection)
{
	static struct observer observer;

	summary = summary_create(selection, GROUP_PROCESS);
	observer = summary_observer(summary, false);
	script_begin(NULL, selection, &observer);
	script_task(WRITER, 1, "writer", 0);
	script_task(OTHER, 1, "other", 0);
	script_file(1, "/a");
}

/* Returns whether the report warns of a shortfall. */
static bool end(void)
{
	struct findings findings = { 0 };
	bool found = false;

	script_end();
	findings_collect(&findings, summary);
	for (size_t i = 0; i < findings.count; i++)
		found |= !strcmp(findings.list[i].id, "join_shortfall");
	findings_free(&findings);
	summary_destroy(summary);
	return found;
}

static void queue(uint64_t sector)
{
	script_step(WRITER, IOTRACE_QUEUE,
		    (struct script_io){ .id = 77,
					.op = IOTRACE_OP_WRITE,
					.sector = sector,
					.bytes = MIB });
}

TEST(every_byte_is_listed_or_filtered)
{
	begin(&(struct selection){ .pids = { WRITER }, .pid_count = 1 });
	script_transfer(WRITER, IOTRACE_OP_WRITE, 0, 0, 3 * MIB);
	script_transfer(OTHER, IOTRACE_OP_WRITE, 0, 8192, MIB);
	EXPECT_FALSE(end());
	EXPECT_EQ(4 * MIB, script.totals.balance.request_bytes);
	EXPECT_EQ(3 * MIB, script.totals.balance.listed_bytes);
	EXPECT_EQ(MIB, script.totals.balance.filtered_bytes);
}

TEST(a_bio_that_reaches_no_request_is_a_finding)
{
	begin(&(struct selection){ 0 });
	queue(0);
	queue(4096);
	EXPECT_TRUE(end());
	EXPECT_EQ(MIB, balance_shortfall(&script.totals.balance));
}

TEST(a_loss_explains_it)
{
	begin(&(struct selection){ 0 });
	queue(0);
	SCRIPT(.type = IOTRACE_GAP);
	SCRIPT(.type = IOTRACE_LOST, .lost = { script.now_ns, { [IOTRACE_COUNT_BLOCK] = 3 } });
	queue(4096);
	EXPECT_FALSE(end());
}

TEST(a_call_on_a_file_with_no_name_is_a_finding)
{
	begin(&(struct selection){ 0 });
	script_call(WRITER, IOTRACE_WRITE, 2, 0, MIB);
	EXPECT_TRUE(end());
	EXPECT_EQ(1, script.totals.balance.nameless_calls);
}

TEST_HARNESS_MAIN
