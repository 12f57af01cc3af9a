// SPDX-License-Identifier: GPL-2.0
/* The flight recorder's window, rules and ration, on scripted records. */
#include "run/flight/flight.h"

#include <semaphore.h>
#include <unistd.h>

#include <kselftest_harness.h>

#include "lib/generate.h"

#define MS NSEC_PER_MSEC
#define SECOND NSEC_PER_SEC
#define SAVES_MAX 32

static struct flight_options options;
static struct flight *flight;
static uint64_t now;
static sem_t disk; /* A save waits for it. */
static int save_error;

static struct {
	struct trigger trigger;
	uint64_t start_ns, end_ns, bytes, reads, longest_ns;
	bool has_names, has_stack;
} saves[SAVES_MAX];
static _Atomic unsigned int save_count;

static int note_call(void *context, const struct operation *call)
{
	typeof(*saves) *save = context;

	save->reads++;
	save->has_stack |= call->stack && !strcmp(call->stack->frames[0].function, "load");
	save->longest_ns = MAX(save->longest_ns, call->latency_ns);
	save->has_names = !strcmp(call->task->comm, "db") &&
			  !strcmp(call->file->path, "/data/x.db");
	return 0;
}

static int feed(void *model, unsigned int cpu, const struct iotrace_record *record)
{
	return model_record(model, cpu, record);
}

static int save(void *context, const struct saving *saving)
{
	typeof(*saves) *save = &saves[save_count % SAVES_MAX];
	const struct observer observer = { .context = save, .operation_end = note_call };
	const struct epoch *epoch = saving->excerpt.first;
	struct trace_info info = generated_info;
	struct model *model;

	sem_wait(&disk);
	sem_post(&disk);
	*save = (typeof(*save)){ saving->trigger, epoch->start_ns, saving->end_ns };
	for (unsigned int i = 0; i < saving->excerpt.count; i++, epoch = epoch->next)
		save->bytes += epoch->state.length + epoch->records.length;
	info.start_ns = save->start_ns;
	if (model_new(&model, &info, NULL, &observer, 1) ||
	    excerpt_replay(&saving->excerpt, &(struct record_sink){ model, NULL, feed }) ||
	    feed(model, 0, &(struct iotrace_record){ saving->end_ns, IOTRACE_END }) ||
	    model_finish(model))
		abort();
	model_free(model);
	save_count++;
	return save_error;
}

static int report_sleepers(void *context, uint64_t *time_ns)
{
	*time_ns = now;
	return 0;
}

static void add(struct iotrace_record record)
{
	const struct record_sink sink = flight_sink(flight);

	record.time = now;
	if (sink.record(sink.context, 0, &record))
		abort();
}

static void begin(const char *rule)
{
	static const struct flight_host host = { NULL, report_sleepers, save };

	now = generated_info.start_ns;
	sem_init(&disk, 0, 1);
	if ((rule && option_trigger(&options.rules, rule)) ||
	    flight_new(&flight, &options, &generated_info, &host, NULL))
		abort();
	add((struct iotrace_record){ .type = IOTRACE_TASK,
				     .flags = IOTRACE_TASK_NEW,
				     .task = 1,
				     .name = { .pid = 7, .tid = 7, .comm = "db" } });
	add((struct iotrace_record){ .type = IOTRACE_TEXT, .kind = 10, .text = "/data/x.db" });
	add((struct iotrace_record){ .type = IOTRACE_FILE, .file = { .ino = 2, .dev = 1 } });
}

static void pass(uint64_t ns)
{
	now += ns;
	if (flight_tick(flight, now))
		abort();
}

static void begin_read(void)
{
	add((struct iotrace_record){ .type = IOTRACE_READ,
				     .flags = IOTRACE_CALL_AWAITS,
				     .task = 1 });
}

static void read_for(uint64_t ns, int result)
{
	begin_read();
	pass(ns);
	add((struct iotrace_record){ .type = IOTRACE_RESULT, .task = 1, .call.result = result });
}

static void read_quickly(unsigned int count)
{
	while (count--)
		read_for(MS, 0);
}

static struct flight_counts end(void)
{
	struct flight_counts counts;

	if (flight_finish(flight, now))
		abort();
	counts = *flight_counts(flight);
	flight_free(flight);
	return counts;
}

TEST(one_slow_call_is_saved_with_the_time_around_it_and_old_names)
{
	options = (struct flight_options){ .last_ns = 4 * SECOND, .after_ns = SECOND };
	begin("latency=200ms,op=read,path=*.db");
	read_quickly(60000);
	EXPECT_EQ(0, save_count);
	read_for(300 * MS, 0);
	read_quickly(20000);
	EXPECT_EQ(1, end().triggers);
	ASSERT_EQ(1, save_count);
	EXPECT_STREQ("/data/x.db", saves[0].trigger.path);
	EXPECT_EQ(300 * MS, saves[0].longest_ns);
	EXPECT_TRUE(saves[0].has_names);
	EXPECT_GE(saves[0].trigger.time_ns - saves[0].start_ns, 4 * SECOND);
	EXPECT_LE(saves[0].trigger.time_ns - saves[0].start_ns, 5 * SECOND);
	EXPECT_GE(saves[0].end_ns - saves[0].trigger.time_ns, SECOND);
	EXPECT_EQ((saves[0].end_ns - saves[0].start_ns) / MS - 299, saves[0].reads);
}

