// SPDX-License-Identifier: GPL-2.0
#include "output/report/report.h"

#include <inttypes.h>

#include "util/message.h"

struct table *report_table(struct report *report, const char *key, const char *title,
			   const char *note, enum table_shape shape)
{
	struct table *table = &report->tables[report->table_count++];

	*table = (struct table){ { key, title, note, shape } };
	return table;
}

void table_latencies(struct table *table, enum unit unit, const struct histogram *times)
{
	bool known = times->count;

	table_whole_if(table, "avg_ns", "AVG", unit, known, histogram_mean(times));
	table_whole_if(table, "p50_ns", "P50", unit, known, histogram_percentile(times, 500));
	table_whole_if(table, "p99_ns", "P99", unit, known, histogram_percentile(times, 990));
	table_whole_if(table, "p999_ns", "P99.9", unit, known, histogram_percentile(times, 999));
	table_whole_if(table, "max_ns", "MAX", unit, known, times->max);
}

static const char *or_unknown(const char *text)
{
	return *text ? text : NULL;
}

static void add_trace(struct report *report)
{
	const struct summary *summary = report->summary;
	struct table *table = report_table(report, "trace", NULL, NULL, TABLE_ONE_ROW);

	table_row(table, NULL, true);
	table_text(table, "source", NULL, summary->info.imported ? "blktrace" : "iotrace");
	table_text(table, "run_id", NULL, or_unknown(summary->info.run_id));
	table_text(table, "host", NULL, or_unknown(summary->info.host));
	table_text(table, "kernel", NULL, or_unknown(summary->info.kernel));
	table_whole_if(table, "wall_start_ns", NULL, UNIT_COUNT, summary->info.wall_start_ns,
		       summary->info.wall_start_ns);
	table_whole(table, "duration_ns", NULL, UNIT_COUNT, summary->duration_ns);
	table_whole(table, "events", NULL, UNIT_COUNT, count_events(summary->totals.events));
	table_whole(table, "lost", NULL, UNIT_COUNT, count_events(summary->totals.lost));
	table_whole(table, "forgotten", NULL, UNIT_COUNT, summary->totals.forgotten);
	table_nested(table, "filters", filters_put_json, &summary->info);
}

static void add_gaps(struct report *report)
{
	const struct summary *summary = report->summary;
	struct table *table = report_table(report, "gaps", "Gaps",
					   "Seconds from the start of the trace.", TABLE_LIST);

	for (size_t i = 0; i < MIN(summary->gap_count, report->row_limit); i++) {
		const struct gap *gap = &summary->gaps[i];

		table_row(table, NULL, true);
		table_whole(table, "cpu", "CPU", UNIT_ID, gap->cpu);
		table_real(table, "from_s", "FROM", UNIT_SECONDS,
			   summary_seconds(summary, gap->first_ns));
		table_real(table, "to_s", "TO", UNIT_SECONDS,
			   summary_seconds(summary, gap->last_ns));
		table_whole(table, "lost", "EVENTS LOST", UNIT_COUNT, count_events(gap->lost));
		table_whole(table, "results", "RESULTS", UNIT_COUNT,
			    gap->lost[IOTRACE_COUNT_RESULTS]);
	}
	table->left_out = MAX(summary->totals.gaps, table->row_count) - table->row_count;
}

static void add_blame(struct report *report)
{
	const struct waiting *waiting = &report->summary->waiting;
	struct table *table = report_table(report, "blame", "Who waited for whom", NULL,
					   TABLE_LIST);

	for (size_t i = 0; i < MIN(waiting->rows.count, report->row_limit); i++) {
		const struct blame_row *row = waiting->ranked[i];

		table_row(table, NULL, true);
		table_whole_if(table, "victim_pid", "PID", UNIT_ID, row->victim_pid,
			       row->victim_pid);
		table_text(table, "victim_comm", "WAITED", row->victim->name);
		table_whole_if(table, "pid", "PID", UNIT_ID, row->pid, row->pid);
		table_text(table, "comm", "FOR", or_unknown(row->culprit->name));
		table_text(table, "cgroup", "IN CGROUP", or_unknown(row->culprit->cgroup));
		table_text(table, "reason", "REASON", wait_reason_name(row->reason));
		table_whole(table, "ns", "TIME", UNIT_DURATION, row->ns);
	}
	table->left_out = waiting->rows.count - table->row_count;
}

int report_build(struct report *report)
{
	int error = findings_collect(&report->findings, report->summary);

	add_trace(report);
	report_add_time_table(report);
	add_blame(report);
	report->leading_count = report->table_count;
	report_add_site_table(report);
	add_gaps(report);
	report_add_program_tables(report);
	if (!report->brief)
		report_add_disk_tables(report);
	for (size_t i = 0; i < report->table_count; i++)
		if (report->tables[i].failed)
			error = -ENOMEM;
	return error;
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->table_count; i++)
		table_free(&report->tables[i]);
	findings_free(&report->findings);
}

void report_describe_trace(const struct summary *summary, struct buffer *text)
{
	const struct filters_text filters = filters_describe(&summary->info);
	const struct trace_info *info = &summary->info;
	uint64_t events = count_events(summary->totals.events);

	if (info->imported)
		buffer_printf(text, "blktrace data");
	else
		buffer_printf(text, "%s, Linux %s", info->host, info->kernel);
	if (info->wall_start_ns)
		buffer_printf(text, ", %s UTC", format_date(info->wall_start_ns, "%F %T").text);
	buffer_printf(text, ": %s event%s", format_count(events).text, events == 1 ? "" : "s");
	buffer_printf(text, "%s %s.",
		      summary->selection->from.kind || summary->selection->to.kind ?
			      ", of which this part covers" :
			      " in",
		      format_duration(summary->duration_ns).text);
	if (*filters.text)
		buffer_printf(text, " %s", filters.text);
	if (summary->disks.has_unselected)
		buffer_printf(text, " Facts about a device still count all of its I/O.");
	if (info->options & IOTRACE_OPTION_CLASSIC)
		buffer_printf(
			text,
			" Classic probes time nothing, their bytes are those that calls asked for, and their hits and misses count kernel calls, not pages.");
	else if (info->options & IOTRACE_OPTION_NO_RESULTS)
		buffer_printf(
			text,
			" It has no results, so what calls moved and how long they took are unknown.");
}

const char *report_when_nothing_found(const struct report *report)
{
	const struct summary *summary = report->summary;

	if (!count_events(summary->totals.events))
		return "This trace holds no events, so there is nothing to report.";
	if (!selection_is_everything(summary->selection) &&
	    !summary->usage.tables[GROUP_PROCESS].charged)
		return "No events pass the filters.";
	return "None: nothing here passes a threshold.";
}

void report_describe_culprit(const struct finding *finding, struct buffer *text)
{
	const struct group *file = finding->file ? &finding->file->group : NULL;
	const char *path = file ? file->name : finding->path;
	const struct party *cause = &finding->cause;

	if (cause->name && !cause->pid)
		buffer_printf(text, "%s%s", cause->name, file || path ? ", " : "");
	else if (cause->name)
		buffer_printf(text, "%s (pid %u)%s", *cause->name ? cause->name : "[unnamed]",
			      cause->pid, file || path ? ", " : "");
	if (path)
		buffer_printf(text, "%s", path);
	else if (file)
		buffer_printf(text, "inode %" PRIu64 " of %u:%u", file->ino, DEV_MAJOR(file->dev),
			      DEV_MINOR(file->dev));
}
