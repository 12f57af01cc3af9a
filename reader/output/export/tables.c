// SPDX-License-Identifier: GPL-2.0
/*
 * Each table has a function that adds its fields to a row, one line for each column. Called on
 * blank events it gives the header, so it must add the same columns whatever the values are.
 * Scripts may count columns: a new one goes at the end.
 */
#include "output/export/tables.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/message.h"

/* What a row is made from. A table uses only its own members. */
struct row_source {
	const struct operation *operation;
	const struct cache_run *run;
	const struct request *request;
	const struct request_part *part;
	enum wait_link link;
	const struct stall *stall;
	struct filter filter;
};

static struct table_field *add_field(struct export_row *row, const char *column,
				     enum field_type type, bool known, uint64_t value)
{
	assert(row->count < TABLE_COLUMNS_MAX);
	row->fields[row->count] = (struct table_field){ column, type, known, value };
	return &row->fields[row->count++];
}

static void integer_if(struct export_row *row, const char *column, bool known, int64_t value)
{
	add_field(row, column, FIELD_INTEGER, known, value);
}

static void integer(struct export_row *row, const char *column, int64_t value)
{
	integer_if(row, column, true, value);
}

static void unsigned_if(struct export_row *row, const char *column, bool known, uint64_t value)
{
	add_field(row, column, FIELD_UNSIGNED, known, value);
}

static void boolean(struct export_row *row, const char *column, bool value)
{
	add_field(row, column, FIELD_BOOLEAN, true, value);
}

/* Makes a field of what has been added to the row's text since @start. Empty text is null. */
static void end_text(struct export_row *row, const char *column, size_t start)
{
	size_t length = row->text.length - start;

	add_field(row, column, FIELD_TEXT, length, start)->length = length;
}

/* For our own vocabulary, which needs no escaping. */
static void word(struct export_row *row, const char *column, const char *text)
{
	size_t start = row->text.length;

	buffer_add(&row->text, text, strlen(text));
	end_text(row, column, start);
}

static void name(struct export_row *row, const char *column, const char *raw)
{
	size_t start = row->text.length;
	char *room = raw ? buffer_room(&row->text, ESCAPED_SIZE(strlen(raw))) : NULL;

	if (room)
		row->text.length += escape_cell(room, raw);
	end_text(row, column, start);
}

static void device(struct export_row *row, const char *column, uint32_t dev)
{
	size_t start = row->text.length;

	if (dev) {
		buffer_add_unsigned(&row->text, DEV_MAJOR(dev));
		buffer_add(&row->text, ":", 1);
		buffer_add_unsigned(&row->text, DEV_MINOR(dev));
	}
	end_text(row, column, start);
}

static void span(struct export_row *row, const char *column, uint64_t from_ns, uint64_t to_ns)
{
	integer_if(row, column, from_ns && to_ns >= from_ns, to_ns - from_ns);
}

static void time_columns(struct export_row *row, uint64_t time_ns)
{
	integer_if(row, "time_ns", time_ns, time_ns);
	integer_if(row, "wall_ns", time_ns && row->info->wall_start_ns,
		   row->info->wall_start_ns + time_ns - row->info->start_ns);
}

static void file_columns(struct export_row *row, const char *device_column, const struct file *file)
{
	device(row, device_column, file ? file->key.dev : 0);
	unsigned_if(row, "inode", file && (file->ino || !file->key.ino), file ? file->ino : 0);
	name(row, "path", file ? file->path : NULL);
}

static void run_columns(struct export_row *row)
{
	name(row, "host", row->info->host);
	name(row, "run_id", row->info->run_id);
}

static void vfs_columns(struct export_row *row, const struct row_source *source)
{
	const struct operation *call = source->operation;
	bool has_pages = (row->info->layers & IOTRACE_LAYER_CACHE) &&
			 !(row->info->options & IOTRACE_OPTION_CLASSIC);
	char flags[OPEN_FLAGS_TEXT_MAX] = "";

	/* For a fault or a metadata call, no record says how the file was opened. */
	if (operation_traits[call->type].logged)
		open_flags_text(flags, call->open_flags);
	integer(row, "op_id", call->id);
	time_columns(row, call->start_ns);
	word(row, "op", operation_type_name(call->type));
	word(row, "via", operation_via_name(call));
	integer(row, "pid", call->task->pid);
	integer(row, "tid", call->task->tid);
	name(row, "comm", call->task->comm);
	name(row, "cgroup", call->task->cgroup);
	file_columns(row, "device", call->file);
	unsigned_if(row, "offset", call->has_offset, call->offset);
	unsigned_if(row, "size", true, call->size);
	integer_if(row, "result", call->has_result, call->result);
	integer_if(row, "latency_ns", call->has_latency && !call->unfinished, call->latency_ns);
	word(row, "flags", flags);
	integer_if(row, "hit_pages", has_pages, call->hit_pages);
	integer_if(row, "miss_pages", has_pages, call->miss_pages);
	boolean(row, "unfinished", call->unfinished);
	boolean(row, "incomplete", call->incomplete);
	run_columns(row);
	name(row, "program", call->task->process_comm);
	name(row, "namespace_path", call->file ? call->file->namespace_path : NULL);
}

