// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"
#include "views.h"

/* A function, or a folded stack. */
struct row {
	char *name;
	uint64_t calls, total_ns, own_ns;
	uint64_t sum_ns, max_ns; /* the sum has every call of a recursion */
	uint64_t results, errors;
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
	const struct line *exit = call->exit;
	struct row *row;

	if (!exit)
		return 0;
	row = find_row(table, exit->function);
	if (!row)
		return -ENOMEM;
	row->calls++;
	row->results += exit->result != NULL;
	row->errors += exit->error != 0;
	row->sum_ns += exit->duration_ns;
	if (row->max_ns < exit->duration_ns)
		row->max_ns = exit->duration_ns;
	row->own_ns += call->own_ns;
	/* The outermost call of a recursion already spans the others. */
	for (unsigned int i = 0; i < call->depth; i++)
		if (!strcmp(function_at(call, i), row->name))
			return 0;
	row->total_ns += exit->duration_ns;
	return 0;
}

static int add_to_stack(const struct call *call, void *table)
{
	const struct line *thread = call->thread;
	struct text name = {};
	struct row *row;

	if (!call->exit)
		return 0;
	text_add_string(&name, strcmp(thread->context, "task") ? thread->context : thread->task);
	for (size_t i = 0; i < name.size; i++)
		if (name.data[i] == ';')
			name.data[i] = '_';
	for (unsigned int i = 0; i <= call->depth; i++) {
		text_add_string(&name, ";");
		text_add_string(&name, function_at(call, i));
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

static void print_microseconds(uint64_t ns, int width)
{
	printf(" %*" PRIu64 ".%03" PRIu64, width - 4, ns / 1000, ns % 1000);
}

/* Scripts find the function in the fourth column, so the later columns come after it. */
static void print_functions(const struct table *table)
{
	int width = strlen("function");

	for (size_t i = 0; i < table->count; i++)
		if (width < (int)strlen(table->rows[i]->name))
			width = strlen(table->rows[i]->name);
	printf("%10s %16s %16s  %-*s %12s %12s %8s\n", "calls", "total_us", "own_us", width,
	       "function", "mean_us", "max_us", "errors");
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->rows[i];

		printf("%10" PRIu64, row->calls);
		print_microseconds(row->total_ns, 16);
		print_microseconds(row->own_ns, 16);
		printf("  %-*s", width, row->name);
		print_microseconds((row->sum_ns + row->calls / 2) / row->calls, 12);
		print_microseconds(row->max_ns, 12);
		if (row->results)
			printf(" %8" PRIu64 "\n", row->errors);
		else
			printf(" %8s\n", "-");
	}
}

static void print_stacks(const struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		printf("%s %" PRIu64 "\n", table->rows[i]->name, table->rows[i]->own_ns);
}

static int print_table(const char *path, const struct call_visitor *visitor,
		       void (*print)(const struct table *table), struct trace_summary *summary)
{
	struct table table = {};
	int ret = read_calls(path, visitor, &table, summary);

	if (!ret && table.count)
		qsort(table.rows, table.count, sizeof(struct row *), by_own_time);
	if (!ret)
		print(&table);
	tdestroy(table.by_name, free_row);
	free(table.rows);
	return ret;
}

int print_profile(const char *path, struct trace_summary *summary)
{
	static const struct call_visitor visitor = { .call = add_to_function };

	return print_table(path, &visitor, print_functions, summary);
}

int print_folded(const char *path, struct trace_summary *summary)
{
	static const struct call_visitor visitor = { .call = add_to_stack };

	return print_table(path, &visitor, print_stacks, summary);
}
