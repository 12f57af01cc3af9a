// SPDX-License-Identifier: GPL-2.0
/* Where the time in calls went. */
#include <stdlib.h>

#include "output/report/report.h"
#include "output/usage_columns.h"

struct reason_total {
	enum wait_reason reason;
	uint64_t ns;
	const struct usage *longest; /* the process that has most of it */
};

static uint64_t time_of(const struct usage *row, enum wait_reason reason)
{
	return row ? row->counters[USAGE_REASON_NS + reason] : 0;
}

static struct reason_total add_up(const struct usage_table *processes, enum wait_reason reason)
{
	struct reason_total total = { reason, time_of(&processes->others, reason) };
	const struct usage *row;

	map_for_each(row, &processes->rows) {
		total.ns += time_of(row, reason);
		if (time_of(row, reason) > time_of(total.longest, reason))
			total.longest = row;
	}
	return total;
}

static int longest_first(const void *left, const void *right)
{
	const struct reason_total *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->reason, b->reason);
}

void report_add_time_table(struct report *report)
{
	const unsigned int needs = NEEDS_WAITS | NEEDS_RESULTS;
	const struct summary *summary = report->summary;
	struct table *table =
		report_table(report, "reasons", "Where the time went",
			     "Summed over calls and faults, so it can exceed the trace's length.",
			     TABLE_MAP);
	struct reason_total totals[REASONS];
	uint64_t all_ns = 0;

	if (needs & ~usage_known_in(summary))
		return;
	for (int reason = 0; reason < REASONS; reason++) {
		totals[reason] = add_up(&summary->usage.tables[GROUP_PROCESS], reason);
		all_ns += totals[reason].ns;
	}
	qsort(totals, REASONS, sizeof(*totals), longest_first);
	for (const struct reason_total *total = totals; total < totals + REASONS; total++) {
		const struct group *process = total->longest ? &total->longest->group : NULL;

		table_row(table, NULL, total->ns);
		table_text(table, NULL, "REASON", wait_reason_name(total->reason));
		table_whole(table, "ns", "TIME", UNIT_DURATION, total->ns);
		table_ratio(table, "ratio", "SHARE", UNIT_RATIO, total->ns, all_ns);
		table_whole_if(table, "pid", "PID", UNIT_ID, process, process ? process->pid : 0);
		table_text(table, "comm", "LONGEST IN", process ? process->name : NULL);
		table_text(table, NULL, "THE CALL WAS", wait_reason_meaning(total->reason));
	}
}
