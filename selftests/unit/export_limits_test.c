// SPDX-License-Identifier: GPL-2.0
/* What the exporters do past their limits, which no recording in a test reaches. */
#include <stdlib.h>

/* With its own limit, this would take gigabytes. */
#define LINKED_OBJECTS_MAX 100
#include "output/export/libcachesim.c"

#include <kselftest_harness.h>

#define ACCESSES 150000
#define PAGES 1000

static const struct trace_info info = { .start_ns = 1,
					.page_size = 4096,
					.layers = IOTRACE_LAYERS_ALL };
static const struct task task = { .pid = 7, .tid = 7, .comm = "worker" };

FIXTURE(export)
{
	char directory[32], path[64];
	struct export_job job;
	struct observer observer;
};

FIXTURE_SETUP(export)
{
	strcpy(self->directory, "/tmp/export-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	sprintf(self->path, "%s/out", self->directory);
	self->job.path = self->path;
}

FIXTURE_TEARDOWN(export)
{
	char command[64];

	sprintf(command, "rm -r %s", self->directory);
	EXPECT_EQ(0, system(command));
}

TEST_F(export, libcachesim_links_more_objects_than_it_can_hold)
{
	static struct access accesses[ACCESSES + 1];
	struct observer *observer = &self->observer;
	static uint64_t pages[ACCESSES];
	const struct file file = { 0 };
	int64_t next[PAGES] = { 0 };
	FILE *stream;

	self->job.exporter = &libcachesim_exporter;
	ASSERT_EQ(0, export_start(&self->job, observer));
	ASSERT_EQ(0, observer->begin(observer->context, &info));
	for (size_t i = 0; i < ACCESSES; i++) {
		pages[i] = random() % PAGES;
		ASSERT_EQ(0,
			  observer->cache(observer->context, &(struct cache_run){ .file = &file,
										  .page = pages[i],
										  .pages = 1 }));
	}
	ASSERT_EQ(0, observer->end(observer->context, &(struct model_totals){ 0 }));
	export_stop(observer);

	stream = fopen(self->path, "r");
	ASSERT_NE(NULL, stream);
	ASSERT_EQ(ACCESSES, fread(accesses, 24, ACCESSES + 1, stream));
	fclose(stream);
	for (size_t i = ACCESSES; i--;) {
		ASSERT_EQ(next[pages[i]] ?: -1, (int64_t)le64toh(accesses[i].next));
		next[pages[i]] = i + 1;
	}
}

TEST_F(export, fio_keeps_time_order_and_every_byte_behind_a_stuck_call)
{
	struct observer *observer = &self->observer;
	struct file file = { .mode = 0100644, .path = "/data/a b" };
	struct operation stuck = { .id = 1,
				   .type = OP_WRITE,
				   .task = &task,
				   .file = &file,
				   .start_ns = 1000,
				   .size = 999,
				   .has_offset = true };
	unsigned long long time, latest = 0, bytes = 0, length;
	int open = 0, most_open = 0;
	char line[512], action[16];
	FILE *stream;

	self->job.exporter = &fio_exporter;
	ASSERT_EQ(0, export_start(&self->job, observer));
	ASSERT_EQ(0, observer->begin(observer->context, &info));
	ASSERT_EQ(0, observer->operation_begin(observer->context, &stuck));
	for (uint64_t id = 2; id <= 300001; id++) {
		struct operation quick = stuck;

		file.key.ino = id / 200;
		quick.id = id;
		quick.start_ns = id * 1000;
		ASSERT_EQ(0, observer->operation_begin(observer->context, &quick));
		quick.has_result = true;
		quick.result = 10;
		ASSERT_EQ(0, observer->operation_end(observer->context, &quick));
	}
	stuck.has_result = true;
	stuck.result = 7;
	ASSERT_EQ(0, observer->operation_end(observer->context, &stuck));
	ASSERT_EQ(0, observer->end(observer->context, &(struct model_totals){ 0 }));
	export_stop(observer);

	stream = fopen(self->path, "r");
	ASSERT_NE(NULL, stream);
	ASSERT_NE(NULL, fgets(line, sizeof(line), stream));
	while (fgets(line, sizeof(line), stream)) {
		length = 0;
		ASSERT_GE(sscanf(line, "%llu %*s %15s %*u %llu", &time, action, &length), 2);
		ASSERT_GE(time, latest);
		latest = time;
		bytes += length;
		open += !strcmp(action, "open") - !strcmp(action, "close");
		most_open = MAX(most_open, open);
	}
	fclose(stream);
	EXPECT_EQ(3000007, bytes);
	EXPECT_EQ(0, open);
	EXPECT_EQ(512, most_open);
}

TEST_F(export, fio_replays_nothing_but_reads_writes_and_syncs)
{
	const struct file file = { .mode = 0100644, .path = "/data" };
	struct operation call = { .task = &task, .file = &file, .size = 512, .has_offset = true };
	struct observer *observer = &self->observer;
	char command[160];

	self->job.exporter = &fio_exporter;
	ASSERT_EQ(0, export_start(&self->job, observer));
	ASSERT_EQ(0, observer->begin(observer->context, &info));
	for (call.type = 0; call.type < OP_TYPES; call.type++) {
		call.id = call.start_ns = call.type + 1;
		ASSERT_EQ(0, observer->operation_begin(observer->context, &call));
		ASSERT_EQ(0, observer->operation_end(observer->context, &call));
	}
	ASSERT_EQ(0, observer->end(observer->context, &(struct model_totals){ 0 }));
	export_stop(observer);
	sprintf(command,
		"[ \"$(sed 1d %s | cut -d' ' -f3 | xargs)\" = 'add open read write sync close' ]",
		self->path);
	EXPECT_EQ(0, system(command));
}

TEST_HARNESS_MAIN
