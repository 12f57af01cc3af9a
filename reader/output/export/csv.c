// SPDX-License-Identifier: GPL-2.0
/* Four tables that SQL can join: see docs/export.md. */
#include <stdlib.h>
#include <string.h>

#include "output/export/export.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/outfile.h"

enum table {
	VFS,
	CACHE,
	BLOCK,
	WAITS,
	TABLES
};

static const struct {
	const char *name, *columns;
} layouts[TABLES] = {
	[VFS] = { "vfs.csv",
		  "op_id,time_ns,wall_ns,op,via,pid,tid,comm,cgroup,device,inode,path,offset,size,"
		  "result,latency_ns,flags,hit_pages,miss_pages,unfinished,incomplete" },
	[CACHE] = { "cache.csv",
		    "op_id,time_ns,wall_ns,pid,comm,device,inode,path,page,pages,outcome,incomplete" },
	[BLOCK] = { "block.csv",
		    "request_id,op_id,time_ns,wall_ns,device,disk,device_name,sector,bytes,op,class,"
		    "origin_pid,origin_tid,origin_comm,origin_cgroup,submitter_comm,file_device,inode,"
		    "path,file_offset,queue_ns,device_ns,error,requeues,incomplete" },
	[WAITS] = { "waits.csv", "op_id,request_id,how" },
};

struct csv {
	const char *directory;
	struct trace_info info;
	struct outfile tables[TABLES];
	struct outfile *row; /* the table being written */
	struct buffer escaped;
};

/* Every cell ends with a comma, since the run and host end every row. */
static void end_cell(struct csv *csv)
{
	putc_unlocked(',', csv->row->stream);
}

static void word(struct csv *csv, const char *text)
{
	fputs_unlocked(text, csv->row->stream);
	end_cell(csv);
}

static void number_if(struct csv *csv, bool known, uint64_t value)
{
	if (known)
		outfile_number(csv->row, value);
	end_cell(csv);
}

static void number(struct csv *csv, uint64_t value)
{
	number_if(csv, true, value);
}

static void signed_if(struct csv *csv, bool known, int64_t value)
{
	if (known && value < 0)
		putc_unlocked('-', csv->row->stream);
	number_if(csv, known, value < 0 ? -(uint64_t)value : value);
}

static void device(struct csv *csv, uint32_t dev)
{
	if (dev) {
		outfile_number(csv->row, DEV_MAJOR(dev));
		putc_unlocked(':', csv->row->stream);
	}
	number_if(csv, dev, DEV_MINOR(dev));
}

static void times(struct csv *csv, uint64_t time_ns)
{
	number_if(csv, time_ns, time_ns);
	number_if(csv, time_ns && csv->info.wall_start_ns,
		  csv->info.wall_start_ns + time_ns - csv->info.start_ns);
}

/* How many bytes at @text would make a spreadsheet take a cell that began there for a formula. */
static size_t formula_sign(const char *text)
{
	static const char *const full_width[] = { "\uff1d", "\uff0b", "\uff0d", "\uff20" };

	if (*text && strchr("=+-@ ", *text))
		return 1;
	for (size_t i = 0; (*text & 0x80) && i < ARRAY_SIZE(full_width); i++)
		if (!strncmp(text, full_width[i], 3))
			return 3;
	return 0;
}

static void put_name(struct csv *csv, const char *raw)
{
	FILE *stream = csv->row->stream;
	char *text = buffer_room(&csv->escaped, ESCAPED_SIZE(strlen(raw)));
	bool quoted;

	if (!text)
		return;
	/* That leaves no quote and no line break, so only a comma needs quoting. */
	escape_text(text, raw);
	quoted = strchr(text, ',');
	if (quoted)
		putc_unlocked('"', stream);
	/* In many languages a spreadsheet splits cells at semicolons, whatever the quotes say. */
	while (*text) {
		size_t length;

		for (size_t sign = formula_sign(text); sign; sign--)
			fprintf(stream, "\\x%02x", (unsigned char)*text++);
		length = strchrnul(text, ';') - text;
		length += text[length] == ';';
		fwrite_unlocked(text, 1, length, stream);
		text += length;
	}
	if (quoted)
		putc_unlocked('"', stream);
}

static void name(struct csv *csv, const char *raw)
{
	if (raw)
		put_name(csv, raw);
	end_cell(csv);
}

/* Device, inode and path. */
static void file_cells(struct csv *csv, const struct file *file)
{
	device(csv, file ? file->key.dev : 0);
	number_if(csv, file, file ? file->ino : 0);
	name(csv, file ? file->path : NULL);
}

static int end_row(struct csv *csv)
{
	name(csv, csv->info.host);
	put_name(csv, csv->info.run_id);
	putc_unlocked('\n', csv->row->stream);
	return csv->escaped.failed ? out_of_memory() : outfile_check(csv->row);
}

