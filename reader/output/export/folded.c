// SPDX-License-Identifier: GPL-2.0
/* The input of flamegraph.pl and speedscope: "program;main;pread;[device] 8000000", in nanoseconds. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/stack_times.h"
#include "output/export/export.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/outfile.h"

struct line {
	char *path;
	const struct stack_time *row;
};

struct folding {
	struct export_job job;
	struct stack_times times;
	struct outfile file;
	struct line *lines;
	size_t line_count;
};

static int on_operation_end(void *context, const struct operation *call)
{
	return call->stack ? stack_times_add(&((struct folding *)context)->times, call) : 0;
}

/* A semicolon in a name would make two frames of it. */
static void add_frame(struct buffer *path, const char *name)
{
	while (*name) {
		const struct escaped_character next = escape_next(&name);

		buffer_printf(path, "%s", *next.text == ';' ? "\\x3b" : next.text);
	}
	buffer_printf(path, ";");
}

/* NULL if memory ran out. */
static char *path_of(const struct stack_time *row)
{
	struct buffer names = { 0 }, path = { 0 };

	stack_time_names(row, &names);
	for (size_t at = 0; !names.failed && at < names.length; at += strlen(names.data + at) + 1)
		add_frame(&path, names.data + at);
	if (path.failed)
		buffer_free(&path);
	buffer_free(&names);
	return path.data;
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->path, ((const struct line *)right)->path);
}

static int list_lines(struct folding *folding)
{
	const struct stack_time *row;

	folding->lines = calloc(folding->times.rows.count, sizeof(*folding->lines));
	if (!folding->lines)
		return out_of_memory();
	map_for_each(row, &folding->times.rows) {
		folding->lines[folding->line_count] = (struct line){ path_of(row), row };
		if (!folding->lines[folding->line_count++].path)
			return out_of_memory();
	}
	qsort(folding->lines, folding->line_count, sizeof(*folding->lines), by_path);
	return 0;
}

/* Stacks that differ only in where within a function they are share their lines. */
static void write_lines(const struct folding *folding)
{
	const struct line *end = folding->lines + folding->line_count;

	for (const struct line *first = folding->lines, *next; first < end; first = next) {
		uint64_t ns[REASONS] = { 0 };

		for (next = first; next < end && !by_path(first, next); next++)
			for (int reason = 0; reason < REASONS; reason++)
				ns[reason] += next->row->reason_ns[reason];
		for (int reason = 0; reason < REASONS; reason++)
			if (ns[reason])
				fprintf(folding->file.stream, "%s[%s] %" PRIu64 "\n", first->path,
					wait_reason_name(reason), ns[reason]);
	}
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct folding *folding = context;
	int error;

	if (!folding->times.rows.count)
		return fail(
			ENODATA, "%s",
			totals->stacks[IOTRACE_STACK_TAKEN] ?
				"no call that passes the filters has a user stack; widen them" :
				"this trace has no user stacks; record with --stacks TIME or --stack-every N");
	error = list_lines(folding) ?: outfile_open(&folding->file, folding->job.path);
	if (error)
		return error;
	write_lines(folding);
	return outfile_commit(&folding->file);
}

static void release(void *context)
{
	struct folding *folding = context;

	outfile_discard(&folding->file);
	for (size_t i = 0; i < folding->line_count; i++)
		free(folding->lines[i].path);
	free(folding->lines);
	stack_times_free(&folding->times);
}

static const struct observer callbacks = {
	.operation_end = on_operation_end,
	.end = on_end,
};

const struct exporter folded_exporter = {
	.name = "folded",
	.summary = "user stacks by time waited, for flame graphs",
	.context_size = sizeof(struct folding),
	.observer = &callbacks,
	.release = release,
};