static void meta_columns(struct export_row *row, const struct row_source *source)
{
	const struct file *new_file = source->operation->new_file;

	vfs_columns(row, source);
	name(row, "new_path", new_file ? new_file->path : NULL);
}

static void cache_columns(struct export_row *row, const struct row_source *source)
{
	const struct cache_run *run = source->run;

	integer_if(row, "op_id", run->op_id, run->op_id);
	time_columns(row, run->time_ns);
	integer_if(row, "pid", run->task, run->task ? run->task->pid : 0);
	name(row, "comm", run->task ? run->task->comm : NULL);
	file_columns(row, "device", run->file);
	unsigned_if(row, "page", run->file, run->page);
	integer(row, "pages", run->pages);
	word(row, "outcome", cache_outcome_name(run->outcome));
	boolean(row, "incomplete", run->incomplete);
	run_columns(row);
}

static void block_columns(struct export_row *row, const struct row_source *source)
{
	const struct request *request = source->request;
	const struct request_part *part = source->part;
	const struct task *origin = part->origin;

	integer(row, "request_id", request->id);
	integer_if(row, "op_id", part->op_id, part->op_id);
	time_columns(row, request->issued_ns);
	device(row, "device", request->device->dev);
	device(row, "disk", request->disk->dev);
	name(row, "device_name", request->device->name);
	unsigned_if(row, "sector", true, part->sector);
	integer(row, "bytes", part->bytes);
	word(row, "op", block_op_name(request->op));
	word(row, "class", request_class_name(part->class));
	integer_if(row, "origin_pid", origin, origin ? origin->pid : 0);
	integer_if(row, "origin_tid", origin, origin ? origin->tid : 0);
	name(row, "origin_comm", origin ? origin->comm : NULL);
	name(row, "origin_cgroup", origin ? origin->cgroup : NULL);
	name(row, "submitter_comm", part->submitter ? part->submitter->comm : NULL);
	file_columns(row, "file_device", part->file);
	unsigned_if(row, "file_offset", part->has_file_offset, part->file_offset);
	span(row, "queue_ns", part->queued_ns, request->issued_ns);
	span(row, "device_ns", request->issued_ns, request->completed_ns);
	integer_if(row, "error", request->completed_ns || request->error, request->error);
	integer(row, "requeues", request->requeues);
	boolean(row, "incomplete", request->incomplete);
	run_columns(row);
	name(row, "origin_program", origin ? origin->process_comm : NULL);
}

static void waits_columns(struct export_row *row, const struct row_source *source)
{
	integer(row, "op_id", source->operation->id);
	integer(row, "request_id", source->request->id);
	word(row, "how", source->link == WAIT_CAUSED ? "caused" : "overlapped");
	run_columns(row);
}

static void filters_columns(struct export_row *row, const struct row_source *source)
{
	name(row, "stage", source->filter.stage);
	name(row, "kind", source->filter.kind);
	name(row, "value", source->filter.value);
	run_columns(row);
}

static void stalls_columns(struct export_row *row, const struct row_source *source)
{
	const struct stall *stall = source->stall;
	const struct task *by = stall->by_count ? stall->by->task : NULL;

	integer(row, "op_id", stall->operation->id);
	time_columns(row, stall->start_ns);
	integer(row, "duration_ns", stall->duration_ns);
	word(row, "reason", wait_reason_name(stall->reason));
	name(row, "detail", stall->detail);
	word(row, "op", operation_type_name(stall->operation->type));
	integer(row, "pid", stall->operation->task->pid);
	name(row, "comm", stall->operation->task->comm);
	name(row, "program", stall->operation->task->process_comm);
	name(row, "cgroup", stall->operation->task->cgroup);
	integer_if(row, "by_pid", by, by ? by->pid : 0);
	name(row, "by_comm", by ? by->comm : NULL);
	name(row, "by_program", by ? by->process_comm : NULL);
	name(row, "by_cgroup", by ? by->cgroup : NULL);
	integer_if(row, "by_ns", by, by ? stall->by->ns : 0);
	integer_if(row, "request_id", stall->request, stall->request ? stall->request->id : 0);
	boolean(row, "repeated", stall->repeated);
	boolean(row, "unfinished", stall->unfinished);
	run_columns(row);
}

