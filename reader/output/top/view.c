// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "output/top/screen.h"
#include "output/top/top.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/message.h"

#define HEADER_ROW 2
#define ID_WIDTH 8

enum cell_kind {
	CELL_COUNT,
	CELL_BYTES,
	CELL_PERCENT,
	CELL_DURATION
};

static const struct {
	const char *heading;
	int width;
	enum cell_kind kind;
} layout[COLUMNS] = {
	[COLUMN_CALLS] = { "CALLS", 6, CELL_COUNT },
	[COLUMN_READ] = { "READ", 6, CELL_BYTES },
	[COLUMN_WRITTEN] = { "WRITE", 6, CELL_BYTES },
	[COLUMN_HIT_RATIO] = { "HIT", 5, CELL_PERCENT },
	[COLUMN_CALL_LATENCY] = { "LAT", 6, CELL_DURATION },
	[COLUMN_REQUESTS] = { "REQS", 6, CELL_COUNT },
	[COLUMN_DISK_READ] = { "DISK-R", 7, CELL_BYTES },
	[COLUMN_DISK_WRITTEN] = { "DISK-W", 7, CELL_BYTES },
	[COLUMN_DISK_LATENCY] = { "D-LAT", 6, CELL_DURATION },
};

/* At most five characters: "512", "1.5M", "41ms". */
static struct quantity compact(double value, enum cell_kind kind)
{
	static const char *const units[][7] = {
		[CELL_COUNT] = { "", "k", "M", "G", "T" },
		[CELL_BYTES] = { "", "K", "M", "G", "T", "P" },
		[CELL_PERCENT] = { "%" },
		[CELL_DURATION] = { "ns", "us", "ms", "s" },
	};
	const char *const *unit = units[kind];
	struct quantity quantity;

	for (; value >= 999.5 && unit[1]; unit++)
		value /= kind == CELL_BYTES ? 1024 : 1000;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f%s",
		 value < 9.95 && (unit != units[kind] || value != (int)value), value, *unit);
	return quantity;
}

/* Right-aligned, after a space. Returns where the next cell goes. */
static int put_cell(int row, int x, int width, enum screen_style style, const char *text)
{
	char padded[64];

	snprintf(padded, sizeof(padded), "%*s", width, text);
	screen_put(row, x, width, style, padded);
	return x + width;
}

static bool is_sorted_by(const struct top_view *view, enum activity_column column)
{
	if (view->sort == COLUMN_DISK_BYTES)
		return column == COLUMN_DISK_READ || column == COLUMN_DISK_WRITTEN;
	return view->sort == column;
}

static void draw_header(const struct top_view *view)
{
	static const char *const names[VIEWS] = { " COMMAND", " FILE", " NAME" };
	int x = 0;

	if (view->view != VIEW_FILE)
		x = put_cell(HEADER_ROW, x, ID_WIDTH, STYLE_BAR,
			     view->view == VIEW_PROCESS ? "PID" : "DEVICE");
	for (int column = 0; column < COLUMNS; column++)
		x = put_cell(HEADER_ROW, x, layout[column].width,
			     is_sorted_by(view, column) ? STYLE_MARKED : STYLE_BAR,
			     layout[column].heading);
	screen_put(HEADER_ROW, x, MAX(screen_columns() - x, ID_WIDTH), STYLE_BAR,
		   names[view->view]);
}

static void draw_row(int y, const struct activity_row *row, enum activity_view view, double seconds,
		     struct buffer *escaped)
{
	char spare[64];
	const char *name = top_row_name(row, view, spare);
	char *text = buffer_room(escaped, ESCAPED_SIZE(strlen(name)));
	int x = 0;

