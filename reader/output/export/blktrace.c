// SPDX-License-Identifier: GPL-2.0
/* The block steps as blktrace's per-CPU files, PATH.blktrace.N, with all the disks in one set. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output/export/export.h"
#include "trace/blktrace/files.h"
#include "util/buffer.h"
#include "util/message.h"
#include "util/outfile.h"

#define FLUSH_BYTES (64 << 10)
/* Of the threads whose names were written last. Writing a name again does no harm. */
#define NAMED_TASKS 4096

struct cpu_file {
	struct buffer pending;
	struct outfile out;
	uint32_t sequence;
};

struct named_task {
	uint32_t tid;
	char comm[IOTRACE_COMM_SIZE];
};

struct blktrace_export {
	struct export_job job;
	struct trace_info info;
	struct cpu_file *cpus;
	size_t cpu_count, cpu_capacity;
	uint64_t time; /* of the last event */
	unsigned int cpu;
	uint64_t steps, queues;
	struct named_task named[NAMED_TASKS];
};

/* Closes the file each time, as there can be more CPUs than descriptors. */
static int flush_cpu(struct blktrace_export *export, unsigned int cpu)
{
	struct cpu_file *file = &export->cpus[cpu];
	char path[PATH_MAX + 32];
	int error;

	if (file->pending.failed)
		return out_of_memory();
	snprintf(path, sizeof(path), "%s" BLKTRACE_INFIX "%u", export->job.path, cpu);
	error = file->out.draft ? outfile_resume(&file->out) :
				  outfile_open_private(&file->out, AT_FDCWD, path);
	if (error)
		return error;
	buffer_drain(&file->pending, file->out.stream);
	return outfile_suspend(&file->out);
}

static void put(struct blktrace_export *export, const struct blktrace_event *event)
{
	buffer_add(&export->cpus[event->header.cpu].pending, event,
		   sizeof(event->header) + event->header.pdu_len);
}

static struct blktrace_event note_before(const struct blktrace_event *event, uint32_t action,
					 uint16_t length)
{
	struct blktrace_event note = { .header = event->header };

	note.header.action = action;
	note.header.pdu_len = length;
	note.header.sequence = 0;
	note.header.sector = 0;
	note.header.bytes = 0;
	note.header.error = 0;
	return note;
}

static void put_clock(struct blktrace_export *export, const struct blktrace_event *first)
{
	struct blktrace_event note = note_before(first, BLK_TN_TIMESTAMP,
						 sizeof(note.payload.wall_clock));
	uint64_t wall_ns = export->info.wall_start_ns + first->header.time - export->info.start_ns;

	note.header.pid = 0;
	note.payload.wall_clock[0] = wall_ns / NSEC_PER_SEC;
	note.payload.wall_clock[1] = wall_ns % NSEC_PER_SEC;
	if (export->info.wall_start_ns)
		put(export, &note);
}

static void put_name(struct blktrace_export *export, const struct blktrace_event *event,
		     const struct task *task)
{
	struct named_task *named = &export->named[task->tid % NAMED_TASKS];
	struct blktrace_event note;

	if (named->tid == task->tid && !strncmp(named->comm, task->comm, IOTRACE_COMM_SIZE - 1))
		return;
	*named = (struct named_task){ .tid = task->tid };
	memcpy(named->comm, task->comm, strnlen(task->comm, IOTRACE_COMM_SIZE - 1));
	note = note_before(event, BLK_TN_PROCESS, sizeof(note.payload.comm));
	memcpy(note.payload.comm, named->comm, sizeof(named->comm));
	put(export, &note);
}

static int have_cpu(struct blktrace_export *export, unsigned int cpu)
{
	int error = ARRAY_RESERVE(export->cpus, export->cpu_capacity, cpu + 1);

	if (!error)
		export->cpu_count = MAX(export->cpu_count, cpu + 1);
	return error;
}

static int export_step(void *context, const struct block_step *step)
{
	struct blktrace_export *export = context;
	struct blktrace_event event;
	struct cpu_file *file;

	if (!blktrace_encode(step->record, &event))
		return 0;
	if (have_cpu(export, step->cpu))
		return -ENOMEM;
	file = &export->cpus[step->cpu];
	/* Only their times tell blkparse the order of two CPUs' events. Imported ones can tie. */
	export->time = MAX(event.header.time, export->time + (step->cpu != export->cpu));
	export->cpu = step->cpu;
	event.header.time = export->time;
	event.header.cpu = step->cpu;
	event.header.sequence = ++file->sequence;
	event.header.pid = step->task ? step->task->tid : 0;
	export->queues += step->record->type == IOTRACE_QUEUE;
	if (!export->steps++)
		put_clock(export, &event);
	if (step->task)
		put_name(export, &event, step->task);
	put(export, &event);
	return file->pending.length >= FLUSH_BYTES ? flush_cpu(export, step->cpu) : 0;
}

static int check_older_file(void *context, const char *path, int cpu)
{
	if (outfile_check_target(path))
		return -EINVAL;
	if (!strcmp(strrchr(path, '.'), ".gz"))
		return fail(EEXIST, "%s would be read as part of the new set; choose another -o",
			    path);
	return 0;
}

/* blkparse would take what an older set has beyond our CPUs for part of this one. */
static int remove_surplus_file(void *context, const char *path, int cpu)
{
	const struct blktrace_export *export = context;

	if (cpu < export->cpu_count || !unlink(path))
		return 0;
	return fail(errno, "cannot replace %s: %m; choose another -o", path);
}

static int export_begin(void *context, const struct trace_info *info)
{
	struct blktrace_export *export = context;

	if (!(info->layers & IOTRACE_LAYER_BLOCK))
		return fail(EINVAL,
			    "this trace has no block layer to export; record with -l block");
	export->info = *info;
	return blktrace_visit_set(export->job.path, check_older_file, NULL) ?: have_cpu(export, 0);
}

/* blkparse stops at the first file that is missing, so an idle CPU gets an empty one. */
static int export_end(void *context, const struct model_totals *totals)
{
	struct blktrace_export *export = context;
	int error = 0;

	for (size_t cpu = 0; !error && cpu < export->cpu_count; cpu++)
		error = flush_cpu(export, cpu);
	error = error ?: blktrace_visit_set(export->job.path, remove_surplus_file, export);
	for (size_t cpu = 0; !error && cpu < export->cpu_count; cpu++)
		error = outfile_commit(&export->cpus[cpu].out);
	if (!error && export->steps && !export->queues)
		warning("this trace has no Q events, and btt needs them; record with --probes full");
	return error;
}

static void release(void *context)
{
	struct blktrace_export *export = context;

	for (size_t cpu = 0; cpu < export->cpu_count; cpu++) {
		outfile_discard(&export->cpus[cpu].out);
		buffer_free(&export->cpus[cpu].pending);
	}
	free(export->cpus);
}

static const struct observer callbacks = {
	.begin = export_begin,
	.step = export_step,
	.end = export_end,
};

const struct exporter blktrace_exporter = {
	.name = "blktrace",
	.summary = "for blkparse, btt and iowatcher",
	.needs_path = "a prefix for the file of each CPU",
	.context_size = sizeof(struct blktrace_export),
	.observer = &callbacks,
	.release = release,
};
