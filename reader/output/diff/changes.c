// SPDX-License-Identifier: GPL-2.0
/* Tells changes from noise, and ranks them. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/identity.h"
#include "output/diff/diff.h"
#include "util/buffer.h"
#include "util/message.h"

/* What programs ask for repeats closely. What reaches the disks depends on timing. */
#define CALLS_FACTOR 1.2
#define DISK_FACTOR 1.5
#define COUNT_MIN 20
#define COUNT_DEVIATIONS 4
#define BYTES_MIN (256 << 10)
#define RATIO_POINTS 0.1
#define RATIO_SAMPLE_MIN 100
#define TIME_FACTOR 1.5
#define TIME_MIN (50 * NSEC_PER_MSEC)
#define TIME_SHARE 0.1
/* For time that no other change accounts for. */
#define LONE_TIME_FACTOR 3
#define LONE_TIME_MIN NSEC_PER_SEC
#define TAIL_FACTOR 4
#define TAIL_CALLS_MIN 200
/* Each of these adds a kind of operation to the time in calls. */
#define NEEDS_ALL_CALLS (NEEDS_CALLS | NEEDS_META | NEEDS_CACHE | NEEDS_WAITS)

static bool differ(double a, double b, double factor, double least)
{
	return fabs(a - b) >= least && fmax(a, b) >= factor * fmin(a, b);
}

static double length_ratio(const struct diff *diff)
{
	return share_of(diff->summaries[AFTER]->duration_ns, diff->summaries[BEFORE]->duration_ns);
}

/* What an amount in the first trace should be in the second, if nothing changed. */
static double expected(const struct diff *diff, double amount)
{
	return diff->by_rate ? amount * length_ratio(diff) : amount;
}

static bool times_differ(const struct diff *diff, double before_ns, double after_ns)
{
	const struct usage *totals = diff->totals.sides;
	double all_ns = fmax(expected(diff, totals[BEFORE].counters[USAGE_WAIT_NS]),
			     totals[AFTER].counters[USAGE_WAIT_NS]);

	return differ(expected(diff, before_ns), after_ns, TIME_FACTOR,
		      fmax(TIME_MIN, TIME_SHARE * all_ns));
}

static bool counts_differ(double a, double b, double factor)
{
	return differ(a, b, factor, fmax(COUNT_MIN, COUNT_DEVIATIONS * sqrt(a + b)));
}

static void add_change(struct diff *diff, const struct change *change)
{
	for (size_t i = 0; !change->group && i < diff->change_count; i++)
		if (!strcmp(diff->changes[i].what, change->what))
			return;
	if (ARRAY_RESERVE(diff->changes, diff->change_capacity, diff->change_count + 1))
		diff->failed = true;
	else
		diff->changes[diff->change_count++] = *change;
}

static void add_percentile(struct diff *diff, struct change change, const char *name,
			   const struct histogram *const times[SIDES], unsigned int thousandths)
{
	snprintf(change.what, sizeof(change.what), "the %s %s",
		 thousandths == 500 ? "median" : "99th-percentile", name);
	change.unit = UNIT_DURATION;
	change.adds_up = false;
	for (int side = 0; side < SIDES; side++)
		change.values[side] = histogram_percentile(times[side], thousandths);
	add_change(diff, &change);
}

/* Whether the middle half of @a's calls lies wholly below that of @b's. */
static bool is_faster(const struct histogram *a, const struct histogram *b)
{
	return histogram_percentile(a, 750) < histogram_percentile(b, 250) &&
	       TIME_FACTOR * histogram_percentile(a, 500) <= histogram_percentile(b, 500);
}

/* Which NEEDS_* decide how many operations of @type a trace shows. */
static unsigned int needs_of(enum operation_type type)
{
	switch (type) {
	case OP_OPEN:
		return NEEDS_CALLS | NEEDS_META;
	case OP_FAULT:
		return NEEDS_CACHE | NEEDS_FILES;
	case OP_OTHER:
		return NEEDS_ALL_CALLS;
	default:
		return operation_traits[type].meta ? NEEDS_META : NEEDS_CALLS;
	}
}

