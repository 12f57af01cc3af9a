// SPDX-License-Identifier: GPL-2.0
/* The tables that btt cannot give: who did the I/O, to which files, and what the cache made of it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/report/report.h"
#include "output/usage_columns.h"
#include "util/message.h"

/* The search is quadratic, and a longer table is for programs, which get the numbers anyway. */
#define NAMESAKE_ROWS_MAX 1000

static bool has_layer(const struct summary *summary, unsigned int layer)
{
	return summary->info.layers & layer;
}

static bool knows_bytes_moved(const struct summary *summary)
{
	return usage_known(&summary->info) & NEEDS_BYTES_MOVED;
}

static bool is_timed(const struct summary *summary)
{
	return has_layer(summary, IOTRACE_LAYER_VFS) &&
	       !(summary->info.options & (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS));
}

static bool has_namesake(struct usage *const *rows, size_t count, const struct usage *row)
{
	for (size_t i = 0; count <= NAMESAKE_ROWS_MAX && i < count; i++)
		if (rows[i] != row && rows[i]->group.name &&
		    !strcmp(rows[i]->group.name, row->group.name))
			return true;
	return false;
}

/* What people read in the place of a name. Namesakes get their numbers too. */
static void make_label(struct buffer *label, const struct usage_table *usage,
		       struct usage *const *rows, size_t count, const struct usage *row)
{
	const struct group *group = &row->group;
	bool numbered = group->dev && (!group->name || has_namesake(rows, count, row));

	label->length = 0;
	if (row == &usage->others)
		buffer_printf(label, "[%s others]", format_count(usage->folded).text);
	else if (group->is_cgroup && group->name)
		buffer_printf(label, "[cgroup %s]", group->name);
	else if (group->name)
		buffer_printf(label, "%s%s", *group->name ? group->name : "[unnamed]",
			      numbered ? " " : "");
	else if (!numbered)
		buffer_printf(label, "[unknown]");
	if (numbered && group->ino)
		buffer_printf(label, "[inode %" PRIu64 " of %s]", group->ino,
			      format_device(group->dev).text);
	else if (numbered)
		buffer_printf(label, "[device %s]", format_device(group->dev).text);
	if (row->earlier_names[0])
		buffer_printf(label, " (earlier %s)", row->earlier_names[0]);
}

static bool has_only_empty_requests(const struct usage *row)
{
	for (int counter = 0; counter < USAGE_REQUESTS; counter++)
		if (row->counters[counter])
			return false;
	return true;
}

static void add_usage(struct report *report, unsigned int index, const char *key, bool shown)
{
	bool by = !strcmp(key, "groups");
	struct summary *summary = report->summary;
	struct usage_table *usage = &summary->usage.tables[index];
	const struct group_table of = { &groupings[index], usage,
					by ? "name" : groupings[index].name_key,
					usage_known_in(summary) };
	struct table *table = report_table(report, key, shown ? groupings[index].title : NULL, NULL,
					   TABLE_LIST);
	struct buffer label = { 0 };
	size_t count, named = 0;
	struct usage **rows = usage_top(usage, report->order, report->row_limit, &count);

	table->failed = !rows;
	for (size_t i = 0; rows && i < count; i++) {
		named += !!rows[i]->group.key;
		if (!by && has_only_empty_requests(rows[i]))
			continue;
		make_label(&label, usage, rows, count, rows[i]);
		table_row(table, NULL, usage->rows.count || index == summary->grouping);
		table_group_row(table, &of, rows[i], label.data);
	}
	table->failed |= label.failed && out_of_memory();
	buffer_free(&label);
	table->left_out = usage->rows.count - named;
	free(rows);
}

/* The table of --by comes first, and people do not get it twice. */
static void add_usage_tables(struct report *report)
{
	static const char *const always[] = { [GROUP_PROCESS] = "processes",
					      [GROUP_FILE] = "files",
					      [GROUP_CGROUP] = "cgroups" };
	unsigned int chosen = report->summary->grouping;

	add_usage(report, chosen, "groups", chosen != GROUP_PROCESS);
	for (unsigned int i = 0; i < ARRAY_SIZE(always); i++)
		add_usage(report, i, always[i], i != chosen || i == GROUP_PROCESS);
}

