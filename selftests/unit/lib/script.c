// SPDX-License-Identifier: GPL-2.0
#include "script.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ledger.h"
#include "util/macros.h"

#define TRANSCRIPT_SIZE (1 << 20)

struct transcript {
	char text[TRANSCRIPT_SIZE];
	size_t length;
};

struct script script;

static struct transcript operations, cache, parts, waits;
static struct observer observers[3];
static struct ledger ledger;
static struct model *model;
static uint64_t last_id;

static void require(bool holds, const char *otherwise)
{
	if (holds)
		return;
	fprintf(stderr, "# the script failed: %s\n", otherwise);
	abort();
}

static __printf(2, 3) void note(struct transcript *transcript, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	transcript->length += vsnprintf(transcript->text + transcript->length,
					TRANSCRIPT_SIZE - transcript->length, format, arguments);
	va_end(arguments);
	require(transcript->length < TRANSCRIPT_SIZE, "it is too long");
}

static const char *comm_of(const struct task *task)
{
	return task ? task->comm : "-";
}

static const char *path_of(const struct file *file)
{
	return file && file->path ? file->path : "-";
}

static int note_operation(void *context, const struct operation *operation)
{
	note(&operations, "%" PRIu64 " %s %s %s", operation->id,
	     operation_type_name(operation->type), comm_of(operation->task),
	     path_of(operation->file));
	if (operation->has_offset)
		note(&operations, " %" PRIu64 "+%" PRIu64, operation->offset, operation->size);
	if (operation->has_result)
		note(&operations, " = %" PRId64, operation->result);
	note(&operations, "%s%s\n", operation->unfinished ? " unfinished" : "",
	     operation->incomplete ? " incomplete" : "");
	return 0;
}

static int note_cache(void *context, const struct cache_run *run)
{
	note(&cache, "%s %s %" PRIu64 "+%" PRIu64 " %s op %" PRIu64 "%s\n",
	     cache_outcome_name(run->outcome), path_of(run->file), run->page, run->pages,
	     comm_of(run->task), run->op_id, run->incomplete ? " incomplete" : "");
	return 0;
}

static int note_request(void *context, const struct request *request)
{
	for (unsigned int i = 0; i < request->part_count; i++) {
		const struct request_part *part = &request->parts[i];

		note(&parts, "%" PRIu64 " %s %s %" PRIu64 "+%" PRIu32 " %s", request->id,
		     request->disk->name, request_class_name(part->class), part->sector,
		     part->bytes, path_of(part->file));
		if (part->has_file_offset)
			note(&parts, "@%" PRIu64, part->file_offset);
		note(&parts, " %s op %" PRIu64 "%s\n", comm_of(part->origin), part->op_id,
		     request->incomplete ? " incomplete" : "");
	}
	return 0;
}

static int note_wait(void *context, const struct operation *operation,
		     const struct request *request, enum wait_link link)
{
	note(&waits, "op %" PRIu64 " %s %" PRIu64 "\n", operation->id,
	     link == WAIT_CAUSED ? "caused" : "overlapped", request->id);
	return 0;
}

static void clear(struct transcript *transcript)
{
	transcript->text[0] = '\0';
	transcript->length = 0;
}

void script_begin(const struct trace_info *info, const struct selection *selection,
		  const struct observer *observer)
{
	clear(&operations);
	clear(&cache);
	clear(&parts);
	clear(&waits);
	script = (struct script){ .now_ns = 1000, .disk = GENERATED_DISK };
	ledger = (struct ledger){ 0 };
	observers[0] = ledger_observer(&ledger);
	observers[1] = (struct observer){
		.operation_end = note_operation,
		.cache = note_cache,
		.request_end = note_request,
		.wait = note_wait,
	};
	observers[2] = observer ? *observer : (struct observer){ 0 };
	require(!model_new(&model, info ?: &generated_info, selection, observers, 3),
		"no model was made");
	script_device(GENERATED_DISK, "sda", 0);
}

void script_end(void)
{
	require(!model_finish(model), "the model did not finish");
	script.totals = *model_totals(model);
	model_free(model);
	require(!ledger.broken, ledger.broken);
	ledger_free(&ledger);
}

