/* SPDX-License-Identifier: GPL-2.0 */
/* The table of the top command. Functions that return an error have reported it. */
#ifndef OUTPUT_TOP_TOP_H
#define OUTPUT_TOP_TOP_H

#include <stdio.h>

#include "analysis/activity.h"
#include "output/usage_columns.h"

struct top_view {
	unsigned int grouping, chosen; /* the one on show, and the one that --by gave */
	const struct usage_column *sort; /* NULL for disk bytes, read and written */
	bool total; /* everything so far, in place of the latest interval */
	bool ended; /* no more will come */
	bool quit;
	size_t first_row;
};

/* The columns that top shows: the first after NULL, and NULL after the last. */
const struct usage_column *top_next_column(const struct usage_column *column);
/* Likewise the late ones that this trace has. */
const struct usage_column *top_next_late_column(const struct activity *activity,
						const struct usage_column *column);
struct cell top_cell(const struct activity *activity, const struct usage_column *column,
		     const struct usage *row);
/* The rows on show, largest first, for free(). NULL means no memory. */
struct usage **top_rows(struct activity *activity, const struct top_view *view, size_t *count);
/* "pid", "tid" or "device": what top_row_id() gives. NULL if the rows have no such column. */
const char *top_id_name(const struct top_view *view);
struct quantity top_row_id(const struct usage *row);
/* Never NULL. The text is raw, and may lie in @spare. */
const char *top_row_name(const struct activity *activity, const struct top_view *view,
			 const struct usage *row, char spare[static 64]);

/* Exact amounts, in columns that white space parts. */
int top_print(struct activity *activity, const struct top_view *view, FILE *out);
/* One line, whose groups are like those of report --json. */
int top_print_json(struct activity *activity, const struct top_view *view, FILE *out);

/* These two need an open screen. */
int top_draw(struct activity *activity, struct top_view *view);
/* Waits for a key, as screen_key() does, and obeys it. Returns whether one came. */
bool top_take_key(struct top_view *view, int wait_ms);

#endif
