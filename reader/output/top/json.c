// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "output/top/top.h"

static int put_groups(struct json_writer *json, struct activity *activity,
		      const struct top_view *view, const struct usage_table *usage)
{
	/* Readahead is known to be unused only long after its interval. */
	unsigned int known = usage_known(&activity->info) & ~NEEDS_FILES;
	size_t count;
	struct usage **rows = top_rows(activity, view, &count);
	const struct group_table of = { &groupings[view->grouping], usage, "name", known };
	struct table table = { { "groups" } };

	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		table_row(&table, NULL, true);
		table_group_row(&table, &of, rows[i], NULL);
	}
	if (!table.failed)
		table_put_json(json, &table, NULL);
	table_free(&table);
	free(rows);
	return table.failed ? -ENOMEM : 0;
}

int top_print_json(struct activity *activity, const struct top_view *view, FILE *out)
{
	const struct activity_period *period = view->total ? &activity->total : &activity->latest;
	struct buffer text = { 0 };
	struct json_writer json = { .out = &text, .flat_depth = 1 };
	int error;

	json_open(&json, NULL, '{');
	json_unsigned(&json, "from_ns", period->from_ns);
	json_unsigned(&json, "to_ns", period->to_ns);
	json_unsigned_if(&json, "wall_start_ns", activity->info.wall_start_ns,
			 activity->info.wall_start_ns);
	json_unsigned(&json, "lost", period->lost);
	filters_put_json(&json, "filters", &activity->info);
	error = put_groups(&json, activity, view, &period->usage.tables[view->grouping]);
	json_close(&json, '}');
	error = error ?: json_flush(&json, out);
	buffer_free(&text);
	return error;
}
