// SPDX-License-Identifier: GPL-2.0
/* Any bytes, as a file of any form and as a per-CPU file, through the importer and the analysis. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/block/disks.h"
#include "model/model.h"
#include "trace/blktrace/blktrace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each disk is half a megabyte to clear. */
#define DISKS_FUZZED 4

struct check {
	bool begun, ended;
	uint64_t last_ns;
	struct disks disks;
	struct observer observer;
	struct model *model;
};

static char directory[32], dump[64], per_cpu[64];

static int on_step(void *context, const struct block_step *step)
{
	struct disks *disks = context;

	if (disks->count == DISKS_FUZZED && !disks_find(disks, step->disk->dev))
		return 0;
	return disks_step(disks, step);
}

static int begin(void *context, const struct trace_info *info)
{
	struct check *check = context;

	if (check->begun || !info->start_ns)
		abort();
	check->begun = true;
	check->last_ns = info->start_ns;
	check->observer = (struct observer){ .context = &check->disks, .step = on_step };
	return model_new(&check->model, info, NULL, &check->observer, 1);
}

static int take(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct check *check = context;

	if (!check->begun || check->ended || cpu >= TRACE_CPUS_MAX ||
	    record->time < check->last_ns || record->task >= IOTRACE_TASK_SLOTS_MAX)
		abort();
	check->last_ns = record->time;
	check->ended = record->type == IOTRACE_END;
	return model_record(check->model, cpu, record);
}

static void replay(char *path)
{
	struct check *check = calloc(1, sizeof(*check));
	struct record_sink sink = { check, begin, take };
	int result;

	if (!check)
		abort();
	result = blktrace_replay(&path, 1, &(struct source_options){ .quiet = true }, &sink);
	if (check->ended != !result || disks_finish(&check->disks))
		abort();
	model_free(check->model);
	disks_free(&check->disks);
	free(check);
}

static void clean_up(void)
{
	unlink(dump);
	unlink(per_cpu);
	rmdir(directory);
}

static int make_files(void)
{
	int fd;

	strcpy(directory, "/tmp/blktrace_fuzz.XXXXXX");
	if (!mkdtemp(directory))
		abort();
	snprintf(dump, sizeof(dump), "%s/dump", directory);
	snprintf(per_cpu, sizeof(per_cpu), "%s/sda.blktrace.0", directory);
	atexit(clean_up);
	fd = open(dump, O_WRONLY | O_CREAT, 0600);
	if (fd < 0 || link(dump, per_cpu))
		abort();
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int fd = -1;

	if (fd < 0)
		fd = make_files();
	if (pwrite(fd, data, size, 0) != size || ftruncate(fd, size))
		abort();
	replay(dump);
	replay(per_cpu);
	return 0;
}
