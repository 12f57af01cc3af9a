// SPDX-License-Identifier: GPL-2.0
/* Which row each grouping gives a call. */
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/usage.h"
#include "output/usage_columns.h"
#include "util/buffer.h"

#include <kselftest_harness.h>

#define MIB (1 << 20)

FIXTURE(usage)
{
	struct usage_set set;
	struct buffer text;
};

FIXTURE_SETUP(usage)
{
	for (unsigned int i = 0; groupings[i].name; i++)
		self->set.wanted |= 1 << i;
}

FIXTURE_TEARDOWN(usage)
{
	usage_free(&self->set);
	buffer_free(&self->text);
}

static struct task thread_of(uint32_t pid, const char *process, uint32_t tid, const char *comm)
{
	struct task task = { .pid = pid, .tid = tid, .cgroup = "" };

	snprintf(task.process_comm, sizeof(task.process_comm), "%s", process);
	snprintf(task.comm, sizeof(task.comm), "%s", comm);
	return task;
}

static void write_to(struct usage_set *set, struct task task, uint64_t ino, const char *path,
		     int64_t mebibytes)
{
	const struct file file = { .key.ino = ino, .mode = S_IFREG, .path = path };
	const struct operation call = { .type = OP_WRITE,
					.task = &task,
					.file = &file,
					.has_result = true,
					.result = mebibytes * MIB };

	if (usage_add_call(set, &call))
		abort();
}

/* The first @limit as "name=MiB", largest first, and how many there are. */
static const char *rows_by(FIXTURE_DATA(usage) * self, const char *key, size_t limit)
{
	unsigned int grouping;
	struct usage **rows;
	size_t count;

	if (option_grouping(&grouping, key))
		abort();
	rows = usage_top(&self->set.tables[grouping], BY_BYTES, SIZE_MAX, &count);
	self->text.length = 0;
	for (size_t i = 0; i < MIN(count, limit); i++)
		buffer_printf(&self->text, "%s=%d ", rows[i]->group.name ?: "?",
			      (int)(rows[i]->counters[USAGE_WRITE_BYTES] / MIB));
	buffer_printf(&self->text, "of %zu", count);
	free(rows);
	return self->text.data;
}

TEST_F(usage, a_process_is_all_its_threads_under_its_leaders_name)
{
	for (char name[] = "worker-a"; name[7] < 'a' + 16; name[7]++)
		write_to(&self->set, thread_of(100, "server", 100 + name[7], name), 1, "/a", 1);
	write_to(&self->set, thread_of(300, "dd", 300, "dd"), 1, "/a", 4);
	write_to(&self->set, thread_of(301, "dd", 301, "dd"), 1, "/a", 2);
	EXPECT_STREQ("server=16 dd=4 dd=2 of 3", rows_by(self, "process", 9));
	EXPECT_STREQ("server=16 dd=6 of 2", rows_by(self, "program", 9));
	EXPECT_STREQ("dd=4 dd=2 of 18", rows_by(self, "thread", 2));
}

TEST_F(usage, a_program_is_not_charged_for_the_one_that_executed_it)
{
	write_to(&self->set, thread_of(100, "sh", 100, "sh"), 1, "/a", 2);
	write_to(&self->set, thread_of(100, "cat", 100, "cat"), 1, "/a", 1);
	EXPECT_STREQ("sh=2 cat=1 of 2", rows_by(self, "process", 9));
}

TEST_F(usage, short_lived_journals_share_a_path)
{
	for (int ino = 1; ino <= 200; ino++)
		write_to(&self->set, thread_of(1, "db", 1, "db"), ino, "/db/shop.db-journal", 1);
	EXPECT_STREQ("of 200", rows_by(self, "file", 0));
	EXPECT_STREQ("/db/shop.db-journal=200 of 1", rows_by(self, "path", 9));
}

TEST_F(usage, directories_and_extensions)
{
	static const char *const paths[] = { "/a.d/x.tar.gz",	"/a.d/app.log.1",
					     "/app.log",	"/a.d/16384.1",
					     "/a.d/b/.profile", "pipe:[7]",
					     "/a.d/b/end.",	NULL };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		write_to(&self->set, thread_of(1, "db", 1, "db"), i + 1, paths[i], 1 << i);
	EXPECT_STREQ("?=160 /a.d/b=80 /a.d=11 /=4 of 4", rows_by(self, "directory", 9));
	EXPECT_STREQ("?=128 [none]=120 .log=6 .gz=1 of 4", rows_by(self, "extension", 9));
}

TEST_F(usage, a_file_has_its_last_name_and_the_earlier_ones)
{
	static const char *const paths[] = { NULL, "/1", "/2", "/3", "/4", "/5", "/6", "/4", NULL };
	char *const *earlier;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		write_to(&self->set, thread_of(1, "db", 1, "db"), 7, paths[i], 1);
	EXPECT_STREQ("/4=9 of 1", rows_by(self, "file", 9));
	earlier = self->set.tables[GROUP_FILE].charged->earlier_names;
	EXPECT_STREQ("/6", earlier[0]);
	EXPECT_STREQ("/5", earlier[1]);
	EXPECT_STREQ("/3", earlier[2]);
	EXPECT_STREQ("/2", earlier[3]);
}

TEST_F(usage, each_cgroup_that_stands_for_a_task_has_a_row)
{
	write_to(&self->set, (struct task){ .is_cgroup = true, .cgroup = "/a" }, 1, NULL, 2);
	write_to(&self->set, (struct task){ .is_cgroup = true, .cgroup = "/b" }, 1, NULL, 1);
	EXPECT_STREQ("/a=2 /b=1 of 2", rows_by(self, "process", 9));
	EXPECT_STREQ("/a=2 /b=1 of 2", rows_by(self, "thread", 9));
	EXPECT_STREQ("/a=2 /b=1 of 2", rows_by(self, "program", 9));
}

TEST(the_main_wait_is_the_longest_that_takes_a_tenth)
{
	struct usage row = { .counters = { [USAGE_WAIT_NS] = 1000,
					   [USAGE_REASON_NS + REASON_CPU] = 850,
					   [USAGE_REASON_NS + REASON_DEVICE] = 60,
					   [USAGE_REASON_NS + REASON_LOCK] = 90 } };

	EXPECT_EQ(REASON_CPU, usage_main_wait(&row));
	row.counters[USAGE_REASON_NS + REASON_LOCK] = 110;
	EXPECT_EQ(REASON_LOCK, usage_main_wait(&row));
}

static bool is_known_with(const char *key, unsigned int layers)
{
	const struct usage_column *column = usage_columns;
	const struct usage row = { .counters[USAGE_WAIT_NS] = 1 };

	while (strcmp(column->key, key))
		column++;
	return usage_cell(column, usage_known(&(struct trace_info){ .layers = layers }), &row)
		.known;
}

TEST(each_layer_makes_only_its_own_figures_known)
{
	static const char *const keys[IOTRACE_LAYER_COUNT] = { "calls", "requests", "hit_pages",
							       "meta_calls", "main_wait" };

	for (int layer = 0; layer < IOTRACE_LAYER_COUNT; layer++) {
		EXPECT_TRUE(is_known_with(keys[layer], IOTRACE_LAYER_VFS | 1 << layer));
		EXPECT_FALSE(is_known_with(keys[layer], IOTRACE_LAYERS_ALL & ~(1 << layer)))
		{
			TH_LOG("%s", keys[layer]);
		}
	}
}

TEST_HARNESS_MAIN
