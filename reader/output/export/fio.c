// SPDX-License-Identifier: GPL-2.0
/*
 * Calls or requests as an iolog. A call belongs where it began, but the bytes that it moved are
 * known only when it ends, so calls wait in a queue until all before them have ended.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "output/export/export.h"
#include "output/export/iolog.h"
#include "util/map.h"
#include "util/message.h"
#include "util/units.h"

/* 20 MiB. A call that holds up more than this is replayed late, when it ended. */
#define QUEUE_MAX (1U << 18)

struct call {
	struct call *next;
	struct iolog_file *file;
	uint64_t start_ns, offset, bytes;
	enum iolog_action action;
	bool queued, ended, moved_nothing;
};

struct replay {
	struct export_job job;
	struct iolog *iolog;
	bool block_layer;
	struct call *first, *last; /* the queue */
	size_t queue_length;
	struct map running; /* calls by operation id */
	uint64_t left_out, late;
};

static int write_call(struct replay *replay, struct call *call)
{
	int error = 0;

	if (!call->moved_nothing)
		error = iolog_add(replay->iolog, call->start_ns, call->file, call->action,
				  call->offset, call->bytes);
	free(call);
	return error;
}

static int drain(struct replay *replay)
{
	struct call *call;
	int error = 0;

	while (!error && (call = replay->first) &&
	       (call->ended || replay->queue_length > QUEUE_MAX)) {
		replay->first = call->next;
		replay->queue_length--;
		call->queued = false;
		if (call->ended)
			error = write_call(replay, call);
		else
			replay->late++;
	}
	return error;
}

static bool can_replay(const struct operation *operation)
{
	const struct file *file = operation->file;

	if (file && operation->type == OP_FSYNC)
		return true;
	if (!file || (operation->type != OP_READ && operation->type != OP_WRITE))
		return false;
	return operation->has_offset && operation->offset <= INT64_MAX &&
	       (!file->mode || S_ISREG(file->mode) || S_ISBLK(file->mode));
}

static int on_operation_begin(void *context, const struct operation *operation)
{
	struct replay *replay = context;
	struct call *call;

	if (replay->block_layer || operation->type == OP_OPEN || operation->type == OP_CLOSE ||
	    operation_is_meta(operation))
		return 0;
	if (!can_replay(operation)) {
		replay->left_out++;
		return 0;
	}
	call = map_find_or_add(&replay->running, operation->id, sizeof(*call));
	if (!call)
		return -ENOMEM;
	call->file = iolog_file(replay->iolog, &operation->file->key, operation->file->path);
	if (!call->file)
		return -ENOMEM;
	call->start_ns = operation->start_ns;
	call->queued = true;
	*(replay->first ? &replay->last->next : &replay->first) = call;
	replay->last = call;
	replay->queue_length++;
	return drain(replay);
}

static int on_operation_end(void *context, const struct operation *operation)
{
	struct replay *replay = context;
	struct call *call = map_remove(&replay->running, operation->id);

	if (!call)
		return 0;
	call->ended = true;
	call->moved_nothing = operation->has_result && operation->result < 0;
	if (operation->type == OP_FSYNC) {
		call->action = operation->via == IOTRACE_VIA_FDATASYNC ? IOLOG_DATASYNC :
									 IOLOG_SYNC;
	} else {
		call->action = operation->type == OP_READ ? IOLOG_READ : IOLOG_WRITE;
		call->offset = operation->offset;
		call->bytes = operation->has_result ? operation->result : operation->size;
		call->moved_nothing |= !call->bytes;
	}
	return call->queued ? drain(replay) : write_call(replay, call);
}

/* Neighbouring parts go as one; a process filter may have left holes between others. */
static int write_parts(struct replay *replay, const struct request *request,
		       struct iolog_file *disk)
{
	enum iolog_action action = request->op == IOTRACE_OP_READ ? IOLOG_READ : IOLOG_WRITE;
	const struct request_part *part = request->parts, *end = part + request->part_count;
	int error = 0;

	while (!error && part < end) {
		uint64_t offset = part->sector * SECTOR_SIZE, bytes = 0;

		for (; part < end && part->sector * SECTOR_SIZE == offset + bytes; part++)
			bytes += part->bytes;
		if (bytes)
			error = iolog_add(replay->iolog, request->issued_ns, disk, action, offset,
					  bytes);
	}
	return error;
}

static int on_issue(void *context, const struct request *request)
{
	struct replay *replay = context;
	struct iolog_file *disk;

	if (!replay->block_layer || request->requeues)
		return 0;
	if (request->op != IOTRACE_OP_READ && request->op != IOTRACE_OP_WRITE &&
	    request->op != IOTRACE_OP_FLUSH) {
		replay->left_out++;
		return 0;
	}
	disk = iolog_file(replay->iolog,
			  &(struct file_key){ .dev = request->disk->dev,
					      .generation = request->disk->predecessors },
			  request->disk->name);
	if (!disk)
		return -ENOMEM;
	if (request->op == IOTRACE_OP_FLUSH)
		return iolog_add(replay->iolog, request->issued_ns, disk, IOLOG_DATASYNC, 0, 0);
	return write_parts(replay, request, disk);
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct replay *replay = context;
	const struct export_job *job = &replay->job;
	bool has_calls = !info->imported && (info->layers & IOTRACE_LAYER_VFS);

	replay->block_layer = job->layer ? !strcmp(job->layer, "block") : !has_calls;
	if (!replay->block_layer && !has_calls)
		return fail(ENODATA, "this trace holds no calls; use --layer block");
	replay->iolog = iolog_open(job->path, job->scratch);
	return replay->iolog ? 0 : -EIO;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct replay *replay = context;

	if (replay->left_out)
		notice("Left out %s %s", format_count(replay->left_out).text,
		       replay->block_layer ?
			       "requests that neither read, write nor flush." :
			       "page faults, metadata calls and calls with no file offset; --layer block has their disk I/O.");
	if (replay->late)
		warning("%s long calls are replayed when they ended, not when they began",
			format_count(replay->late).text);
	return iolog_commit(replay->iolog);
}

static void release(void *context)
{
	struct replay *replay = context;
	struct call *call = replay->first, *next;

	for (; call; call = next) {
		next = call->next;
		if (call->ended)
			free(call);
	}
	map_free(&replay->running, free);
	iolog_free(replay->iolog);
}

static const struct observer callbacks = {
	.begin = on_begin,
	.operation_begin = on_operation_begin,
	.operation_end = on_operation_end,
	.request_issue = on_issue,
	.end = on_end,
};

const struct exporter fio_exporter = {
	.name = "fio",
	.summary = "an iolog that fio replays on scratch files",
	.layers = { "vfs", "block" },
	.takes_scratch = true,
	.needs_path = "a file",
	.context_size = sizeof(struct replay),
	.observer = &callbacks,
	.release = release,
};