	if (!text)
		return;
	if (view != VIEW_FILE)
		x = put_cell(y, x, ID_WIDTH, STYLE_PLAIN, top_row_id(row, view).text);
	for (int column = 0; column < COLUMNS; column++) {
		enum cell_kind kind = layout[column].kind;
		struct quantity cell = { "-" };
		uint64_t value;

		if (activity_value(row, column, &value))
			cell = compact(value / (kind <= CELL_BYTES ? seconds : 1), kind);
		x = put_cell(y, x, layout[column].width, STYLE_PLAIN, cell.text);
	}
	escape_text(text, name);
	screen_put(y, x + 1, screen_columns() - x - 1, STYLE_PLAIN, text);
}

static void put_line(int row, enum screen_style style, const char *text)
{
	screen_put(row, 0, strlen(text), style, text);
}

static void draw_summary(const struct activity *activity, const struct top_view *view,
			 const struct activity_period *period)
{
	char host[ESCAPED_SIZE(sizeof(activity->info.host))], line[sizeof(host) + 128];

	escape_text(host, activity->info.host);
	snprintf(line, sizeof(line), "iotrace top  %.1f s to %.1f s, %s%s  %s",
		 (double)period->from_ns / NSEC_PER_SEC, (double)period->to_ns / NSEC_PER_SEC,
		 view->total ? "totals" : "per second", view->ended ? ", trace ended" : "", host);
	put_line(0, STYLE_BOLD, line);
	if (activity->total.lost) {
		snprintf(line, sizeof(line), "%s events lost so far: these figures are too low",
			 format_count(activity->total.lost).text);
		put_line(1, STYLE_BOLD, line);
	}
	put_line(screen_rows() - 1, STYLE_PLAIN,
		 "p processes  f files  d devices  t totals  < > sort  Up Down scroll  q quit");
}

static int visible_rows(void)
{
	return MAX(screen_rows() - HEADER_ROW - 2, 1);
}

int top_draw(const struct activity *activity, struct top_view *view)
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	const struct activity_row **rows = activity_sorted(period, view->view, view->sort);
	double seconds = view->total ? 1 : (double)(period->to_ns - period->from_ns) / NSEC_PER_SEC;
	size_t count = period->tables[view->view].count;
	struct buffer escaped = { 0 };
	int error;

	if (!rows)
		return -ENOMEM;
	view->first_row = MIN(view->first_row, count - MIN(count, visible_rows()));
	screen_clear();
	draw_summary(activity, view, period);
	draw_header(view);
	for (int i = 0; i < visible_rows() && rows[view->first_row + i]; i++)
		draw_row(HEADER_ROW + 1 + i, rows[view->first_row + i], view->view, seconds,
			 &escaped);
	if (!count)
		put_line(HEADER_ROW + 1, STYLE_PLAIN,
			 period->to_ns ? " No I/O in this time." :
					 " Waiting for the first interval.");
	screen_show();
	error = escaped.failed ? out_of_memory() : 0;
	buffer_free(&escaped);
	free(rows);
	return error;
}

bool top_take_key(struct top_view *view, int wait_ms)
{
	int key = screen_key(wait_ms);

	switch (key) {
	case 'p':
	case 'f':
	case 'd':
		view->view = key == 'p' ? VIEW_PROCESS : key == 'f' ? VIEW_FILE : VIEW_DEVICE;
		view->first_row = 0;
		break;
	case 't':
		view->total = !view->total;
		break;
	case '<':
	case SCREEN_LEFT:
		view->sort = (view->sort + COLUMNS) % (COLUMNS + 1);
		break;
	case '>':
	case SCREEN_RIGHT:
		view->sort = (view->sort + 1) % (COLUMNS + 1);
		break;
	case SCREEN_UP:
	case SCREEN_PAGE_UP:
		view->first_row -= MIN(view->first_row, key == SCREEN_UP ? 1 : visible_rows());
		break;
	case SCREEN_DOWN:
	case SCREEN_PAGE_DOWN:
		view->first_row += key == SCREEN_DOWN ? 1 : visible_rows();
		break;
	case 'q':
	case SCREEN_HANGUP:
		view->quit = true;
		break;
	}
	return key != SCREEN_NO_KEY;
}
