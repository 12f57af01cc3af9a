// SPDX-License-Identifier: GPL-2.0
/* A stream that is cut into runs, as the recorder cuts it, must read back as that very stream. */
#include <stdlib.h>
#include <string.h>

#include "lib/generate.h"
#include "run/directory.h"
#include "run/run.h"
#include "run/stored.h"
#include "trace/glossary.h"

#include <kselftest_harness.h>

#define PIECES 100
#define PIECE_RECORDS 60
#define RECORDS (PIECES * PIECE_RECORDS)
#define CPUS 3

struct stream {
	struct iotrace_record records[2 * RECORDS];
	unsigned int cpus[2 * RECORDS];
	size_t count;
	struct trace_info info;
};

static struct stream written, read_back;

static int keep_info(void *context, const struct trace_info *info)
{
	read_back.info = *info;
	read_back.count = 0;
	return 0;
}

static int keep_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct stream *stream = context;

	if (stream->count == ARRAY_SIZE(stream->records))
		return -E2BIG;
	stream->cpus[stream->count] = cpu;
	stream->records[stream->count++] = *record;
	return 0;
}

static int add_to_run(void *run, unsigned int cpu, const struct iotrace_record *record)
{
	return run_add(run, cpu, record);
}

/* Many records share a time, and so some real names have that of a split. */
static void make_stream(void)
{
	uint64_t seed = 1;

	while (written.count < RECORDS) {
		struct iotrace_record record =
			tangled_record(&seed, generated_info.start_ns + written.count / 4 * 1000);

		/* The recorder would unfold a STEPS near a split, and unfold_test sees to that. */
		if (record.type != IOTRACE_END && record.type != IOTRACE_OWN_FILE &&
		    record.type != IOTRACE_STEPS)
			keep_record(&written, random_below(&seed, CPUS), &record);
	}
}

static int write_piece(const struct run_setup *setup, struct glossary *glossary, size_t piece)
{
	static const struct capture_options no_capture;
	static const struct hook_states no_hooks;
	const struct manifest manifest = {
		.boot_id = "one",
		.previous_run_id = piece ? "earlier" : NULL,
		.capture = &no_capture,
		.output = &(struct output_options){ .no_logs = true },
		.hooks = &no_hooks,
	};
	size_t at = piece * PIECE_RECORDS, end = at + PIECE_RECORDS;
	struct trace_info info = generated_info;
	struct run run;
	int error;

	info.start_ns = written.records[at].time;
	info.wall_start_ns = NSEC_PER_SEC * (1000 - piece);
	error = run_open(&run, setup, &info, &manifest);
	error = error ?:
			glossary_replay(glossary, info.start_ns,
					&(struct record_sink){ &run, NULL, add_to_run });
	for (; !error && at < end; at++)
		error = glossary_note(glossary, written.cpus[at], &written.records[at]) ?:
				run_add(&run, written.cpus[at], &written.records[at]);
	error = error ?:
			run_finish(&run, written.records[MIN(end, RECORDS - 1)].time,
				   end < RECORDS ? "split" : "duration");
	run_close(&run);
	return error;
}

static int read_directory(char *directory, uint64_t from_ns, uint64_t to_ns)
{
	const struct stored_source stored = stored_source(&directory, 1);
	const struct source_options options = { .quiet = true,
						.from = { BOUND_SINCE_START, from_ns },
						.to = { BOUND_SINCE_START, to_ns } };

	return stored.source.read(&stored.source, &options,
				  &(struct record_sink){ &read_back, keep_info, keep_record });
}

TEST(a_hundred_pieces_read_as_the_whole_and_a_window_reads_few)
{
	char directory[] = "/tmp/pieces-XXXXXX", command[64];
	struct run_setup setup = { .parent_name = mkdtemp(directory) };
	const uint64_t piece_ns = PIECE_RECORDS / 4 * 1000;
	struct glossary glossary = { 0 };

	setup.parent = directory_open(directory);
	make_stream();
	for (size_t piece = 0; piece < PIECES; piece++)
		ASSERT_EQ(0, write_piece(&setup, &glossary, piece));
	glossary_free(&glossary);

	ASSERT_EQ(0, read_directory(directory, 0, UINT64_MAX));
	ASSERT_EQ(RECORDS + 1, read_back.count);
	EXPECT_EQ(0,
		  memcmp(written.records, read_back.records, RECORDS * sizeof(*written.records)));
	EXPECT_EQ(0, memcmp(written.cpus, read_back.cpus, RECORDS * sizeof(*written.cpus)));
	EXPECT_EQ(IOTRACE_END, read_back.records[RECORDS].type);

	ASSERT_EQ(0, read_directory(directory, 50 * piece_ns + 1, 51 * piece_ns - 1));
	EXPECT_EQ(generated_info.start_ns, read_back.info.start_ns);
	EXPECT_EQ(generated_info.start_ns + 49 * piece_ns, read_back.records[0].time);
	EXPECT_EQ(generated_info.start_ns + 52 * piece_ns,
		  read_back.records[read_back.count - 1].time);

	sprintf(command, "rm -r %s", directory);
	EXPECT_EQ(0, system(command));
}

TEST_HARNESS_MAIN
