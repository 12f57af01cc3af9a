// SPDX-License-Identifier: GPL-2.0
/* Requests whose steps are folded must come to the same as those requests with a record for each. */
#include <stdlib.h>
#include <string.h>

#include "lib/generate.h"
#include "run/directory.h"
#include "run/recorder.h"
#include "run/stored.h"
#include "trace/unfold.h"

#include <kselftest_harness.h>

#define CPUS 4
#define REQUESTS 4000 /* on each */
#define STEPS_MAX (1 + IOTRACE_FOLDED_STEPS)
#define RECORDS_MAX (CPUS * REQUESTS * STEPS_MAX + 1000)

struct stream {
	struct entry {
		struct iotrace_record record;
		uint64_t cpu, number;
	} entries[RECORDS_MAX];
	size_t count;
};

static struct stream plain, folded, result;

static int keep(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct stream *stream = context;

	if (stream->count == RECORDS_MAX)
		return -E2BIG;
	stream->entries[stream->count] = (struct entry){ *record, cpu, stream->count };
	stream->count++;
	return 0;
}

/* The steps of one write, each as the module would record it. Some have no plug or scheduler. */
static unsigned int write_steps(struct iotrace_record *steps, uint64_t *seed, unsigned int cpu)
{
	uint64_t bio = 100 + cpu, request = 200 + cpu;
	const struct iotrace_record queue = {
		.type = IOTRACE_QUEUE,
		.kind = IOTRACE_OP_WRITE,
		.flags = IOTRACE_BLOCK_SYNC,
		.task = 1 + cpu,
		.block = { bio, random_below(seed, 1 << 20) * 8, 0, GENERATED_DISK,
			   4096 << random_below(seed, 3), GENERATED_DISK + 1 },
	};
	const struct iotrace_record plug = {
		.type = IOTRACE_PLUG,
		.task = queue.task,
		.block = { .disk = GENERATED_DISK, .dev = GENERATED_DISK },
	};
	struct iotrace_record *step = steps, of_request = queue;

	of_request.block.id = request;
	of_request.block.link = bio;
	*step++ = queue;
	*step = queue;
	step++->type = IOTRACE_GET_REQUEST;
	if (random_below(seed, 4)) {
		*step++ = plug;
		*step = plug;
		step->block.bytes = 1;
		step++->type = IOTRACE_UNPLUG;
	}
	if (random_below(seed, 2)) {
		*step = of_request;
		step++->type = IOTRACE_INSERT;
	}
	*step = of_request;
	step++->type = IOTRACE_ISSUE;
	*step = of_request;
	step->task = 0;
	step++->type = IOTRACE_COMPLETE;
	return step - steps;
}

static struct iotrace_record fold(const struct iotrace_record *steps, unsigned int count)
{
	struct iotrace_record record = steps[0];

	record.type = IOTRACE_STEPS;
	for (unsigned int i = 1, place = 0; i < count; i++) {
		while (folded_type(place) != steps[i].type)
			place++;
		record.steps.after[place] = steps[i].time - steps[i - 1].time + 1;
		if (place >= IOTRACE_FOLDED_INSERT)
			record.steps.request = steps[i].block.id;
	}
	return record;
}

static int by_time(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	if (a->record.time != b->record.time)
		return a->record.time < b->record.time ? -1 : 1;
	return a->number < b->number ? -1 : 1;
}

/* As the merge does. */
static void merge_cpus(struct stream *stream)
{
	qsort(stream->entries, stream->count, sizeof(struct entry), by_time);
	for (struct entry *at = stream->entries + 1; at < stream->entries + stream->count; at++)
		if (at->record.time <= at[-1].record.time)
			at->record.time = at[-1].record.time + (at->cpu != at[-1].cpu);
}

/* Times are multiples of @tick, plus the CPU's number unless @ties. */
static void make_streams(unsigned int tick, unsigned int most_ticks, bool ties)
{
	uint64_t seed = 1;

	for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
		uint64_t time = 1000 * tick + (ties ? 0 : cpu);
		const struct iotrace_record task = { 10 + cpu, IOTRACE_TASK,
						     0,	       IOTRACE_TASK_NEW,
						     1 + cpu,  .name = { 1 + cpu, 1 + cpu } };

		keep(&plain, cpu, &task);
		keep(&folded, cpu, &task);
		for (int request = 0; request < REQUESTS; request++) {
			struct iotrace_record steps[STEPS_MAX], first;
			unsigned int count = write_steps(steps, &seed, cpu);
			unsigned int held = 1 + random_below(&seed, 2 * STEPS_MAX);

			for (unsigned int i = 0; i < count; i++) {
				steps[i].time = time += tick * random_below(&seed, most_ticks);
				keep(&plain, cpu, &steps[i]);
			}
			held = MIN(held, count);
			first = fold(steps, held);
			keep(&folded, cpu, &first);
			for (unsigned int i = held; i < count; i++)
				keep(&folded, cpu, &steps[i]);
		}
	}
	merge_cpus(&plain);
	merge_cpus(&folded);
}

