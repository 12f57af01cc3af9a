// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "output/top/screen.h"
#include "output/top/top.h"
#include "util/buffer.h"
#include "util/escape.h"
#include "util/message.h"

#define HEADER_ROW 2
#define ID_WIDTH 8
#define WAIT_WIDTH 15
#define WIDE_SCREEN 110

/* At most five characters: "512", "1.5M", "41ms". */
static struct quantity compact(double value, enum unit kind)
{
	static const char *const units[][7] = {
		[UNIT_COUNT] = { "", "k", "M", "G", "T" },
		[UNIT_BYTES] = { "", "K", "M", "G", "T", "P" },
		[UNIT_PERCENT] = { "%" },
		[UNIT_DURATION] = { "ns", "us", "ms", "s" },
	};
	const char *const *unit = units[kind];
	struct quantity quantity;

	for (; value >= 999.5 && unit[1]; unit++)
		value /= kind == UNIT_BYTES ? 1024 : 1000;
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

static int width_of(const struct usage_column *column)
{
	if (unit_is_text(column->unit))
		return WAIT_WIDTH;
	return MAX(strlen(column->top_title) + 1, column->unit == UNIT_PERCENT ? 5 : 6);
}

static bool is_sorted_by(const struct top_view *view, const struct usage_column *column)
{
	if (view->sort)
		return view->sort == column;
	return column->counter == USAGE_DISK_READ_BYTES ||
	       column->counter == USAGE_DISK_WRITE_BYTES;
}

static const struct usage_column *next_on_screen(const struct activity *activity,
						 const struct usage_column *column)
{
	const struct usage_column *next = column && column->late ? NULL : top_next_column(column);

	if (next || screen_columns() < WIDE_SCREEN)
		return next;
	return top_next_late_column(activity, column && column->late ? column : NULL);
}

static void draw_header(const struct activity *activity, const struct top_view *view)
{
	char text[32];
	int x = 0;

	snprintf(text, sizeof(text), "%s", top_id_name(view) ?: "");
	for (char *letter = text; *letter; letter++)
		*letter = toupper(*letter);
	if (*text)
		x = put_cell(HEADER_ROW, x, ID_WIDTH, STYLE_BAR, text);
	for (const struct usage_column *column = NULL; (column = next_on_screen(activity, column));)
		x = put_cell(HEADER_ROW, x, width_of(column),
			     is_sorted_by(view, column) ? STYLE_MARKED : STYLE_BAR,
			     column->top_title);
	snprintf(text, sizeof(text), " %s", groupings[view->grouping].heading);
	screen_put(HEADER_ROW, x, MAX(screen_columns() - x, (int)strlen(text)), STYLE_BAR, text);
}

static void draw_row(int y, const struct activity *activity, const struct top_view *view,
		     const struct usage *row, double seconds, struct buffer *escaped)
{
	char spare[64];
	const char *name = top_row_name(activity, view, row, spare);
	char *text = buffer_room(escaped, ESCAPED_SIZE(strlen(name)) + WAIT_WIDTH + 3);
	enum wait_reason wait = usage_main_wait(row);
	int x = 0, length;

	if (!text)
		return;
	if (top_id_name(view))
		x = put_cell(y, x, ID_WIDTH, STYLE_PLAIN, top_row_id(row).text);
	for (const struct usage_column *column = NULL;
	     (column = next_on_screen(activity, column));) {
		struct cell cell = top_cell(activity, column, row);
		struct quantity shown = { "-" };

		if (cell.known && unit_is_text(column->unit))
			snprintf(shown.text, sizeof(shown.text), "%s", cell.text);
		else if (cell.known)
			shown = compact(cell.whole / (column->per ? 1 : seconds), column->unit);
		x = put_cell(y, x, width_of(column), STYLE_PLAIN, shown.text);
	}
	length = escape_text(text, name);
	if (screen_columns() < WIDE_SCREEN && wait != REASON_CPU && wait != REASON_UNKNOWN &&
	    x + length + (int)strlen(wait_reason_name(wait)) + 4 <= screen_columns())
		sprintf(text + length, " (%s)", wait_reason_name(wait));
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
	*line = '\0';
	if (activity->total.lost)
		snprintf(line, sizeof(line), "%s events lost so far: these figures are too low. ",
			 format_count(activity->total.lost).text);
	put_line(1, STYLE_BOLD, line);
	screen_put(1, strlen(line), screen_columns() - strlen(line), STYLE_PLAIN,
		   filters_describe_escaped(&activity->info).text);
	put_line(screen_rows() - 1, STYLE_PLAIN,
		 "p processes  f files  d devices  b --by  t totals  < > sort  Up Down  q quit");
}

static int visible_rows(void)
{
	return MAX(screen_rows() - HEADER_ROW - 2, 1);
}

int top_draw(struct activity *activity, struct top_view *view)
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	double seconds = view->total ? 1 : (double)(period->to_ns - period->from_ns) / NSEC_PER_SEC;
	size_t count;
	struct usage **rows = top_rows(activity, view, &count);
	struct buffer escaped = { 0 };
	int error;

	if (!rows)
		return -ENOMEM;
	view->first_row = MIN(view->first_row, count - MIN(count, visible_rows()));
	screen_clear();
	draw_summary(activity, view, period);
	draw_header(activity, view);
	for (int i = 0; i < visible_rows() && view->first_row + i < count; i++)
		draw_row(HEADER_ROW + 1 + i, activity, view, rows[view->first_row + i], seconds,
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

static const struct usage_column *previous_column(const struct usage_column *column)
{
	const struct usage_column *before = NULL;

	while (top_next_column(before) != column)
		before = top_next_column(before);
	return before;
}

bool top_take_key(struct top_view *view, int wait_ms)
{
	int key = screen_key(wait_ms);

	switch (key) {
	case 'p':
	case 'f':
	case 'd':
		view->grouping = key == 'p' ? GROUP_PROCESS :
				 key == 'f' ? GROUP_FILE :
					      GROUP_DEVICE;
		view->first_row = 0;
		break;
	case 'b':
		view->grouping = view->chosen;
		view->first_row = 0;
		break;
	case 't':
		view->total = !view->total;
		break;
	case '<':
	case SCREEN_LEFT:
		view->sort = previous_column(view->sort);
		break;
	case '>':
	case SCREEN_RIGHT:
		view->sort = top_next_column(view->sort);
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
