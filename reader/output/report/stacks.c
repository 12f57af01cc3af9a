// SPDX-License-Identifier: GPL-2.0
/* The code that made the calls: the table of call sites, and the data of the page's flame graph. */
#include <stdlib.h>

#include "output/palette.h"
#include "output/report/report.h"
#include "util/message.h"

/* The page holds the longest stacks that fit in this, and one row for the rest. */
#define FLAME_BYTES_MAX (512U << 10)

static enum wait_reason main_reason(const struct stack_time *row)
{
	enum wait_reason longest = 0;

	for (int reason = 0; reason < REASONS; reason++)
		if (row->reason_ns[reason] > row->reason_ns[longest])
			longest = reason;
	return longest;
}

static void add_site_cells(struct table *table, const struct user_stack *stack)
{
	static const struct user_frame unknown = { "", "", "" };
	unsigned int first = stack ? site_start(stack) : 0, depth = stack ? stack->depth : 0;
	const struct user_frame *frame = depth ? &stack->frames[first] : &unknown;
	struct buffer chain = { 0 };

	for (unsigned int i = first; i < MIN(depth, first + SITE_FRAMES); i++) {
		buffer_printf(&chain, "%s", i > first ? " < " : "");
		user_frame_label(&stack->frames[i], &chain);
	}
	table_text(table, "function", NULL, *frame->function ? frame->function : NULL);
	table_text(table, "object", NULL, *frame->object ? frame->object : NULL);
	table_whole_if(table, "offset", NULL, UNIT_COUNT, *frame->object, frame->offset);
	table_text(table, NULL, "AT", depth ? user_frame_place(frame).text : NULL);
	table_text(table, "site", "CALLED FROM", stack ? chain.data : "[other stacks]");
	if (chain.failed)
		table->failed = out_of_memory();
	buffer_free(&chain);
}

void report_add_site_table(struct report *report)
{
	struct table *table = report_table(
		report, "call_sites", "Call sites that waited most",
		"Only calls whose stack was taken count. The innermost function comes first.",
		TABLE_LIST);
	struct stack_time *sites;
	size_t count;

	sites = stack_times_rank(&report->summary->stack_times, true, &count);
	table->failed = !sites;
	for (size_t i = 0; sites && i < MIN(count, report->row_limit); i++) {
		table_row(table, NULL, true);
		table_whole(table, "ns", "TIME", UNIT_DURATION, sites[i].ns);
		table_whole(table, "calls", "CALLS", UNIT_COUNT, sites[i].calls);
		table_whole(table, "max_ns", "MAX", UNIT_DURATION, sites[i].max_ns);
		table_text(table, "op", "OP", operation_type_name(sites[i].type));
		table_text(table, "reason", "MOSTLY", wait_reason_name(main_reason(&sites[i])));
		table_text(table, "comm", "PROGRAM", sites[i].stack ? sites[i].program : NULL);
		add_site_cells(table, sites[i].stack);
	}
	table->left_out = count - table->row_count;
	free(sites);
}

/* [[name, ...], [nanoseconds for each reason, ...]] */
static void put_stack(struct json_writer *json, const struct stack_time *row)
{
	struct buffer names = { 0 };

	stack_time_names(row, &names);
	json->out->failed |= names.failed;
	json_open(json, NULL, '[');
	json_open(json, NULL, '[');
	for (size_t at = 0; !names.failed && at < names.length; at += strlen(names.data + at) + 1)
		json_string(json, NULL, names.data + at);
	json_close(json, ']');
	json_open(json, NULL, '[');
	for (int reason = 0; reason < REASONS; reason++)
		json_unsigned(json, NULL, row->reason_ns[reason]);
	json_close(json, ']');
	json_close(json, ']');
	buffer_free(&names);
}

static void put_reasons(struct json_writer *json)
{
	json_open(json, "reasons", '[');
	for (int reason = 0; reason < REASONS; reason++) {
		char color[16];

		snprintf(color, sizeof(color), "#%06x", reason_color(reason));
		json_open(json, NULL, '[');
		json_string(json, NULL, wait_reason_name(reason));
		json_string(json, NULL, color);
		json_close(json, ']');
	}
	json_close(json, ']');
}

int report_put_flames(struct json_writer *json, const struct stack_times *times)
{
	struct stack_time rest = { 0 }, *rows;
	size_t count, shown = 0;

	rows = stack_times_rank(times, false, &count);
	if (!rows)
		return -ENOMEM;
	json_open(json, NULL, '{');
	put_reasons(json);
	json_open(json, "stacks", '[');
	while (shown < count && json->out->length < FLAME_BYTES_MAX)
		put_stack(json, &rows[shown++]);
	for (size_t i = shown; i < count; i++)
		for (int reason = 0; reason < REASONS; reason++)
			rest.reason_ns[reason] += rows[i].reason_ns[reason];
	if (shown < count)
		put_stack(json, &rest);
	json_close(json, ']');
	json_close(json, '}');
	free(rows);
	return 0;
}
