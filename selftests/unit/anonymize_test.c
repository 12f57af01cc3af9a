// SPDX-License-Identifier: GPL-2.0
/* The corners of anonymizing that a recording seldom reaches. */
#include "trace/anonymize/anonymize.h"

#include <kselftest_harness.h>

#define SEEN_MAX 256

struct bench {
	struct anonymizer *anonymizer;
	struct record_sink sink;
	struct iotrace_record seen[SEEN_MAX];
	unsigned int cpus[SEEN_MAX], count;
};

FIXTURE(names)
{
	struct bench bench;
};

static int keep(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct bench *bench = context;

	if (bench->count == SEEN_MAX)
		return -1;
	bench->cpus[bench->count] = cpu;
	bench->seen[bench->count++] = *record;
	return 0;
}

FIXTURE_SETUP(names)
{
	struct bench *bench = &self->bench;
	struct pseudonym_key key;

	ASSERT_EQ(0, pseudonym_key_load(&key, NULL));
	bench->anonymizer = anonymizer_create(&key, &(struct record_sink){ bench, NULL, keep });
	bench->sink = anonymizer_sink(bench->anonymizer);
}

FIXTURE_TEARDOWN(names)
{
	struct bench *bench = &self->bench;

	anonymizer_destroy(bench->anonymizer);
}

static void feed(struct bench *bench, unsigned int cpu, struct iotrace_record record)
{
	if (bench->sink.record(bench->sink.context, cpu, &record))
		abort();
}

static void feed_text(struct bench *bench, unsigned int cpu, const char *text)
{
	while (*text) {
		struct iotrace_record record = { .type = IOTRACE_TEXT,
						 .kind = strnlen(text, IOTRACE_TEXT_SIZE) };

		memset(record.text, 'Z', IOTRACE_TEXT_SIZE);
		memcpy(record.text, text, record.kind);
		text += record.kind;
		feed(bench, cpu, record);
	}
}

/* Ends @cpu's text with a file, and gives the path that came out. */
static const char *take_path(struct bench *bench, unsigned int cpu, char *path)
{
	char *end = path;

	bench->count = 0;
	feed(bench, cpu, (struct iotrace_record){ .type = IOTRACE_FILE });
	for (unsigned int i = 0; i < bench->count; i++)
		if (bench->seen[i].type == IOTRACE_TEXT && bench->cpus[i] == cpu)
			end = mempcpy(end, bench->seen[i].text, bench->seen[i].kind);
	*end = '\0';
	return path;
}

TEST_F(names, paths_of_two_cpus_keep_their_shape_and_shared_components)
{
	struct bench *bench = &self->bench;
	char first[IOTRACE_TEXT_MAX], second[IOTRACE_TEXT_MAX];

	feed_text(bench, 0, "/HOME/ALI");
	feed_text(bench, 3, "/HOME/BOB/ALICE");
	feed_text(bench, 0, "CE");
	ASSERT_EQ(0, bench->count);
	ASSERT_EQ(2 * 13, strlen(take_path(bench, 0, first)));
	ASSERT_EQ(3 * 13, strlen(take_path(bench, 3, second)));
	EXPECT_EQ(0, strncmp(first, second, 14));
	EXPECT_STREQ(first + 13, second + 26);
	EXPECT_NE(0, strncmp(first + 13, second + 13, 13));
	EXPECT_EQ(NULL, memchr(bench->seen, 'Z', bench->count * sizeof(*bench->seen)));
	feed_text(bench, 0, "/");
	EXPECT_STREQ("/", take_path(bench, 0, first));
	EXPECT_STREQ("", take_path(bench, 0, first));
}

TEST_F(names, the_deepest_path_still_fits_and_keeps_its_last_component)
{
	struct bench *bench = &self->bench;
	char deep[IOTRACE_TEXT_MAX], name[IOTRACE_TEXT_MAX];

	for (int i = 0; i < 2046; i++)
		feed_text(bench, 0, "/D");
	feed_text(bench, 0, "/F");
	ASSERT_GT(strlen(take_path(bench, 0, deep)), 4000);
	feed_text(bench, 0, "/F");
	EXPECT_STREQ(take_path(bench, 0, name), strrchr(deep, '/'));
}

TEST_F(names, only_a_kernel_thread_keeps_the_journal_prefix_and_no_tail_survives)
{
	struct bench *bench = &self->bench;
	struct iotrace_record task = { .type = IOTRACE_TASK,
				       .name = { .comm = "jbd2/SDA1-8",
						 .parent_comm = "SH\0OLD_NAME" } };

	feed(bench, 0, task);
	task.flags = IOTRACE_TASK_KTHREAD;
	feed(bench, 0, task);
	feed(bench, 0,
	     (struct iotrace_record){ .type = IOTRACE_DEVICE,
				      .device.name = "A\0VOLUME_NAME_TAIL" });
	ASSERT_EQ(3, bench->count);
	EXPECT_EQ(NULL, strchr(bench->seen[0].name.comm, '/'));
	EXPECT_EQ(0, strncmp(bench->seen[1].name.comm, "jbd2/", 5));
	EXPECT_EQ(15, strnlen(bench->seen[1].name.comm, IOTRACE_COMM_SIZE));
	for (int letter = 'A'; letter <= 'Z'; letter++)
		EXPECT_EQ(NULL, memchr(bench->seen, letter, 3 * sizeof(*bench->seen)));
}

TEST_HARNESS_MAIN
