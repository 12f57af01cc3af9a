// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "file.h"
#include "profile.h"

/* A function, or a folded stack. */
struct row {
	char *name;
	uint64_t calls, total_ns, own_ns;
};

struct table {
	void *by_name;
	struct row **rows;
	size_t count;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->name, ((const struct row *)b)->name);
}

static void free_row(void *row)
{
	free(((struct row *)row)->name);
	free(row);
}

static struct row *find_row(struct table *table, const char *name)
{
	struct row key = { .name = (char *)name }, *row;
	struct row **rows = tfind(&key, &table->by_name, compare_names);

	if (rows)
		return *rows;
	rows = grow_array(table->rows, table->count, sizeof(struct row *));
	if (!rows)
		return NULL;
	table->rows = rows;
	row = calloc(1, sizeof(*row));
	if (!row)
		return NULL;
	row->name = strdup(name);
	if (!row->name || !tsearch(row, &table->by_name, compare_names)) {
		free_row(row);
		return NULL;
	}
	rows[table->count++] = row;
	return row;
}

static int add_to_function(const struct call *call, void *table)
{
	struct row *row = find_row(table, call->stack[call->depth]);

	if (!row)
		return -ENOMEM;
	row->calls++;
	row->own_ns += call->own_ns;
	/* The outermost call of a recursion already spans the others. */
	for (unsigned int i = 0; i < call->depth; i++)
		if (!strcmp(call->stack[i], row->name))
			return 0;
	row->total_ns += call->total_ns;
	return 0;
}

static int add_to_stack(const struct call *call, void *table)
{
	struct text name = {};
	struct row *row;

	text_add_string(&name, call->task);
	for (size_t i = 0; i < name.size; i++)
		if (name.data[i] == ';')
			name.data[i] = '_';
	for (unsigned int i = 0; i <= call->depth; i++) {
		text_add_string(&name, ";");
		text_add_string(&name, call->stack[i]);
	}
	row = name.failed ? NULL : find_row(table, name.data);
	text_free(&name);
	if (!row)
		return -ENOMEM;
	row->own_ns += call->own_ns;
	return 0;
}

static int by_own_time(const void *first, const void *second)
{
	const struct row *a = *(struct row *const *)first, *b = *(struct row *const *)second;

	if (a->own_ns != b->own_ns)
		return a->own_ns < b->own_ns ? 1 : -1;
	return compare_names(a, b);
}

static void print_rows(const struct table *table, enum profile_format format, FILE *out)
{
	if (format == PROFILE_TABLE)
		fprintf(out, "%10s %16s %16s  %s\n", "calls", "total_us", "own_us", "function");
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->rows[i];

		if (format == PROFILE_FOLDED)
			fprintf(out, "%s %" PRIu64 "\n", row->name, row->own_ns);
		else
			fprintf(out,
				"%10" PRIu64 " %12" PRIu64 ".%03" PRIu64 " %12" PRIu64 ".%03" PRIu64
				"  %s\n",
				row->calls, row->total_ns / 1000, row->total_ns % 1000,
				row->own_ns / 1000, row->own_ns % 1000, row->name);
	}
}

static bool report_gaps(const char *path, const struct call_gaps *gaps)
{
	if (gaps->lost_records)
		complain(0,
			 "warning: %s: %" PRIu64
			 " records were lost: read the trace more often, or raise buffer_kb",
			 path, gaps->lost_records);
	if (gaps->unfinished_calls)
		complain(0, "warning: %s: %" PRIu64 " calls have no exit, and are left out", path,
			 gaps->unfinished_calls);
	if (gaps->exits_without_entry)
		complain(0,
			 "warning: %s: %" PRIu64
			 " calls have no entry, so their own time may be too high",
			 path, gaps->exits_without_entry);
	return !gaps->lost_records && !gaps->unfinished_calls && !gaps->exits_without_entry;
}

int print_profile(const char *path, enum profile_format format, FILE *out, bool *whole)
{
	FILE *trace = strcmp(path, "-") ? fopen(path, "re") : stdin;
	struct table table = {};
	struct call_gaps gaps;
	int ret;

	if (!trace)
		return file_error(path, "open it");
	ret = read_calls(trace, path, format == PROFILE_FOLDED ? add_to_stack : add_to_function,
			 &table, &gaps);
	if (!ret) {
		if (table.count)
			qsort(table.rows, table.count, sizeof(struct row *), by_own_time);
		else
			complain(0, "warning: %s has no finished call: was the level 0?", path);
		print_rows(&table, format, out);
		*whole = report_gaps(path, &gaps);
	}
	tdestroy(table.by_name, free_row);
	free(table.rows);
	if (trace != stdin)
		fclose(trace);
	return ret;
}