TEST(a_saved_call_has_a_stack_that_was_named_before_the_window)
{
	options = (struct flight_options){ .last_ns = 4 * SECOND, .after_ns = SECOND };
	begin("latency=200ms");
	add((struct iotrace_record){ .type = IOTRACE_TEXT,
				     .kind = 12,
				     .text = "1\tload\t/db\t\n" });
	add((struct iotrace_record){ .type = IOTRACE_USER_STACK, .symbol.number = 9 });
	read_quickly(10000);
	begin_read();
	pass(300 * MS);
	add((struct iotrace_record){ .type = IOTRACE_CALL_STACK, .task = 1, .symbol.number = 9 });
	add((struct iotrace_record){ .type = IOTRACE_RESULT, .task = 1 });
	end();
	ASSERT_EQ(1, save_count);
	EXPECT_GT(saves[0].start_ns, generated_info.start_ns);
	EXPECT_TRUE(saves[0].has_stack);
}

TEST(a_call_that_hangs_fires_once_as_it_passes_the_threshold)
{
	options = (struct flight_options){ .last_ns = 4 * SECOND };
	begin("latency=200ms");
	begin_read();
	for (int i = 0; i < 1000; i++)
		pass(10 * MS);
	add((struct iotrace_record){ .type = IOTRACE_RESULT, .task = 1 });
	EXPECT_EQ(1, end().triggers);
	EXPECT_TRUE(saves[0].trigger.unfinished);
	EXPECT_EQ(200 * MS, saves[0].trigger.latency_ns);
	EXPECT_EQ(1, saves[0].reads);
}

TEST(a_storm_gets_few_runs_and_every_trigger_is_counted)
{
	struct flight_counts counts;
	uint64_t covered = 0;

	options = (struct flight_options){ .last_ns = SECOND, .after_ns = 100 * MS };
	begin("error");
	for (int i = 0; i < 3000; i++) {
		read_for(10 * MS, -EIO);
		read_for(0, -ENOENT);
		usleep(100);
	}
	counts = end();
	for (unsigned int i = 0; i < save_count; i++)
		covered += 1 + saves[i].trigger.more;
	EXPECT_EQ(3000, counts.triggers);
	EXPECT_LE(counts.saved, 10);
	EXPECT_GE(counts.saved, 1);
	EXPECT_EQ(3000, covered + counts.skipped);
}

TEST(a_stuck_disk_stalls_nothing_and_memory_stays_within_its_size)
{
	options = (struct flight_options){ .last_bytes = 64 << 10 };
	begin(NULL);
	sem_wait(&disk);
	flight_signal(flight, "first", now);
	read_quickly(500000);
	EXPECT_EQ(0, save_count);
	sem_post(&disk);
	flight_signal(flight, "second", now);
	EXPECT_EQ(2, end().saved);
	EXPECT_LE(saves[1].bytes, 64 << 10);
	EXPECT_GE(saves[1].bytes, 40 << 10);
	EXPECT_TRUE(saves[1].has_names);
}

TEST(a_run_that_cannot_be_written_is_counted)
{
	options = (struct flight_options){ .last_ns = SECOND };
	begin("error=ENOSPC");
	save_error = -ENOSPC;
	read_for(MS, -EIO);
	read_for(MS, -ENOSPC);
	read_quickly(10);
	EXPECT_EQ(1, end().failed);
	EXPECT_EQ(-ENOSPC, saves[0].trigger.error);
}

TEST(bad_rules_are_refused)
{
	static const char *const bad[] = { "",
					   "latency",
					   "latency=0",
					   "latency=soon",
					   "error=",
					   "error=EWHAT",
					   "op=READ",
					   "path=/a",
					   "error,",
					   "error,op=SING",
					   "error,path=",
					   "error,path=/a,op=READ",
					   "error,latency=1s" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		int error = option_trigger(&options.rules, bad[i]);

		EXPECT_EQ(-EINVAL, error) TH_LOG("%s", bad[i]);
	}
	ASSERT_EQ(0, option_trigger(&options.rules, "error=eio,op=READ,op=fsync,path=/a,b"));
	EXPECT_EQ(EIO, options.rules.list[0].error);
	EXPECT_EQ(1 << OP_READ | 1 << OP_FSYNC, options.rules.list[0].types);
	EXPECT_STREQ("/a,b", options.rules.list[0].glob);
}

TEST_HARNESS_MAIN
