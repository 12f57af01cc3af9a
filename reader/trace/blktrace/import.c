// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/import.h"

#include <stdlib.h>
#include <string.h>

#include "trace/blktrace/devices.h"
#include "trace/blktrace/inflight.h"
#include "util/buffer.h"
#include "util/map.h"
#include "util/message.h"

#define PAGE_SIZE_ASSUMED 4096

struct imported_task {
	uint32_t pid;
	bool told, renamed;
	char comm[IOTRACE_COMM_SIZE];
};

struct blktrace_import {
	const struct record_sink *sink;
	struct trace_info info;
	bool begun;
	uint64_t now, shift;
	uint64_t wall_ns, wall_at; /* the last clock note, and its time */
	unsigned int cpu;
	struct inflight inflight;
	struct blktrace_devices devices;
	struct map tasks_by_pid;
	struct imported_task *last_task;
	size_t tasks_made;
	struct imported_task tasks[BLKTRACE_TASKS_MAX];
};

struct blktrace_import *blktrace_import_create(const struct record_sink *sink)
{
	struct blktrace_import *import = allocate(1, sizeof(*import));

	if (!import)
		return NULL;
	import->sink = sink;
	return import;
}

void blktrace_import_destroy(struct blktrace_import *import)
{
	if (!import)
		return;
	inflight_clear(&import->inflight);
	blktrace_devices_free(&import->devices);
	map_free(&import->tasks_by_pid, NULL);
	free(import);
}

static int emit(struct blktrace_import *import, struct iotrace_record *record)
{
	record->time = import->now;
	return import->sink->record(import->sink->context, import->cpu, record);
}

/* As for blkparse, the trace starts with its first event. */
static int begin(struct blktrace_import *import, uint64_t time)
{
	struct trace_info *info = &import->info;

	/* A dump starts at 0, which our records use for "unknown". */
	import->shift = time ? 0 : NSEC_PER_SEC;
	import->now = time + import->shift;
	import->begun = true;
	info->start_ns = import->now;
	info->page_size = PAGE_SIZE_ASSUMED;
	info->layers = IOTRACE_LAYER_BLOCK;
	info->imported = true;
	if (import->wall_ns && import->wall_at <= time)
		info->wall_start_ns = import->wall_ns + (time - import->wall_at);
	memcpy(info->stamp, format_date(import->wall_ns, TRACE_STAMP_FORMAT).text,
	       sizeof(info->stamp));
	return import->sink->begin(import->sink->context, info);
}

static struct imported_task *task_of(struct blktrace_import *import, uint32_t pid)
{
	struct imported_task *task = import->last_task;

	if (task && task->pid == pid)
		return task;
	task = map_get(&import->tasks_by_pid, pid);
	if (!task) {
		task = &import->tasks[import->tasks_made % BLKTRACE_TASKS_MAX];
		if (import->tasks_made++ >= BLKTRACE_TASKS_MAX)
			map_remove(&import->tasks_by_pid, task->pid);
		*task = (struct imported_task){ .pid = pid };
		if (map_put(&import->tasks_by_pid, pid, task))
			return NULL;
	}
	import->last_task = task;
	return task;
}

/* blktrace knows threads alone, so each passes for a process. */
static int name_task(struct blktrace_import *import, uint32_t pid, uint32_t *slot)
{
	struct imported_task *task = task_of(import, pid);
	struct iotrace_record record;

	if (!task)
		return -ENOMEM;
	*slot = task - import->tasks + 1;
	if (likely(task->told && !task->renamed))
		return 0;
	record = (struct iotrace_record){
		.type = IOTRACE_TASK,
		.flags = IOTRACE_TASK_SELECTED | (task->told ? 0 : IOTRACE_TASK_NEW),
		.task = *slot,
		.name = { .pid = pid, .tid = pid },
	};
	memcpy(record.name.comm, task->comm, sizeof(task->comm));
	task->told = true;
	task->renamed = false;
	return emit(import, &record);
}

static int take_note(struct blktrace_import *import, const struct blktrace_event *note)
{
	struct imported_task *task;

	if (note->header.action == BLK_TN_TIMESTAMP) {
		import->wall_ns = note->payload.wall_clock[0] * NSEC_PER_SEC +
				  note->payload.wall_clock[1];
		import->wall_at = note->header.time;
	} else if (note->header.action == BLK_TN_PROCESS) {
		task = task_of(import, note->header.pid);
		if (!task)
			return -ENOMEM;
		task->renamed |= !!strncmp(task->comm, note->payload.comm, sizeof(task->comm));
		memcpy(task->comm, note->payload.comm, sizeof(task->comm));
	}
	return 0;
}