static int on_operation_end(void *context, const struct operation *operation)
{
	const struct task *task = operation->task;
	char flags[OPEN_FLAGS_TEXT_MAX];
	struct csv *csv = context;
	bool has_pages = (csv->info.layers & IOTRACE_LAYER_CACHE) &&
			 !(csv->info.options & IOTRACE_OPTION_CLASSIC);

	open_flags_text(flags, operation->open_flags);
	csv->row = &csv->tables[VFS];
	number(csv, operation->id);
	times(csv, operation->start_ns);
	word(csv, operation_type_name(operation->type));
	word(csv, via_name(operation->via));
	number(csv, task->pid);
	number(csv, task->tid);
	name(csv, task->comm);
	name(csv, task->cgroup);
	file_cells(csv, operation->file);
	number_if(csv, operation->has_offset, operation->offset);
	number(csv, operation->size);
	signed_if(csv, operation->has_result, operation->result);
	number_if(csv, operation->has_latency && !operation->unfinished, operation->latency_ns);
	/* A fault goes through a mapping, and no record says how its file was opened. */
	word(csv, operation->type == OP_FAULT ? "" : flags);
	number_if(csv, has_pages, operation->hit_pages);
	number_if(csv, has_pages, operation->miss_pages);
	number(csv, operation->unfinished);
	number(csv, operation->incomplete);
	return end_row(csv);
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct csv *csv = context;

	csv->row = &csv->tables[CACHE];
	number_if(csv, run->op_id, run->op_id);
	times(csv, run->time_ns);
	number_if(csv, run->task, run->task ? run->task->pid : 0);
	name(csv, run->task ? run->task->comm : NULL);
	file_cells(csv, run->file);
	number_if(csv, run->file, run->page);
	number(csv, run->pages);
	word(csv, cache_outcome_name(run->outcome));
	number(csv, run->incomplete);
	return end_row(csv);
}

static void span(struct csv *csv, uint64_t from_ns, uint64_t to_ns)
{
	number_if(csv, from_ns && to_ns >= from_ns, to_ns - from_ns);
}

static int write_part(struct csv *csv, const struct request *request,
		      const struct request_part *part)
{
	const struct task *origin = part->origin;

	number(csv, request->id);
	number_if(csv, part->op_id, part->op_id);
	times(csv, request->issued_ns);
	device(csv, request->device->dev);
	device(csv, request->disk->dev);
	name(csv, request->device->name);
	number(csv, part->sector);
	number(csv, part->bytes);
	word(csv, block_op_name(request->op));
	word(csv, request_class_name(part->class));
	number_if(csv, origin, origin ? origin->pid : 0);
	number_if(csv, origin, origin ? origin->tid : 0);
	name(csv, origin ? origin->comm : NULL);
	name(csv, origin ? origin->cgroup : NULL);
	name(csv, part->submitter ? part->submitter->comm : NULL);
	file_cells(csv, part->file);
	number_if(csv, part->has_file_offset, part->file_offset);
	span(csv, part->queued_ns, request->issued_ns);
	span(csv, request->issued_ns, request->completed_ns);
	signed_if(csv, request->completed_ns || request->error, request->error);
	number(csv, request->requeues);
	number(csv, request->incomplete);
	return end_row(csv);
}

static int on_request_end(void *context, const struct request *request)
{
	struct csv *csv = context;
	int error = 0;

	csv->row = &csv->tables[BLOCK];
	for (unsigned int i = 0; !error && i < request->part_count; i++)
		error = write_part(csv, request, &request->parts[i]);
	return error;
}

static int on_wait(void *context, const struct operation *operation, const struct request *request,
		   enum wait_link link)
{
	struct csv *csv = context;

	csv->row = &csv->tables[WAITS];
	number(csv, operation->id);
	number(csv, request->id);
	word(csv, link == WAIT_CAUSED ? "caused" : "overlapped");
	return end_row(csv);
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct csv *csv = context;
	int error = outfile_make_directory(csv->directory);

	csv->info = *info;
	for (int i = 0; !error && i < TABLES; i++) {
		char *path;

		if (asprintf(&path, "%s/%s", csv->directory, layouts[i].name) < 0)
			return out_of_memory();
		error = outfile_open(&csv->tables[i], path);
		free(path);
		if (!error)
			fprintf(csv->tables[i].stream, "%s,host,run_id\n", layouts[i].columns);
	}
	return error;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct csv *csv = context;
	int error = 0;

	/* A full disk must not leave new tables beside old ones. */
	for (int i = 0; !error && i < TABLES; i++)
		error = outfile_flush(&csv->tables[i]);
	for (int i = 0; !error && i < TABLES; i++)
		error = outfile_commit(&csv->tables[i]);
	return error;
}

static int create(const struct export_settings *settings, struct observer *observer)
{
	struct csv *csv;

	if (!strcmp(settings->path, "-"))
		return fail(EINVAL,
			    "csv is four files, and cannot go to a pipe; give -o a directory");
	csv = calloc(1, sizeof(*csv));
	if (!csv)
		return out_of_memory();
	csv->directory = settings->path;
	*observer = (struct observer){
		.context = csv,
		.begin = on_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.request_end = on_request_end,
		.wait = on_wait,
		.end = on_end,
	};
	return 0;
}

static void destroy(void *context)
{
	struct csv *csv = context;

	for (int i = 0; i < TABLES; i++)
		outfile_discard(&csv->tables[i]);
	buffer_free(&csv->escaped);
	free(csv);
}

const struct exporter csv_exporter = { "csv", create, destroy };
