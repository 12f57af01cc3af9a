// SPDX-License-Identifier: GPL-2.0
/* How much of a program's time another must cost it to be named. */
#include <stdlib.h>

#include "analysis/findings/findings.h"

#include <kselftest_harness.h>

#define CALLS 100

/* Each of the victim's calls takes 100 ms in a queue, and waits these parts of it behind others. */
static bool names_backup(uint64_t backup_ms, uint64_t sibling_ms)
{
	static const struct selection everything;
	const struct model_totals totals = { .stopped_cleanly = true };
	const struct task victim = { .pid = 10, .process_comm = "db", .cgroup = "/db" };
	const struct task sibling = { .pid = 11, .process_comm = "db", .cgroup = "/db" };
	const struct task backup = { .pid = 20, .process_comm = "dd", .cgroup = "/backup" };
	const struct culprit by[] = { { &backup, backup_ms * NSEC_PER_MSEC },
				      { &sibling, sibling_ms * NSEC_PER_MSEC } };
	struct summary *summary = summary_create(&everything, GROUP_PROCESS);
	const struct observer observer = summary_observer(summary, false);
	int error = observer.begin(summary, &(struct trace_info){ .layers = IOTRACE_LAYERS_ALL });
	struct findings findings = { 0 };
	bool named = false;

	for (uint64_t i = 1, ns = 100 * NSEC_PER_MSEC; !error && i <= CALLS; i++) {
		const struct operation call = { .type = OP_READ,
						.task = &victim,
						.start_ns = i * ns,
						.has_latency = true,
						.latency_ns = ns,
						.reason_ns[REASON_QUEUE] = ns };
		const struct stall stall = { &call,	      &victim,
					     call.start_ns,   ns,
					     REASON_QUEUE,    "",
					     .by = by,	      .by_count = ARRAY_SIZE(by),
					     .selected = true };

		error = observer.stall(summary, &stall) ?: observer.operation_end(summary, &call);
	}
	if (error || observer.end(summary, &totals) || findings_collect(&findings, summary))
		abort();
	for (size_t i = 0; i < findings.count; i++)
		named |= !strcmp(findings.list[i].id, "neighbour") &&
			 findings.list[i].cause.pid == backup.pid;
	findings_free(&findings);
	summary_destroy(summary);
	return named;
}

TEST(a_neighbour_must_cost_a_quarter_of_the_time_in_calls)
{
	EXPECT_TRUE(names_backup(26, 0));
	EXPECT_FALSE(names_backup(24, 0));
}

TEST(processes_that_queue_behind_each_other_do_not_hide_it)
{
	EXPECT_TRUE(names_backup(20, 40));
	EXPECT_FALSE(names_backup(14, 40));
}

TEST(nor_do_they_make_much_of_a_small_one)
{
	EXPECT_FALSE(names_backup(5, 90));
}

TEST_HARNESS_MAIN