static int name_device(struct blktrace_import *import, const struct blktrace_stream *stream,
		       struct imported_device *device, uint32_t disk)
{
	struct iotrace_record record;

	if (likely(device->told))
		return 0;
	blktrace_device_tell(device, disk, stream, &record);
	return emit(import, &record);
}

static int place(struct blktrace_import *import, const struct blktrace_stream *stream,
		 struct iotrace_record *step)
{
	struct imported_device *disk, *partition;
	int error = blktrace_devices_learn(&import->devices, step, &disk) ?:
			    name_device(import, stream, disk, step->block.disk);

	if (error)
		return error;
	if (step->type == IOTRACE_QUEUE && device_takes_bios(disk))
		step->flags |= IOTRACE_BLOCK_NO_QUEUE;
	if (step->type != IOTRACE_REMAP)
		return 0;
	partition = blktrace_devices_partition(&import->devices, step);
	if (!partition)
		return 0;
	step->block.dev = step->block.from_dev;
	return name_device(import, stream, partition, step->block.disk);
}

int blktrace_import_survey(struct blktrace_import *import, const struct blktrace_event *event)
{
	struct imported_device *disk;
	struct iotrace_record step;

	if (blktrace_is_note(&event->header) || !blktrace_decode(event, &step))
		return 0;
	return blktrace_devices_learn(&import->devices, &step, &disk);
}

static int list_bios(struct blktrace_import *import, const struct inflight_bio *bio, uint32_t task)
{
	int error = 0;

	while (bio && !error) {
		struct iotrace_record record = { .type = IOTRACE_BIOS, .task = task };

		for (; bio && record.kind < IOTRACE_BIOS_PER_RECORD; bio = bio->next)
			record.bios[record.kind++] = bio->id;
		error = emit(import, &record);
	}
	return error;
}

static int identify(struct blktrace_import *import, struct iotrace_record *step)
{
	struct inflight_bio *bio;
	int error = inflight_step(&import->inflight, step, &bio);

	if (error || !bio)
		return error;
	if (step->type != IOTRACE_REMAP)
		step->block.dev = bio->dev;
	if (type_of(step)->class == RECORD_BIO) {
		step->block.id = bio->id;
		if (step->type == IOTRACE_SPLIT && step->block.link)
			step->block.link = bio->next ? bio->next->id : ++import->inflight.last_id;
		return 0;
	}
	step->block.id = bio->request;
	if (step->type != IOTRACE_REQUEST_REMAP)
		step->block.link = bio->id;
	step->flags |= import->inflight.implied_flags;
	/* A request that fails may never have been issued, and some traces leave issues out. */
	if (import->inflight.gathered && step->type != IOTRACE_REQUEUE)
		return list_bios(import, bio->next, step->task);
	return 0;
}

static int tell_loss(struct blktrace_import *import, uint32_t missing)
{
	struct iotrace_record record = { .type = IOTRACE_LOST, .lost.last_time = import->now };

	record.lost.count[IOTRACE_COUNT_BLOCK] = missing;
	return emit(import, &record);
}

int blktrace_import_gap(struct blktrace_import *import, const struct blktrace_stream *stream)
{
	struct iotrace_record record = { .type = IOTRACE_GAP };

	/* What is in flight may have lost its end. */
	inflight_clear(&import->inflight);
	import->cpu = stream->event.header.cpu;
	return import->begun ? emit(import, &record) : 0;
}

int blktrace_import_event(struct blktrace_import *import, const struct blktrace_stream *stream)
{
	const struct blktrace_event *event = &stream->event;
	struct iotrace_record step;
	int error = 0;

	if (blktrace_is_note(&event->header))
		return take_note(import, event);
	if (unlikely(!import->begun))
		error = begin(import, stream->time);
	import->now = MAX(import->now, stream->time + import->shift);
	import->cpu = event->header.cpu;
	if (unlikely(stream->missing) && !error)
		error = tell_loss(import, stream->missing);
	if (error || !blktrace_decode(event, &step))
		return error;
	step.time = import->now;
	if (step.type != IOTRACE_COMPLETE && step.type != IOTRACE_BIO_COMPLETE)
		error = name_task(import, event->header.pid, &step.task);
	if (!error)
		error = place(import, stream, &step);
	if (!error)
		error = identify(import, &step);
	return error ?: emit(import, &step);
}

int blktrace_import_finish(struct blktrace_import *import, bool whole)
{
	struct iotrace_record end = { .type = IOTRACE_END };
	int error = import->begun ? 0 : begin(import, import->wall_at);

	if (!error && whole)
		error = emit(import, &end);
	return error;
}