enum table {
	TABLE_VFS,
	TABLE_CACHE,
	TABLE_BLOCK,
	TABLE_WAITS,
	TABLE_FILTERS,
	TABLE_META,
	TABLE_STALLS,
	TABLES
};

static const struct {
	const char *name;
	void (*fill)(struct export_row *row, const struct row_source *source);
} tables[TABLES_MAX] = {
	[TABLE_VFS] = { "vfs", vfs_columns },
	[TABLE_CACHE] = { "cache", cache_columns },
	[TABLE_BLOCK] = { "block", block_columns },
	[TABLE_FILTERS] = { "filters", filters_columns },
	[TABLE_WAITS] = { "waits", waits_columns },
	[TABLE_STALLS] = { "stalls", stalls_columns },
	[TABLE_META] = { "meta", meta_columns },
};

static int fill_row(struct table_export *export, enum table table, const struct row_source *source)
{
	export->row.count = 0;
	export->row.text.length = 0;
	tables[table].fill(&export->row, source);
	return export->row.text.failed ? out_of_memory() : 0;
}

static int add_row(struct table_export *export, enum table table, const struct row_source *source)
{
	return fill_row(export, table, source) ?:
		       export->job.exporter->table_format->add(export->files[table], &export->row);
}

static int on_operation_end(void *context, const struct operation *operation)
{
	return add_row(context, operation_is_meta(operation) ? TABLE_META : TABLE_VFS,
		       &(struct row_source){ .operation = operation });
}

static int on_cache(void *context, const struct cache_run *run)
{
	return add_row(context, TABLE_CACHE, &(struct row_source){ .run = run });
}

static int on_request_end(void *context, const struct request *request)
{
	struct row_source source = { .request = request, .part = request->parts };
	int error = 0;

	for (; !error && source.part < request->parts + request->part_count; source.part++)
		error = add_row(context, TABLE_BLOCK, &source);
	return error;
}

static int on_wait(void *context, const struct operation *operation, const struct request *request,
		   enum wait_link link)
{
	const struct row_source source = { .operation = operation,
					   .request = request,
					   .link = link };

	return add_row(context, TABLE_WAITS, &source);
}

static int add_filters(struct table_export *export)
{
	struct row_source source = { 0 };
	unsigned int cursor = 0;
	int error = 0;

	while (!error && filters_next(&export->info, &cursor, &source.filter))
		error = add_row(export, TABLE_FILTERS, &source);
	return error;
}

static int on_stall(void *context, const struct stall *stall)
{
	if (!stall->operation)
		return 0;
	return add_row(context, TABLE_STALLS, &(struct row_source){ .stall = stall });
}

static int on_begin(void *context, const struct trace_info *info)
{
	const struct operation no_call = { .task = &(struct task){ 0 } };
	const struct device no_device = { 0 };
	const struct row_source blank = {
		.operation = &no_call,
		.stall = &(struct stall){ .operation = &no_call },
		.run = &(struct cache_run){ 0 },
		.request = &(struct request){ .disk = &no_device, .device = &no_device },
		.part = &(struct request_part){ 0 },
	};
	struct table_export *export = context;
	const struct table_format *format = export->job.exporter->table_format;
	int error = outfile_make_directory(export->job.path);

	export->info = *info;
	export->row.info = &export->info;
	for (int i = 0; !error && i < TABLES; i++) {
		export->files[i] = calloc(1, format->file_size);
		if (!export->files[i])
			return out_of_memory();
		error = fill_row(export, i, &blank) ?:
				format->open(export->files[i], export->job.path, tables[i].name,
					     &export->row);
	}
	return error ?: add_filters(export);
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct table_export *export = context;
	const struct table_format *format = export->job.exporter->table_format;
	int error = 0;

	/* A full disk must not leave new tables beside old ones. */
	for (int i = 0; !error && i < TABLES; i++) {
		error = format->finish ? format->finish(export->files[i]) : 0;
		error = error ?: outfile_flush(&export->files[i]->out);
	}
	for (int i = 0; !error && i < TABLES; i++)
		error = outfile_commit(&export->files[i]->out);
	return error;
}

const struct observer table_observer = {
	.begin = on_begin,
	.operation_end = on_operation_end,
	.cache = on_cache,
	.request_end = on_request_end,
	.wait = on_wait,
	.stall = on_stall,
	.end = on_end,
};

void table_export_release(void *context)
{
	struct table_export *export = context;

	for (int i = 0; i < TABLES && export->files[i]; i++) {
		export->job.exporter->table_format->release(export->files[i]);
		outfile_discard(&export->files[i]->out);
		free(export->files[i]);
	}
	buffer_free(&export->row.text);
}
