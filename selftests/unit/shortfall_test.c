// SPDX-License-Identifier: GPL-2.0
/* Results that never arrive are counted, and each kind of loss gets its own advice. */
#include "analysis/findings/findings.h"
#include "lib/script.h"

#include <kselftest_harness.h>

#define TASK 10
#define FILE_SLOT 1

static struct summary *summary;

static void begin(void)
{
	static const struct selection everything;
	static struct observer observer;

	summary = summary_create(&everything, GROUP_PROCESS);
	observer = summary_observer(summary, false);
	script_begin(NULL, NULL, &observer);
	script_task(TASK, 1, "ann", 0);
	script_file(FILE_SLOT, "/a");
}

static void submit(uint64_t token, uint64_t offset)
{
	SCRIPT(.type = IOTRACE_READ, .kind = IOTRACE_VIA_IO_URING, .flags = IOTRACE_CALL_AWAITS,
	       .task = TASK,
	       .call = { .offset = offset, .size = 1, .token = token, .file = FILE_SLOT });
}

/* The next step of the finding @id, or NULL if there is none. */
static const char *end_with_advice(const char *id)
{
	struct findings findings = { 0 };
	const char *advice = NULL;

	SCRIPT(.type = IOTRACE_END);
	script_end();
	findings_collect(&findings, summary);
	for (size_t i = 0; i < findings.count; i++)
		if (!strcmp(findings.list[i].id, id))
			advice = findings.list[i].next_step;
	findings_free(&findings);
	summary_destroy(summary);
	return advice;
}

TEST(a_call_that_is_over_with_no_result_is_counted)
{
	begin();
	script_call(TASK, IOTRACE_READ, FILE_SLOT, 0, 1);
	submit(7, 0);
	submit(7, 100);
	EXPECT_NE(NULL, end_with_advice("missing_results"));
	EXPECT_EQ(2, script.totals.missing_results);
}

TEST(retries_and_calls_that_are_still_running_are_not)
{
	begin();
	submit(7, 0);
	submit(7, 0);
	script_call(TASK, IOTRACE_READ, FILE_SLOT, 0, 1);
	EXPECT_EQ(NULL, end_with_advice("missing_results"));
}

TEST(a_lost_result_counts_as_lost_only_and_its_cause_chooses_the_advice)
{
	static const char *const remedies[] = { "(-b)", "task_slots", "--attach ftrace" };

	for (unsigned int causes = 1; causes <= IOTRACE_LOST_CAUSES; causes++) {
		const char *advice;

		begin();
		submit(7, 0);
		SCRIPT(.type = IOTRACE_GAP);
		SCRIPT(.type = IOTRACE_LOST, .flags = causes,
		       .lost = { script.now_ns, { [IOTRACE_COUNT_RESULTS] = 1 } });
		submit(7, 100);
		advice = end_with_advice("lost_events");
		ASSERT_NE(NULL, advice);
		EXPECT_EQ(0, script.totals.missing_results);
		for (unsigned int bit = 0; bit < ARRAY_SIZE(remedies); bit++)
			EXPECT_EQ(causes >> bit & 1, !!strstr(advice, remedies[bit]));
	}
}

TEST_HARNESS_MAIN