static void add_operations(struct report *report)
{
	const struct calls *calls = &report->summary->calls;
	struct table *table = report_table(report, "operations", "Operations", NULL, TABLE_MAP);

	for (int type = 0; type < OP_TYPES; type++) {
		bool moves_data = type == OP_READ || type == OP_WRITE;

		table_row(table, NULL, calls->types[type].count);
		table_text(table, NULL, "OP", operation_type_name(type));
		table_whole(table, "n", "N", UNIT_COUNT, calls->types[type].count);
		table_whole_if(table, "errors", "ERRORS", UNIT_COUNT, is_timed(report->summary),
			       calls->types[type].errors);
		table_whole_if(table, "bytes", "BYTES", UNIT_BYTES,
			       moves_data && knows_bytes_moved(report->summary),
			       calls->types[type].bytes);
		table_ratio(table, "sequential_ratio", "SEQ", UNIT_RATIO,
			    calls->types[type].sequential, calls->types[type].following);
		table_latencies(table, UNIT_DURATION, &calls->types[type].latency);
		table_whole_if(table, "unconfirmed_bytes", NULL, UNIT_BYTES, moves_data,
			       calls->types[type].unconfirmed_bytes);
	}
}

static void add_sizes(struct report *report)
{
	const struct summary *summary = report->summary;
	const struct service *service = &summary->disks.all.service;
	struct table *table = report_table(
		report, "sizes", "Sizes",
		"Calls count by the size that they asked for. Requests count whatever the filters.",
		TABLE_LIST);

	for (int i = 0; i < SIZE_CLASSES; i++) {
		const uint64_t counts[] = {
			summary->calls.types[OP_READ].sizes.counts[i],
			summary->calls.types[OP_WRITE].sizes.counts[i],
			service->kinds[SERVICE_READ].sizes.counts[i],
			service->kinds[SERVICE_WRITE].sizes.counts[i],
		};

		if (!(counts[0] | counts[1] | counts[2] | counts[3]))
			continue;
		table_row(table, NULL, true);
		table_whole(table, "up_to_bytes", "UP TO", UNIT_BYTES, size_class_limit(i));
		table_whole_if(table, "read_calls", "READ CALLS", UNIT_COUNT,
			       has_layer(summary, IOTRACE_LAYER_VFS), counts[0]);
		table_whole_if(table, "write_calls", "WRITE CALLS", UNIT_COUNT,
			       has_layer(summary, IOTRACE_LAYER_VFS), counts[1]);
		table_whole_if(table, "read_requests", "DISK READS", UNIT_COUNT, service->requests,
			       counts[2]);
		table_whole_if(table, "write_requests", "DISK WRITES", UNIT_COUNT,
			       service->requests, counts[3]);
	}
}

static void add_cache(struct report *report)
{
	const struct summary *summary = report->summary;
	const uint64_t *pages = summary->cache_pages;
	uint64_t misses = pages[CACHE_MISS] + pages[CACHE_READAHEAD_USED];
	uint64_t unused = pages[CACHE_READAHEAD_UNUSED];
	bool traced = has_layer(summary, IOTRACE_LAYER_CACHE);
	bool exact = traced && summary_is_joined(summary);
	struct table *table =
		report_table(report, "cache", "Page cache",
			     "Pages. The first use of a page that was read ahead is a miss.",
			     TABLE_ONE_ROW);

	table_row(table, NULL, pages[CACHE_HIT] || misses || unused || pages[CACHE_WRITE]);
	table_whole_if(table, "hit_pages", "HITS", UNIT_COUNT, traced, pages[CACHE_HIT]);
	table_whole_if(table, "miss_pages", "MISSES", UNIT_COUNT, traced, misses);
	table_ratio(table, "hit_ratio", "HIT RATIO", UNIT_RATIO, pages[CACHE_HIT],
		    pages[CACHE_HIT] + misses);
	table_whole_if(table, "readahead_used_pages", "AHEAD, USED", UNIT_COUNT, exact,
		       pages[CACHE_READAHEAD_USED]);
	table_whole_if(table, "readahead_unused_pages", "AHEAD, UNUSED", UNIT_COUNT, exact, unused);
	table_ratio(table, "readahead_waste_ratio", "WASTE", UNIT_RATIO, unused,
		    exact ? unused + misses : 0);
	table_whole_if(table, "written_pages", "WRITTEN", UNIT_COUNT, exact, pages[CACHE_WRITE]);
	table_whole_if(table, "doubtful_hit_pages", "DOUBTFUL HITS", UNIT_COUNT,
		       exact && summary->totals.gaps, summary->doubtful_hit_pages);
}

