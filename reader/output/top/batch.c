// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/top/top.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/message.h"

const struct usage_column *top_next_column(const struct usage_column *column)
{
	for (column = column ? column + 1 : usage_columns; column->key; column++)
		if (column->top_title && !column->late)
			return column;
	return NULL;
}

const struct usage_column *top_next_late_column(const struct activity *activity,
						const struct usage_column *column)
{
	for (column = column ? column + 1 : usage_columns; column->key; column++)
		if (column->late && !(column->needs & ~usage_known(&activity->info)))
			return column;
	return NULL;
}

/* A layer that was not recorded shows as zeros, which scripts can add up. */
struct cell top_cell(const struct activity *activity, const struct usage_column *column,
		     const struct usage *row)
{
	return usage_cell(column, usage_known(&activity->info) | NEEDS_CALLS | NEEDS_BLOCK, row);
}

static uint64_t sort_value(const struct usage *row, const struct usage_column *sort)
{
	if (sort)
		return usage_cell(sort, sort->needs, row).whole;
	return row->counters[USAGE_DISK_READ_BYTES] + row->counters[USAGE_DISK_WRITE_BYTES];
}

static uint64_t bytes_moved(const struct usage *row)
{
	return row->counters[USAGE_READ_BYTES] + row->counters[USAGE_WRITE_BYTES];
}

static int compare_rows(const void *left, const void *right, void *sort)
{
	const struct usage *a = *(struct usage *const *)left, *b = *(struct usage *const *)right;

	return COMPARE(sort_value(b, sort), sort_value(a, sort)) ?:
		       COMPARE(bytes_moved(b), bytes_moved(a))	 ?:
								   COMPARE(a->serial, b->serial);
}

struct usage **top_rows(struct activity *activity, const struct top_view *view, size_t *count)
{
	struct activity_period *period = view->total ? &activity->total : &activity->latest;
	struct usage **rows = usage_rows(&period->usage.tables[view->grouping], count);

	if (rows)
		qsort_r(rows, *count, sizeof(struct usage *), compare_rows, (void *)view->sort);
	return rows;
}

const char *top_id_name(const struct top_view *view)
{
	unsigned int numbers = groupings[view->grouping].numbers;

	if (numbers & HAS_PID)
		return numbers & HAS_TID ? "tid" : "pid";
	return numbers == HAS_DEV ? "device" : NULL;
}

struct quantity top_row_id(const struct usage *row)
{
	const struct group *group = &row->group;
	struct quantity id = { "-" };

	if (group->dev)
		id = format_device(group->dev);
	else if (group->pid)
		snprintf(id.text, sizeof(id.text), "%u", group->tid ?: group->pid);
	return id;
}

const char *top_row_name(const struct activity *activity, const struct top_view *view,
			 const struct usage *row, char spare[static 64])
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	const struct group *group = &row->group;

	if (!group->key)
		return row == &period->usage.tables[view->grouping].others ? "[others]" :
									     "[unknown]";
	if (group->name)
		return group->name;
	snprintf(spare, 64, "[%s/inode:%" PRIu64 "]", format_device(group->dev).text, group->ino);
	return top_id_name(view) ? "-" : spare;
}

static int column_width(const struct usage_column *column)
{
	return MAX(strlen(column->key), 9);
}

static void print_header(const struct activity *activity, const struct top_view *view, FILE *out)
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	const struct filters_text filters = filters_describe_escaped(&activity->info);

	fprintf(out, "# %.3f s to %.3f s", (double)period->from_ns / NSEC_PER_SEC,
		(double)period->to_ns / NSEC_PER_SEC);
	if (period->lost)
		fprintf(out, ", %" PRIu64 " events lost", period->lost);
	fprintf(out, "%s%s\n", *filters.text ? " " : "", filters.text);
	if (top_id_name(view))
		fprintf(out, "%7s ", top_id_name(view));
	for (const struct usage_column *column = NULL; (column = top_next_column(column));)
		fprintf(out, "%*s ", column_width(column), column->key);
	fputs(groupings[view->grouping].name_key, out);
	for (const struct usage_column *column = NULL;
	     (column = top_next_late_column(activity, column));)
		fprintf(out, " %s", column->key);
	fputc('\n', out);
}

static void print_row(const struct activity *activity, const struct top_view *view,
		      const struct usage *row, struct buffer *escaped, FILE *out)
{
	char spare[64];
	const char *name = top_row_name(activity, view, row, spare);
	char *text = buffer_room(escaped, ESCAPED_SIZE(strlen(name)));

	if (!text)
		return;
	escape_name(text, name);
	if (top_id_name(view))
		fprintf(out, "%7s ", top_row_id(row).text);
	for (const struct usage_column *column = NULL; (column = top_next_column(column));) {
		struct cell cell = top_cell(activity, column, row);

		fprintf(out, "%*s ", column_width(column), cell_format(&cell, UNIT_ID).text);
	}
	fputs(text, out);
	for (const struct usage_column *column = NULL;
	     (column = top_next_late_column(activity, column));) {
		struct cell cell = top_cell(activity, column, row);

		fprintf(out, " %s",
			cell.known && unit_is_text(column->unit) ?
				cell.text :
				cell_format(&cell, UNIT_ID).text);
	}
	fputc('\n', out);
}

int top_print(struct activity *activity, const struct top_view *view, FILE *out)
{
	struct buffer escaped = { 0 };
	size_t count;
	struct usage **rows = top_rows(activity, view, &count);
	int error;

	if (!rows)
		return -ENOMEM;
	print_header(activity, view, out);
	for (size_t i = 0; i < count; i++)
		print_row(activity, view, rows[i], &escaped, out);
	fputc('\n', out);
	error = escaped.failed ? out_of_memory() : 0;
	buffer_free(&escaped);
	free(rows);
	return error;
}