static int unfold(const struct stream *stream)
{
	const struct record_sink sink = { &result, NULL, keep };
	struct unfolder unfolder = { 0 };
	int error = 0;

	result.count = 0;
	for (const struct entry *at = stream->entries; at < stream->entries + stream->count; at++)
		error = error ?: unfolder_pass(&unfolder, at->cpu, &at->record, &sink);
	error = error ?: unfolder_flush(&unfolder, UINT64_MAX, NO_CPU, &sink);
	unfolder_free(&unfolder);
	return error;
}

static size_t count_differences(const struct stream *a, const struct stream *b)
{
	size_t count = MAX(a->count, b->count) - MIN(a->count, b->count);

	for (size_t i = 0; i < MIN(a->count, b->count); i++)
		count += !!memcmp(&a->entries[i], &b->entries[i], offsetof(struct entry, number));
	return count;
}

TEST(every_step_comes_back_in_its_place)
{
	make_streams(10, 6000, false);
	ASSERT_LT(folded.count, plain.count / 2);
	ASSERT_EQ(0, unfold(&folded));
	EXPECT_EQ(0, count_differences(&plain, &result));
}

TEST(no_two_cpus_share_a_time_and_each_keeps_its_order)
{
	size_t next[CPUS] = { 0 };

	make_streams(50, 4, true);
	ASSERT_EQ(0, unfold(&folded));
	ASSERT_EQ(plain.count, result.count);
	for (const struct entry *at = result.entries; at < result.entries + result.count; at++) {
		struct iotrace_record expected;

		while (plain.entries[next[at->cpu]].cpu != at->cpu)
			next[at->cpu]++;
		expected = plain.entries[next[at->cpu]++].record;
		ASSERT_GT(25, llabs((int64_t)(expected.time - at->record.time)));
		expected.time = at->record.time;
		ASSERT_EQ(0, memcmp(&expected, &at->record, sizeof(expected)));
		if (at > result.entries)
			ASSERT_LE(at[-1].record.time + (at->cpu != at[-1].cpu), at->record.time);
	}
}

TEST(a_clock_that_steps_back_keeps_the_order)
{
	struct iotrace_record steps = { 1000, IOTRACE_STEPS, IOTRACE_OP_READ };

	steps.steps.after[IOTRACE_FOLDED_ISSUE] = 101;
	steps.steps.after[IOTRACE_FOLDED_COMPLETE] = 101;
	keep(&folded, 0, &steps);
	keep(&folded, 0, &(struct iotrace_record){ 1190, IOTRACE_RESULT });
	ASSERT_EQ(0, unfold(&folded));
	ASSERT_EQ(4, result.count);
	EXPECT_EQ(1100, result.entries[1].record.time);
	EXPECT_EQ(IOTRACE_COMPLETE, result.entries[2].record.type);
	EXPECT_EQ(1190, result.entries[2].record.time);
}

struct outcome {
	struct model_totals totals;
	struct disk_audit audit;
	uint64_t told; /* a hash of what the observer was told */
};

static int hash_request(void *context, const struct request *request)
{
	struct outcome *outcome = context;

	outcome->told = outcome->told * 31 + request->id + request->sector + request->issued_ns +
			request->completed_ns + request->parts->queued_ns +
			request->parts->origin->pid;
	return 0;
}

static int feed(struct model *model, const struct stream *stream, size_t from, size_t to)
{
	int error = 0;

	for (size_t i = from; !error && i < to; i++)
		error = model_record(model, stream->entries[i].cpu, &stream->entries[i].record);
	return error;
}

