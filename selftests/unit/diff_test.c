// SPDX-License-Identifier: GPL-2.0
/* What diff calls a change, on work whose amounts and latencies are chosen. */
#include <stdlib.h>

#include "output/diff/diff.h"

#include "lib/generate.h"

#include <kselftest_harness.h>

struct work {
	unsigned int seconds, reads, fsyncs, fsync_us;
	unsigned int slow_fsyncs; /* of those, the ones that take 200 ms */
	const char *comm;
	unsigned int stats; /* Only a trace that has any has the meta layer. */
};

FIXTURE(diff)
{
	struct selection everything;
	struct diff diff;
	char *text;
};

FIXTURE_SETUP(diff)
{
}

FIXTURE_TEARDOWN(diff)
{
	diff_free(&self->diff);
	for (int side = 0; side < SIDES; side++)
		summary_destroy(self->diff.summaries[side]);
	free(self->text);
}

/* Each side has its own pid, inode and jitter. */
static struct summary *run(const struct selection *selection, enum side side, struct work work)
{
	const struct trace_info info = { .layers = IOTRACE_LAYER_VFS |
						   (work.stats ? IOTRACE_LAYER_META : 0),
					 .page_size = 4096 };
	const struct model_totals totals = { .end_ns = work.seconds * NSEC_PER_SEC,
					     .stopped_cleanly = true };
	const struct file file = { .key.ino = 10 + side, .path = "/db" };
	struct summary *summary = summary_create(selection, GROUP_PROCESS);
	struct observer observer = summary_observer(summary, false);
	struct task task = { .pid = 100 + side, .cgroup = "" };
	int error = observer.begin(summary, &info);
	uint64_t seed = 1 + side;

	snprintf(task.process_comm, sizeof(task.process_comm), "%s", work.comm ?: "db");
	for (unsigned int i = 0; !error && i < work.reads + work.fsyncs; i++) {
		uint64_t us = i < work.slow_fsyncs ? 200000 : i < work.fsyncs ? work.fsync_us : 10;
		const struct operation call = {
			.type = i < work.fsyncs ? OP_FSYNC : OP_READ,
			.task = &task,
			.file = &file,
			.start_ns = 1,
			.has_result = true,
			.result = i < work.fsyncs ? 0 : 4096,
			.has_latency = true,
			.latency_ns = us * (800 + random_below(&seed, 400)),
		};

		error = observer.operation_end(summary, &call);
	}
	for (unsigned int i = 0; !error && i < work.stats; i++) {
		const struct operation call = { .type = OP_STAT,
						.via = IOTRACE_VIA_newfstatat,
						.task = &task,
						.has_latency = true,
						.latency_ns = 10 * NSEC_PER_MSEC };

		error = observer.operation_end(summary, &call);
	}
	if (error || observer.end(summary, &totals))
		abort();
	return summary;
}

/* Whether the text begins with @expected. */
static bool says(FIXTURE_DATA(diff) * self, struct work before, struct work after,
		 const char *expected)
{
	size_t length;
	FILE *out = open_memstream(&self->text, &length);

	self->diff.summaries[BEFORE] = run(&self->everything, BEFORE, before);
	self->diff.summaries[AFTER] = run(&self->everything, AFTER, after);
	if (diff_build(&self->diff) || diff_print_text(&self->diff, 10, out) || fclose(out))
		abort();
	if (!strncmp(self->text, expected, strlen(expected)))
		return true;
	fputs(self->text, stderr);
	return false;
}

static const struct work usual = { 10, 5000, 400, 2000 };

TEST_F(diff, jitter_is_no_change)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 11, 5300, 380, 2600 }, "No change:"));
	EXPECT_EQ(1, self->diff.group_count);
	EXPECT_EQ(NULL, strstr(self->text, "But time in calls"));
}

TEST_F(diff, time_that_doubles_alone_is_no_change_but_is_told)
{
	EXPECT_TRUE(says(self, (struct work){ 10, 0, 10, 150000 },
			 (struct work){ 10, 0, 10, 300000 }, "No change:"));
	EXPECT_NE(NULL, strstr(self->text, "But time in calls went from 1."));
}

TEST_F(diff, the_same_work_in_less_time_is_no_change)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 4, 5000, 400, 2000 }, "No change:"));
}

TEST_F(diff, steady_work_watched_for_longer_is_no_change)
{
	EXPECT_TRUE(
		says(self, usual, (struct work){ 30, 15000, 1200, 2000 }, "No change in rates"));
}

TEST_F(diff, a_rate_can_fall_while_its_total_stays)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 30, 15000, 400, 2000 },
			 "Fsyncs fell from 40.0 to 13.3 a second"));
}

TEST_F(diff, the_change_that_moved_most_time_comes_first)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 10, 5, 100, 2000 },
			 "Fsyncs fell from 400 to 100,"));
	EXPECT_STREQ("reads", self->diff.changes[1].what);
}

TEST_F(diff, a_median_that_doubles)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 10, 5000, 400, 4000 },
			 "The median fsync rose from 2.0 ms to 4.0 ms"));
}

TEST_F(diff, a_tail_that_grows)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 10, 5000, 400, 2000, 10 },
			 "The 99th-percentile fsync rose"));
}

TEST_F(diff, work_that_moves_to_another_program)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 10, 5000, 400, 2000, 0, "other" },
			 "The totals are alike, but for "));
	EXPECT_EQ(2, self->diff.group_count);
}

TEST_F(diff, a_layer_that_only_one_has_is_no_change)
{
	EXPECT_TRUE(says(self, usual, (struct work){ 10, 5000, 400, 2000, .stats = 900 },
			 "No change:"));
	EXPECT_NE(NULL, strstr(self->text, "only what both have is compared"));
}

TEST_F(diff, with_that_layer_in_both_it_is_one)
{
	EXPECT_TRUE(says(self, (struct work){ 10, 5000, 400, 2000, .stats = 1 },
			 (struct work){ 10, 5000, 400, 2000, .stats = 900 },
			 "Stats rose from 1 to 900"));
}

TEST_HARNESS_MAIN