static void compare_operation(struct diff *diff, enum operation_type type)
{
	struct change change = { .unit = UNIT_COUNT, .adds_up = true };
	char name[sizeof(operation_traits->name)];
	const struct histogram *times[SIDES];
	uint64_t fewest;

	for (size_t i = 0; i < sizeof(name); i++)
		name[i] = tolower(operation_traits[type].name[i]);
	for (int side = 0; side < SIDES; side++) {
		times[side] = &diff->summaries[side]->calls.types[type].latency;
		change.values[side] = diff->summaries[side]->calls.types[type].count;
		change.time_ns[side] = times[side]->sum;
	}
	snprintf(change.what, sizeof(change.what), "%ss", name);
	if (counts_differ(expected(diff, change.values[BEFORE]), change.values[AFTER],
			  CALLS_FACTOR))
		add_change(diff, &change);

	fewest = MIN(times[BEFORE]->count, times[AFTER]->count);
	if (fewest < COUNT_MIN ||
	    !times_differ(diff, (double)histogram_mean(times[BEFORE]) * fewest / expected(diff, 1),
			  (double)histogram_mean(times[AFTER]) * fewest))
		return;
	if (is_faster(times[BEFORE], times[AFTER]) || is_faster(times[AFTER], times[BEFORE]))
		add_percentile(diff, change, name, times, 500);
	if (fewest >= TAIL_CALLS_MIN &&
	    differ(histogram_percentile(times[BEFORE], 990),
		   histogram_percentile(times[AFTER], 990), TAIL_FACTOR, TIME_MIN))
		add_percentile(diff, change, name, times, 990);
}

static bool is_change(const struct diff *diff, const struct usage_column *column,
		      const struct usage sides[SIDES], const double values[SIDES], bool explained)
{
	double factor = column->needs & NEEDS_BLOCK ? DISK_FACTOR : CALLS_FACTOR;
	double before = expected(diff, values[BEFORE]), after = values[AFTER];

	switch (column->unit) {
	case UNIT_RATIO:
		return MIN(sides[BEFORE].counters[column->per],
			   sides[AFTER].counters[column->per]) >= RATIO_SAMPLE_MIN &&
		       fabs(values[BEFORE] - after) >= RATIO_POINTS;
	case UNIT_BYTES:
		return differ(before, after, factor, BYTES_MIN);
	case UNIT_DURATION:
		return times_differ(diff, values[BEFORE], after) &&
		       (explained || differ(before, after, LONE_TIME_FACTOR, LONE_TIME_MIN));
	default:
		return counts_differ(before, after, factor);
	}
}

/* Returns false if either trace cannot tell, or if diff does not judge that column. */
static bool read_column(const struct diff *diff, const struct usage_column *column,
			const struct diff_group *group, double values[SIDES])
{
	for (int side = 0; side < SIDES; side++) {
		struct cell cell = usage_cell(column, usage_known_in(diff->summaries[side]),
					      &group->sides[side]);

		if (!cell.known || !column->words)
			return false;
		values[side] = unit_is_real(column->unit) ? cell.real : cell.whole;
	}
	return true;
}

static void compare_column(struct diff *diff, struct diff_group *group,
			   const struct usage_column *column, bool explained)
{
	struct change change = { group == &diff->totals ? NULL : group, .unit = column->unit,
				 .adds_up = !column->per };

	if (!read_column(diff, column, group, change.values) ||
	    !is_change(diff, column, group->sides, change.values, explained))
		return;
	snprintf(change.what, sizeof(change.what), "%s", column->words);
	add_change(diff, &change);
	group->changed = true;
}

/* Times are judged after the rest, and more strictly if nothing else has changed. */
static void compare_usage(struct diff *diff, struct diff_group *group)
{
	const struct usage_column *column;
	char words[sizeof(diff->changes->what)];
	bool explained;

	for (column = usage_columns; column->key; column++)
		if (column->unit != UNIT_DURATION)
			compare_column(diff, group, column, false);
	if (diff->unshared & NEEDS_ALL_CALLS)
		return;
	explained = diff->change_count;
	for (column = usage_columns; column->key; column++)
		if (column->unit == UNIT_DURATION)
			compare_column(diff, group, column, explained);
	for (int reason = 0; reason < REASONS; reason++) {
		const struct usage_column time = { .unit = UNIT_DURATION,
						   .needs = NEEDS_WAITS | NEEDS_RESULTS,
						   .counter = USAGE_REASON_NS + reason,
						   .words = words };

		snprintf(words, sizeof(words), "the %s time", wait_reason_name(reason));
		compare_column(diff, group, &time, explained);
	}
}

/* True if the lengths differ, and most of the large amounts differ in just that proportion. */
static bool is_steady_work(const struct diff *diff)
{
	double ratio = length_ratio(diff), values[SIDES];
	int votes = 0;

	if (!ratio || !differ(ratio, 1, CALLS_FACTOR, 0))
		return false;
	for (const struct usage_column *column = usage_columns; column->key; column++) {
		if ((column->unit != UNIT_COUNT && column->unit != UNIT_BYTES) ||
		    !read_column(diff, column, &diff->totals, values) ||
		    fmax(values[BEFORE], values[AFTER]) <
			    (column->unit == UNIT_BYTES ? BYTES_MIN : COUNT_MIN))
			continue;
		votes += differ(ratio * values[BEFORE], values[AFTER], CALLS_FACTOR, 0) ? -1 : 1;
	}
	return votes > 0;
}

static double time_moved(const struct diff *diff, const struct change *change)
{
	return fabs(expected(diff, change->time_ns[BEFORE]) - change->time_ns[AFTER]);
}