static int join(const struct stream *stream, bool observed, struct outcome *outcome)
{
	const struct observer observer = { outcome, .request_issue = hash_request,
					   .request_end = hash_request };
	const struct disk_audit *audit;
	struct model *model;
	size_t cursor = 0;
	int error;

	memset(outcome, 0, sizeof(*outcome));
	if (model_new(&model, &generated_info, NULL, &observer, observed))
		return -1;
	error = feed(model, stream, 0, stream->count) ?:
			model_record(model, 0, &(struct iotrace_record){ 1ULL << 40, IOTRACE_END });
	error = error ?: model_finish(model);
	memcpy(&outcome->totals, model_totals(model), sizeof(outcome->totals));
	while ((audit = model_next_audit(model, &cursor)))
		if (audit->requests)
			memcpy(&outcome->audit, audit, sizeof(*audit));
	outcome->audit.disk = NULL;
	model_free(model);
	return error;
}

/* With no observer, the join takes a whole request at once. */
TEST(the_join_finds_the_same)
{
	struct outcome expected, found;

	make_streams(10, 6000, false);
	for (int observed = 0; observed < 2; observed++) {
		ASSERT_EQ(0, join(&plain, observed, &expected));
		ASSERT_EQ(0, join(&folded, observed, &found));
		EXPECT_EQ(CPUS * REQUESTS, found.audit.requests);
		EXPECT_EQ(observed, !!found.told);
		EXPECT_EQ(0, memcmp(&expected, &found, sizeof(found)));
	}
}

/* As when the flight recorder begins a run. */
TEST(a_trace_that_begins_among_folded_steps_strands_no_bio)
{
	static struct outcome unused;
	const struct observer observer = { &unused, .request_end = hash_request };

	make_streams(10, 6000, false);
	for (size_t cut = 100; cut < 140; cut++) {
		struct model *before, *after;

		ASSERT_EQ(0, model_new(&before, &generated_info, NULL, &observer, 1));
		ASSERT_EQ(0, model_new(&after, &generated_info, NULL, NULL, 0));
		result.count = 0;
		ASSERT_EQ(0, feed(before, &folded, 0, cut));
		ASSERT_EQ(0, model_carry(before, folded.entries[cut].record.time,
					 &(struct record_sink){ &result, NULL, keep }));
		ASSERT_EQ(0, feed(after, &folded, 0, CPUS));
		ASSERT_EQ(0, feed(after, &result, 0, result.count));
		ASSERT_EQ(0, feed(after, &folded, cut, cut + 100));
		EXPECT_EQ(0, model_totals(after)->balance.stranded_bytes);
		model_free(before);
		model_free(after);
	}
}

static int ignore_info(void *context, const struct trace_info *info)
{
	return 0;
}

static int keep_all_but_end(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	return record->type == IOTRACE_END ? 0 : keep(context, cpu, record);
}

/* Reading refuses a run that begins before the one before it has ended. */
TEST(a_split_puts_each_step_in_the_run_of_its_time)
{
	static char *const command[] = { "true", NULL };
	const struct output_options options = { true, .split_bytes = 32 << 10, .command = command };
	char directory[] = "/tmp/unfold-XXXXXX", *path = mkdtemp(directory), removal[64];
	const struct stored_source stored = stored_source(&path, 1);
	struct capture capture = { .info = generated_info };
	static struct recorder recorder;
	struct record_sink sink = recorder_sink(&recorder);

	make_streams(10, 6000, false);
	host_date_run(&capture.info, generated_info.start_ns);
	ASSERT_EQ(0, recorder_init(&recorder, &capture, &options, directory_open(path), path));
	/* That would ask the module. */
	recorder.setup.on_file = NULL;
	ASSERT_EQ(0, recorder_start(&recorder));
	for (const struct entry *at = folded.entries; at < folded.entries + folded.count; at++)
		ASSERT_EQ(0, sink.record(sink.context, at->cpu, &at->record));
	ASSERT_EQ(0, recorder_finish(&recorder, 0, "duration"));
	EXPECT_LT(10, recorder.run_count);
	EXPECT_EQ(plain.count - CPUS, recorder.totals.events[IOTRACE_COUNT_BLOCK]);
	recorder_free(&recorder);

	folded.count = 0;
	sink = (struct record_sink){ &folded, ignore_info, keep_all_but_end };
	ASSERT_EQ(0, stored.source.read(&stored.source, &(struct source_options){ true }, &sink));
	EXPECT_LT(folded.count, plain.count / 2);
	ASSERT_EQ(0, unfold(&folded));
	EXPECT_EQ(0, count_differences(&plain, &result));

	sprintf(removal, "rm -r %s", directory);
	EXPECT_EQ(0, system(removal));
}

TEST_HARNESS_MAIN
