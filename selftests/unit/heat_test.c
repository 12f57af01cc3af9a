// SPDX-License-Identifier: GPL-2.0
/* The page's calls, on a trace that passes every one of its limits. */
#include <stdlib.h>

#include "output/report/report.h"

#include "lib/generate.h"

#include <kselftest_harness.h>

#define CALLS 60000
#define SPIKE_NS (5 * NSEC_PER_SEC)

/* Each has its own process and long, hostile path, and time for every reason. The last is slow. */
static uint64_t add_call(const struct observer observers[2], uint64_t number, uint64_t *seed)
{
	char path[400];
	const struct task task = { .pid = number, .process_comm = "<\xff>", .cgroup = "" };
	const struct file file = { .key.ino = number, .ino = number, .path = path };
	struct operation call = { .id = number,
				  .type = OP_READ,
				  .task = &task,
				  .file = &file,
				  .start_ns = number * number,
				  .has_latency = true };
	uint64_t scale = 1ULL << random_below(seed, 24);

	memset(path, '<', sizeof(path) - 1);
	path[sizeof(path) - 1] = '\0';
	for (int reason = 0; reason < REASONS; reason++) {
		call.reason_ns[reason] = number == CALLS ? SPIKE_NS :
							   scale + random_below(seed, scale);
		call.latency_ns += call.reason_ns[reason];
	}
	for (int i = 0; i < 2; i++)
		if (observers[i].operation_end(observers[i].context, &call))
			abort();
	return call.latency_ns;
}

TEST(totals_and_the_slowest_call_survive_the_limits)
{
	const struct trace_info info = { .layers = IOTRACE_LAYER_VFS, .page_size = 4096 };
	const struct selection everything = { 0 };
	struct summary *summary = summary_create(&everything, GROUP_PROCESS);
	struct heat heat = { 0 };
	const struct observer observers[] = { summary_observer(summary, false),
					      heat_observer(&heat) };
	struct buffer text = { 0 };
	struct json_writer json = { .out = &text, .flat_depth = 1 };
	uint64_t seed = 1, all_ns = 0, calls = 0, ns = 0;
	size_t page_bytes = 0;

	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, observers[i].begin(observers[i].context, &info));
	for (uint64_t number = 1; number <= CALLS; number++)
		all_ns += add_call(observers, number, &seed);
	ASSERT_EQ(0, observers[1].end(&heat, &(struct model_totals){ 0 }));

	EXPECT_LT(heat.count, HEAT_CELLS_MAX);
	EXPECT_GE(heat.last_bin - heat.first_bin, HEAT_BINS / 2);
	for (size_t i = 0; i < heat.count; i++) {
		const struct heat_cell *cell = heat.cells[i];

		ASSERT_LT(cell->bin - heat.first_bin, HEAT_BINS);
		ASSERT_EQ(cell->bin, cell->slowest.start_ns / heat.bin_ns);
		ASSERT_LT(cell->slowest.latency_ns, 1ULL << (cell->bucket + HEAT_FIRST_BITS));
		calls += cell->calls;
		ns += cell->ns;
	}
	EXPECT_EQ(CALLS, calls);
	EXPECT_EQ(all_ns, ns);
	EXPECT_EQ(REASONS * SPIKE_NS, heat.cells[0]->slowest.latency_ns);
	EXPECT_NE(HEAT_OTHERS, heat.cells[0]->process);

	/* The page spells each '<' in six bytes, and needs half a megabyte for the rest. */
	ASSERT_EQ(0, report_put_calls(&json, summary, &heat));
	for (size_t i = 0; i < text.length; i++)
		page_bytes += text.data[i] == '<' ? 6 : 1;
	TH_LOG("%zu cells in %zu bytes", heat.count, page_bytes);
	EXPECT_LT(page_bytes, 4500000);
	buffer_free(&text);
	heat_free(&heat);
	summary_destroy(summary);
}

TEST_HARNESS_MAIN
