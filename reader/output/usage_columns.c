// SPDX-License-Identifier: GPL-2.0
#include "output/usage_columns.h"

#define MOVED (NEEDS_CALLS | NEEDS_BYTES_MOVED)
#define TIMED (NEEDS_CALLS | NEEDS_RESULTS)

static void put_reasons(struct json_writer *json, const char *key, const void *data)
{
	const struct usage *row = data;

	json_open(json, key, '{');
	for (int reason = 0; reason < REASONS; reason++)
		json_unsigned(json, wait_reason_name(reason),
			      row->counters[USAGE_REASON_NS + reason]);
	json_close(json, '}');
}

static struct cell reasons_cell(const struct usage *row)
{
	return (struct cell){ true, .nested = { put_reasons, row } };
}

static struct cell main_wait_cell(const struct usage *row)
{
	return (struct cell){ row->counters[USAGE_WAIT_NS],
			      .text = (char *)wait_reason_name(usage_main_wait(row)) };
}

/* Scripts find the columns of top --batch by their place, so a new one there must be .late. */
const struct usage_column usage_columns[] = {
	{ "calls", "CALLS", "CALLS", UNIT_COUNT, NEEDS_CALLS, USAGE_CALLS, .words = "calls" },
	{ "read_bytes", "READ", "READ", UNIT_BYTES, MOVED, USAGE_READ_BYTES,
	  .words = "bytes read" },
	{ "write_bytes", "WRITTEN", "WRITE", UNIT_BYTES, MOVED, USAGE_WRITE_BYTES,
	  .words = "bytes written" },
	{ "unconfirmed_read_bytes", "ASKED TO READ", NULL, UNIT_BYTES, NEEDS_CALLS,
	  USAGE_UNCONFIRMED_READ_BYTES, .rare = true },
	{ "unconfirmed_write_bytes", "ASKED TO WRITE", NULL, UNIT_BYTES, NEEDS_CALLS,
	  USAGE_UNCONFIRMED_WRITE_BYTES, .rare = true },
	{ "wait_ns", "WAITED", NULL, UNIT_DURATION, TIMED, USAGE_WAIT_NS,
	  .words = "the time in calls" },
	{ "fsyncs", "FSYNCS", NULL, UNIT_COUNT, NEEDS_CALLS, USAGE_FSYNCS, .words = "fsyncs" },
	{ "fsync_ns", NULL, NULL, UNIT_DURATION, TIMED, USAGE_FSYNC_NS },
	{ "sequential_ratio", "SEQ", NULL, UNIT_RATIO, 0, USAGE_SEQUENTIAL_CALLS,
	  USAGE_FOLLOWING_CALLS },
	{ "hit_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE, USAGE_HIT_PAGES },
	{ "miss_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE, USAGE_MISS_PAGES },
	{ "hit_ratio", "HITS", NULL, UNIT_RATIO, 0, USAGE_HIT_PAGES, USAGE_READ_PAGES,
	  .words = "the hit ratio" },
	{ "hit_percent", NULL, "HIT", UNIT_PERCENT, 0, USAGE_HIT_PAGES, USAGE_READ_PAGES },
	{ "readahead_unused_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE | NEEDS_FILES,
	  USAGE_UNUSED_PAGES },
	{ "call_ns", NULL, "LAT", UNIT_DURATION, 0, USAGE_TIMED_CALL_NS, USAGE_TIMED_CALLS },
	{ "requests", NULL, "REQS", UNIT_COUNT, NEEDS_BLOCK | NEEDS_REQUESTS, USAGE_REQUESTS,
	  .words = "disk requests" },
	{ "disk_read_bytes", "DISK READ", "DISK-R", UNIT_BYTES, NEEDS_BLOCK, USAGE_DISK_READ_BYTES,
	  .words = "bytes read from disk" },
	{ "disk_write_bytes", "DISK WRITE", "DISK-W", UNIT_BYTES, NEEDS_BLOCK,
	  USAGE_DISK_WRITE_BYTES, .words = "bytes written to disk" },
	{ "disk_ns", NULL, "D-LAT", UNIT_DURATION, 0, USAGE_TIMED_REQUEST_NS,
	  USAGE_TIMED_REQUESTS },
	{ "meta_calls", "META", "META", UNIT_COUNT, NEEDS_META, USAGE_META_CALLS,
	  .words = "metadata calls", .late = true },
	{ "reasons", NULL, NULL, UNIT_NESTED, TIMED, .cell = reasons_cell },
	{ "main_wait", "MAIN WAIT", "MAIN WAIT", UNIT_TEXT, TIMED | NEEDS_WAITS,
	  .cell = main_wait_cell, .late = true },
	{ 0 },
};

unsigned int usage_known(const struct trace_info *info)
{
	bool classic = info->options & IOTRACE_OPTION_CLASSIC;

	return (info->layers & IOTRACE_LAYER_VFS ? NEEDS_CALLS : 0) |
	       (info->layers & IOTRACE_LAYER_META ? NEEDS_META : 0) |
	       (info->layers & IOTRACE_LAYER_CACHE ? NEEDS_CACHE : 0) |
	       (info->layers & IOTRACE_LAYER_WAIT && !classic ? NEEDS_WAITS : 0) |
	       (info->layers & IOTRACE_LAYER_BLOCK ? NEEDS_BLOCK : 0) |
	       (classic || (info->options & IOTRACE_OPTION_NO_RESULTS) ? 0 : NEEDS_RESULTS) |
	       (!classic && (info->options & IOTRACE_OPTION_NO_RESULTS) ? 0 : NEEDS_BYTES_MOVED) |
	       (classic || info->imported ? 0 : NEEDS_FILES) | NEEDS_REQUESTS;
}

unsigned int usage_known_in(const struct summary *summary)
{
	return usage_known(&summary->info) & ~(summary->steps_only ? NEEDS_REQUESTS : 0);
}

struct cell usage_cell(const struct usage_column *column, unsigned int known,
		       const struct usage *row)
{
	uint64_t amount = row->counters[column->counter];
	uint64_t per = column->per ? row->counters[column->per] : 1;

	if ((column->needs & ~known) || !per)
		return (struct cell){ 0 };
	if (column->cell)
		return column->cell(row);
	if (unit_is_real(column->unit))
		return (struct cell){ true, .real = (double)amount / per };
	return (struct cell){ true,
			      .whole = (column->unit == UNIT_PERCENT ? 100 : 1) * amount / per };
}

void usage_put_json(struct json_writer *json, unsigned int known, const struct usage *row)
{
	for (const struct usage_column *column = usage_columns; column->key; column++) {
		const struct cell cell = usage_cell(column, known, row);

		cell_put_json(json, column->key, &cell, column->unit);
	}
}

static void put_earlier_names(struct json_writer *json, const char *key, const void *data)
{
	const struct usage *row = data;

	json_open(json, key, '[');
	for (int i = 0; i < USAGE_EARLIER_NAMES && row->earlier_names[i]; i++)
		json_string(json, NULL, row->earlier_names[i]);
	json_close(json, ']');
}

/* A task's name is short and leads its row. Other names can be long, so they end it. */
void table_group_row(struct table *table, const struct group_table *of, const struct usage *row,
		     const char *label)
{
	const struct group *group = &row->group;
	bool is_task = group->key && !group->is_cgroup;
	unsigned int numbers = of->grouping->numbers;

	if (numbers & HAS_PID)
		table_whole_if(table, "pid", "PID", UNIT_ID, is_task, group->pid);
	if (numbers & HAS_TID)
		table_whole_if(table, "tid", "TID", UNIT_ID, is_task, group->tid);
	if (numbers & HAS_INODE)
		table_whole_if(table, "inode", NULL, UNIT_ID, group->key, group->ino);
	if (numbers & HAS_DEV)
		table_device(table, "dev", NULL, group->dev);
	table_text(table, of->name_key, NULL, row == &of->usage->others ? "[others]" : group->name);
	if (numbers & HAS_INODE)
		table_nested(table, "earlier_paths", put_earlier_names, row);
	if (numbers & HAS_PID)
		table_text(table, NULL, of->grouping->heading, label);
	for (const struct usage_column *column = usage_columns; column->key; column++) {
		const struct cell cell = usage_cell(column, of->known, row);
		const char *title = column->rare && !cell.whole ? NULL : column->title;

		table_cell(table, (struct column){ column->key, title, column->unit }, cell);
	}
	if (!(numbers & HAS_PID))
		table_text(table, NULL, of->grouping->heading, label);
}