static void add_miss_curve(struct report *report)
{
	struct miss_point points[MISS_CURVE_SIZES];
	unsigned int count = miss_curve_points(&report->summary->miss_curve, points);
	struct table *table =
		report_table(report, "miss_ratio_curve", "How much memory would help",
			     "Reads that would miss in an LRU cache of each size, starting empty.",
			     TABLE_LIST);

	/* People get the sizes on both sides of each real drop. */
	for (unsigned int i = 0; i < count; i++) {
		table_row(table, NULL,
			  !i || i == count - 1 ||
				  points[i - 1].miss_ratio - points[i + 1].miss_ratio >= 0.005);
		table_whole(table, "cache_bytes", "CACHE", UNIT_BYTES,
			    points[i].pages * report->summary->info.page_size);
		table_real(table, "miss_ratio", "MISS RATIO", UNIT_RATIO, points[i].miss_ratio);
	}
}

static void add_classes(struct report *report)
{
	const struct amplification *amplification = &report->summary->amplification;
	struct table *table = report_table(report, "classes", "Why the disks were used", NULL,
					   TABLE_MAP);

	for (int i = 0; summary_is_joined(report->summary) && i < CLASSES; i++) {
		table_row(table, NULL, amplification->classes[i].parts);
		table_text(table, NULL, "CLASS", request_class_name(i));
		table_whole(table, "parts", "REQUEST PARTS", UNIT_COUNT,
			    amplification->classes[i].parts);
		table_whole(table, "read_bytes", "READ", UNIT_BYTES,
			    amplification->classes[i].bytes[DIRECTION_READ]);
		table_whole(table, "write_bytes", "WRITTEN", UNIT_BYTES,
			    amplification->classes[i].bytes[DIRECTION_WRITE]);
	}
}

static void add_amplification(struct report *report)
{
	const struct summary *summary = report->summary;
	const struct amplification *amplification = &summary->amplification;
	struct table *table =
		report_table(report, "amplification", "Amplification",
			     "Left out: data written to files that no call in the trace wrote to.",
			     TABLE_MAP);

	if (!summary_is_joined(summary) || !has_layer(summary, IOTRACE_LAYER_VFS) ||
	    !has_layer(summary, IOTRACE_LAYER_BLOCK) || !knows_bytes_moved(summary))
		return;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		uint64_t asked = amplification->program_bytes[direction];
		uint64_t moved = amplification->disk_bytes[direction];

		table_row(table, NULL, asked || moved);
		table_text(table, NULL, "DIRECTION",
			   direction == DIRECTION_READ ? "read" : "write");
		table_whole(table, "program_bytes", "PROGRAMS", UNIT_BYTES, asked);
		table_whole(table, "disk_bytes", "DISKS", UNIT_BYTES, moved);
		table_ratio(table, "factor", "FACTOR", UNIT_DECIMAL, moved, asked);
		table_whole_if(table, "unexplained_bytes", "LEFT OUT", UNIT_BYTES,
			       direction == DIRECTION_WRITE, amplification->unexplained_bytes);
	}
}

void report_add_program_tables(struct report *report)
{
	add_usage_tables(report);
	if (report->brief)
		return;
	add_operations(report);
	add_cache(report);
	add_miss_curve(report);
	add_classes(report);
	add_amplification(report);
	add_sizes(report);
}