static double factor_of(const struct diff *diff, const struct change *change)
{
	double least = change->unit == UNIT_BYTES    ? BYTES_MIN :
		       change->unit == UNIT_DURATION ? NSEC_PER_USEC :
						       1;
	double before = change->adds_up ? expected(diff, change->values[BEFORE]) :
					  change->values[BEFORE];

	return fabs(log((before + least) / (change->values[AFTER] + least)));
}

/* By the time that they moved; then the number of calls before their latency; then by factor. */
static int compare_changes(const void *left, const void *right, void *diff)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(time_moved(diff, b), time_moved(diff, a));

	if (!order && time_moved(diff, a))
		order = b->adds_up - a->adds_up ?: -strcmp(a->what, b->what);
	return order ?: COMPARE(factor_of(diff, b), factor_of(diff, a)) ?: strcmp(a->what, b->what);
}

static int compare_groups(const void *left, const void *right, void *diff)
{
	static const enum usage_counter measures[] = { USAGE_WAIT_NS, USAGE_DISK_WRITE_BYTES,
						       USAGE_DISK_READ_BYTES, USAGE_CALLS };
	const struct diff_group *groups[] = { left, right };
	int order = 0;

	for (size_t i = 0; !order && i < ARRAY_SIZE(measures); i++) {
		double moved[2];

		for (int n = 0; n < 2; n++)
			moved[n] = fabs(
				expected(diff, groups[n]->sides[BEFORE].counters[measures[i]]) -
				groups[n]->sides[AFTER].counters[measures[i]]);
		order = COMPARE(moved[1], moved[0]);
	}
	return order ?: strcmp(groups[0]->name ?: "", groups[1]->name ?: "");
}

static void add_counters(struct usage *sum, const struct usage *row)
{
	for (int counter = 0; counter < USAGE_COUNTERS; counter++)
		sum->counters[counter] += row->counters[counter];
}

static int match_side(struct diff *diff, enum side side, struct map *by_name)
{
	struct summary *summary = diff->summaries[side];
	struct usage_table *table = &summary->usage.tables[summary->grouping];
	size_t count;
	struct usage **rows = usage_rows(table, &count);
	int error = rows ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < count; i++) {
		const char *name = rows[i] == &table->others ? "[others]" : rows[i]->group.name;
		uint64_t key = name ? key_with_bytes(1, name, strlen(name)) : 0;
		struct diff_group *group = map_get(by_name, key);

		if (!group) {
			group = &diff->groups[diff->group_count++];
			group->name = name;
			error = map_put(by_name, key, group);
		}
		add_counters(&group->sides[side], rows[i]);
		add_counters(&diff->totals.sides[side], rows[i]);
	}
	free(rows);
	return error ?: findings_collect(&diff->findings[side], summary);
}

static int match_groups(struct diff *diff)
{
	struct map by_name = { 0 };
	size_t most = 0;
	int error;

	/* The unknown and the others are two more rows. */
	for (int side = 0; side < SIDES; side++)
		most += diff->summaries[side]
				->usage.tables[diff->summaries[side]->grouping]
				.rows.count +
			2;
	diff->groups = calloc(most, sizeof(*diff->groups));
	if (!diff->groups)
		return out_of_memory();
	error = match_side(diff, BEFORE, &by_name) ?: match_side(diff, AFTER, &by_name);
	map_free(&by_name, NULL);
	return error;
}

static void compare_group(struct diff *diff, struct diff_group *group, size_t first_change)
{
	compare_usage(diff, group);
	if (diff->change_count > first_change)
		qsort_r(diff->changes + first_change, diff->change_count - first_change,
			sizeof(*diff->changes), compare_changes, diff);
}

int diff_build(struct diff *diff)
{
	int error = match_groups(diff);

	if (error)
		return error;
	diff->unshared = usage_known_in(diff->summaries[BEFORE]) ^
			 usage_known_in(diff->summaries[AFTER]);
	diff->by_rate = is_steady_work(diff);
	qsort_r(diff->groups, diff->group_count, sizeof(*diff->groups), compare_groups, diff);
	for (int type = 0; type < OP_TYPES; type++)
		if (!(needs_of(type) & diff->unshared))
			compare_operation(diff, type);
	compare_group(diff, &diff->totals, 0);
	for (size_t i = 0; i < diff->group_count; i++)
		compare_group(diff, &diff->groups[i], diff->change_count);
	diff->time_moved = !diff->change_count && !diff->unshared &&
			   times_differ(diff, diff->totals.sides[BEFORE].counters[USAGE_WAIT_NS],
					diff->totals.sides[AFTER].counters[USAGE_WAIT_NS]);
	return diff->failed ? -ENOMEM : 0;
}

void diff_free(struct diff *diff)
{
	for (int side = 0; side < SIDES; side++)
		findings_free(&diff->findings[side]);
	free(diff->groups);
	free(diff->changes);
}