void script_add(struct iotrace_record record)
{
	script.now_ns += 1000;
	record.time = script.now_ns;
	require(!model_record(model, script.cpu, &record), "the model refused a record");
}

void script_text(const char *text)
{
	while (*text) {
		struct iotrace_record record = { .type = IOTRACE_TEXT };

		record.kind = strnlen(text, IOTRACE_TEXT_SIZE);
		memcpy(record.text, text, record.kind);
		script_add(record);
		text += record.kind;
	}
}

void script_device(uint32_t dev, const char *name, unsigned int flags)
{
	struct iotrace_record record = { .type = IOTRACE_DEVICE,
					 .flags = flags,
					 .device = { .dev = dev, .disk = dev } };

	snprintf(record.device.name, sizeof(record.device.name), "%s", name);
	script_add(record);
}

void script_task(uint32_t pid, uint32_t ppid, const char *comm, unsigned int flags)
{
	struct iotrace_record record = { .type = IOTRACE_TASK,
					 .flags = IOTRACE_TASK_NEW | flags,
					 .task = pid,
					 .name = { .pid = pid, .tid = pid, .ppid = ppid } };

	snprintf(record.name.comm, sizeof(record.name.comm), "%s", comm);
	script_add(record);
}

void script_file(uint32_t ino, const char *path)
{
	script_text(path);
	SCRIPT(.type = IOTRACE_FILE, .flags = IOTRACE_FILE_ON_DISK | IOTRACE_FILE_CACHED,
	       .file = { .ino = ino, .dev = script.disk, .mode = S_IFREG, .slot = ino });
}

void script_call(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t offset, uint64_t size)
{
	bool moves_data = type == IOTRACE_READ || type == IOTRACE_WRITE;

	SCRIPT(.type = type, .kind = IOTRACE_VIA_PLAIN, .task = pid,
	       .flags = IOTRACE_CALL_AWAITS | (moves_data ? 0 : IOTRACE_CALL_NO_OFFSET),
	       .call = { .offset = offset, .size = size, .file = ino });
}

void script_result(uint32_t pid, int64_t result)
{
	SCRIPT(.type = IOTRACE_RESULT, .task = pid, .call = { .result = result });
}

void script_pages(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t first,
		  uint64_t count)
{
	SCRIPT(.type = type, .task = pid, .pages = { .first = first, .count = count, .file = ino });
}

void script_extent(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t offset,
		   uint64_t bytes)
{
	SCRIPT(.type = type, .task = pid,
	       .extent = { .offset = offset, .bytes = bytes, .ino = ino, .dev = script.disk });
}

void script_step(uint32_t pid, enum iotrace_type type, struct script_io io)
{
	SCRIPT(.type = type, .kind = io.op, .flags = io.flags, .task = pid,
	       .block = { .id = io.id,
			  .link = io.link,
			  .sector = io.sector,
			  .bytes = io.bytes,
			  .disk = script.disk,
			  .dev = script.disk,
			  .from_dev = io.from_dev,
			  .error = io.error });
}

struct script_io script_submit(uint32_t pid, enum iotrace_op op, unsigned int flags,
			       uint64_t sector, uint32_t bytes)
{
	/* These ids keep clear of the small ones that tests choose. */
	const uint64_t base = 1 << 20;
	struct script_io io = { .id = base + ++last_id,
				.op = op,
				.flags = flags,
				.sector = sector,
				.bytes = bytes };

	script_step(pid, IOTRACE_QUEUE, io);
	script_step(pid, IOTRACE_GET_REQUEST, io);
	io.link = io.id;
	io.id = base + ++last_id;
	script_step(pid, IOTRACE_ISSUE, io);
	return io;
}

void script_transfer(uint32_t pid, enum iotrace_op op, unsigned int flags, uint64_t sector,
		     uint32_t bytes)
{
	script_step(0, IOTRACE_COMPLETE, script_submit(pid, op, flags, sector, bytes));
}

const char *script_operations(void)
{
	return operations.text;
}

const char *script_cache(void)
{
	return cache.text;
}

const char *script_parts(void)
{
	return parts.text;
}

const char *script_waits(void)
{
	return waits.text;
}
