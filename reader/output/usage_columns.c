// SPDX-License-Identifier: GPL-2.0
#include "output/usage_columns.h"

#define TIMED (NEEDS_CALLS | NEEDS_RESULTS)

/* Scripts find the columns of top --batch by their place, so those keep their order. */
const struct usage_column usage_columns[] = {
	{ "calls", "CALLS", "CALLS", UNIT_COUNT, NEEDS_CALLS, USAGE_CALLS },
	{ "read_bytes", "READ", "READ", UNIT_BYTES, NEEDS_CALLS, USAGE_READ_BYTES },
	{ "write_bytes", "WRITTEN", "WRITE", UNIT_BYTES, NEEDS_CALLS, USAGE_WRITE_BYTES },
	{ "wait_ns", "WAITED", NULL, UNIT_DURATION, TIMED, USAGE_WAIT_NS },
	{ "fsyncs", "FSYNCS", NULL, UNIT_COUNT, NEEDS_CALLS, USAGE_FSYNCS },
	{ "fsync_ns", NULL, NULL, UNIT_DURATION, TIMED, USAGE_FSYNC_NS },
	{ "sequential_ratio", "SEQ", NULL, UNIT_RATIO, 0, USAGE_SEQUENTIAL_CALLS,
	  USAGE_FOLLOWING_CALLS },
	{ "hit_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE, USAGE_HIT_PAGES },
	{ "miss_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE, USAGE_MISS_PAGES },
	{ "hit_ratio", "HITS", NULL, UNIT_RATIO, 0, USAGE_HIT_PAGES, USAGE_READ_PAGES },
	{ "hit_percent", NULL, "HIT", UNIT_PERCENT, 0, USAGE_HIT_PAGES, USAGE_READ_PAGES },
	{ "readahead_unused_pages", NULL, NULL, UNIT_COUNT, NEEDS_CACHE | NEEDS_FILES,
	  USAGE_UNUSED_PAGES },
	{ "call_ns", NULL, "LAT", UNIT_DURATION, 0, USAGE_TIMED_CALL_NS, USAGE_TIMED_CALLS },
	{ "requests", NULL, "REQS", UNIT_COUNT, NEEDS_BLOCK | NEEDS_REQUESTS, USAGE_REQUESTS },
	{ "disk_read_bytes", "DISK READ", "DISK-R", UNIT_BYTES, NEEDS_BLOCK,
	  USAGE_DISK_READ_BYTES },
	{ "disk_write_bytes", "DISK WRITE", "DISK-W", UNIT_BYTES, NEEDS_BLOCK,
	  USAGE_DISK_WRITE_BYTES },
	{ "disk_ns", NULL, "D-LAT", UNIT_DURATION, 0, USAGE_TIMED_REQUEST_NS,
	  USAGE_TIMED_REQUESTS },
	{ 0 },
};

unsigned int usage_known(const struct trace_info *info)
{
	bool classic = info->options & IOTRACE_OPTION_CLASSIC;

	return (info->layers & IOTRACE_LAYER_VFS ? NEEDS_CALLS : 0) |
	       (info->layers & IOTRACE_LAYER_CACHE ? NEEDS_CACHE : 0) |
	       (info->layers & IOTRACE_LAYER_BLOCK ? NEEDS_BLOCK : 0) |
	       (classic || (info->options & IOTRACE_OPTION_NO_RESULTS) ? 0 : NEEDS_RESULTS) |
	       (classic || info->imported ? 0 : NEEDS_FILES) | NEEDS_REQUESTS;
}

struct cell usage_cell(const struct usage_column *column, unsigned int known,
		       const struct usage *row)
{
	uint64_t amount = row->counters[column->counter];
	uint64_t per = column->per ? row->counters[column->per] : 1;

	if ((column->needs & ~known) || !per)
		return (struct cell){ 0 };
	if (unit_is_real(column->unit))
		return (struct cell){ true, .real = (double)amount / per };
	return (struct cell){ true,
			      .whole = (column->unit == UNIT_PERCENT ? 100 : 1) * amount / per };
}

void table_usage_columns(struct table *table)
{
	for (const struct usage_column *column = usage_columns; column->key; column++)
		table_column(table, column->key, column->title, column->unit);
}

void table_usage(struct table *table, unsigned int known, const struct usage *row)
{
	for (const struct usage_column *column = usage_columns; column->key; column++)
		table_cell(table, usage_cell(column, known, row));
}
