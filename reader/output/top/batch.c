// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/top/top.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/message.h"

const char *top_column_name(enum activity_column column)
{
	static const char *const names[COLUMNS + 1] = {
		"calls",    "read_bytes",      "write_bytes",	   "hit_percent", "call_ns",
		"requests", "disk_read_bytes", "disk_write_bytes", "disk_ns",	  "disk_bytes",
	};

	return names[column];
}

struct quantity top_row_id(const struct activity_row *row, enum activity_view view)
{
	struct quantity id = { "-" };

	if (row->id && view == VIEW_DEVICE)
		snprintf(id.text, sizeof(id.text), "%u:%u", DEV_MAJOR(row->id), DEV_MINOR(row->id));
	else if (row->id)
		snprintf(id.text, sizeof(id.text), "%u", row->id);
	return id;
}

const char *top_row_name(const struct activity_row *row, enum activity_view view,
			 char spare[static 64])
{
	const struct file_key *key = &row->entry.key;

	if (row->name || view != VIEW_FILE)
		return row->name ?: "-";
	snprintf(spare, 64, "[%u:%u/inode:%" PRIu64 "]", DEV_MAJOR(key->dev), DEV_MINOR(key->dev),
		 key->ino);
	return spare;
}

static int column_width(enum activity_column column)
{
	return MAX(strlen(top_column_name(column)), 9);
}

static void print_header(const struct activity_period *period, enum activity_view view, FILE *out)
{
	static const char *const names[VIEWS] = { "comm", "path", "name" };

	fprintf(out, "# %.3f s to %.3f s", (double)period->from_ns / NSEC_PER_SEC,
		(double)period->to_ns / NSEC_PER_SEC);
	if (period->lost)
		fprintf(out, ", %" PRIu64 " events lost", period->lost);
	fputc('\n', out);
	if (view != VIEW_FILE)
		fprintf(out, "%7s ", view == VIEW_PROCESS ? "pid" : "device");
	for (int column = 0; column < COLUMNS; column++)
		fprintf(out, "%*s ", column_width(column), top_column_name(column));
	fprintf(out, "%s\n", names[view]);
}

static void print_row(const struct activity_row *row, enum activity_view view,
		      struct buffer *escaped, FILE *out)
{
	char spare[64];
	const char *name = top_row_name(row, view, spare);
	char *text = buffer_room(escaped, ESCAPED_SIZE(strlen(name)));
	uint64_t value;

	if (!text)
		return;
	escape_name(text, name);
	if (view != VIEW_FILE)
		fprintf(out, "%7s ", top_row_id(row, view).text);
	for (int column = 0; column < COLUMNS; column++) {
		if (activity_value(row, column, &value))
			fprintf(out, "%*" PRIu64 " ", column_width(column), value);
		else
			fprintf(out, "%*s ", column_width(column), "-");
	}
	fprintf(out, "%s\n", text);
}

int top_print(const struct activity *activity, const struct top_view *view, FILE *out)
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	const struct activity_row **rows = activity_sorted(period, view->view, view->sort);
	struct buffer escaped = { 0 };
	int error;

	if (!rows)
		return -ENOMEM;
	print_header(period, view->view, out);
	for (size_t i = 0; rows[i]; i++)
		print_row(rows[i], view->view, &escaped, out);
	fputc('\n', out);
	error = escaped.failed ? out_of_memory() : 0;
	buffer_free(&escaped);
	free(rows);
	return error;
}
