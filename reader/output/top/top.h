/* SPDX-License-Identifier: GPL-2.0 */
/* The table of the top command. Functions that return an error have reported it. */
#ifndef OUTPUT_TOP_TOP_H
#define OUTPUT_TOP_TOP_H

#include <stdio.h>

#include "analysis/activity.h"
#include "util/units.h"

struct top_view {
	enum activity_view view;
	enum activity_column sort;
	bool total; /* everything so far, in place of the latest interval */
	bool ended; /* no more will come */
	bool quit;
	size_t first_row;
};

/* "read_bytes": in the header for pipes, and for --sort. */
const char *top_column_name(enum activity_column column);
/* A pid, "8:1" or "-". */
struct quantity top_row_id(const struct activity_row *row, enum activity_view view);
/* Never NULL. The text is raw, and may lie in @spare. */
const char *top_row_name(const struct activity_row *row, enum activity_view view,
			 char spare[static 64]);

/* Exact amounts, in columns that white space parts. */
int top_print(const struct activity *activity, const struct top_view *view, FILE *out);

/* These two need an open screen. */
int top_draw(const struct activity *activity, struct top_view *view);
/* Waits for a key, as screen_key() does, and obeys it. Returns whether one came. */
bool top_take_key(struct top_view *view, int wait_ms);

#endif
