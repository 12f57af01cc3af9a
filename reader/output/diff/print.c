// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "output/diff/diff.h"
#include "output/report/report.h"
#include "util/message.h"

static const char *const side_names[SIDES] = { "before", "after" };

static struct quantity format_value(double value, enum unit unit)
{
	struct cell cell = { true, .whole = llround(value) };

	if (unit_is_real(unit))
		cell.real = value;
	return cell_format(&cell, unit);
}

static double rate_of(const struct diff *diff, const struct change *change, enum side side)
{
	return share_of(change->values[side] * NSEC_PER_SEC, diff->summaries[side]->duration_ns);
}

static struct quantity format_rate(const struct diff *diff, const struct change *change,
				   enum side side)
{
	double rate = rate_of(diff, change, side);

	return format_value(rate,
			    change->unit == UNIT_COUNT && rate < 100 ? UNIT_DECIMAL : change->unit);
}

/* The figure that was judged. */
static double judged(const struct diff *diff, const struct change *change, enum side side)
{
	return diff->by_rate && change->adds_up ? rate_of(diff, change, side) :
						  change->values[side];
}

static const char *name_of(const struct diff_group *group)
{
	return !group->name ? "[unknown]" : *group->name ? group->name : "[unnamed]";
}

/* One sentence, on the largest change. It may hold a raw name. */
static void summarize(const struct diff *diff, struct buffer *text)
{
	const struct change *change = diff->changes;
	bool rates = diff->change_count && diff->by_rate && change->adds_up;
	struct quantity values[SIDES];

	if (!diff->change_count) {
		buffer_printf(text, "No change%s: every difference is within noise.",
			      diff->by_rate ? " in rates" : "");
		return;
	}
	for (int side = 0; side < SIDES; side++)
		values[side] = rates ? format_rate(diff, change, side) :
				       format_value(change->values[side], change->unit);
	if (change->group)
		buffer_printf(text, "The totals are alike, but for %s, ", name_of(change->group));
	buffer_printf(text, "%c%s %s from %s to %s%s",
		      change->group ? *change->what : toupper(*change->what), change->what + 1,
		      judged(diff, change, AFTER) < judged(diff, change, BEFORE) ? "fell" : "rose",
		      values[BEFORE].text, values[AFTER].text, rates ? " a second" : "");
	if (change->time_ns[BEFORE] || change->time_ns[AFTER])
		buffer_printf(text, ", and the time in those calls went from %s to %s",
			      format_duration(change->time_ns[BEFORE]).text,
			      format_duration(change->time_ns[AFTER]).text);
	buffer_printf(text, ".");
}

/*
 * With no change, a finding that comes or goes has only wavered at its threshold. With other layers,
 * one trace may not be able to show it.
 */
static bool is_only_in(const struct diff *diff, enum side side, const struct finding *finding)
{
	const struct findings *others = &diff->findings[!side];

	for (const struct finding *other = others->list; other != others->list + others->count;
	     other++)
		if (other->id == finding->id &&
		    (!finding->device || !other->device ||
		     !strcmp(finding->device->name, other->device->name)))
			return false;
	return diff->change_count && !diff->unshared;
}

static struct quantity format_factor(double before, double after, enum unit unit)
{
	struct quantity out;

	if (unit == UNIT_RATIO)
		snprintf(out.text, sizeof(out.text), "%+.0f points", 100 * (after - before));
	else if (!before)
		strcpy(out.text, "new");
	else if (after >= 2 * before)
		snprintf(out.text, sizeof(out.text), "x%.1f", after / before);
	else
		snprintf(out.text, sizeof(out.text), "%+.0f%%", trunc(100 * (after / before - 1)));
	return out;
}

static bool lengths_differ(const struct diff *diff)
{
	double before = diff->summaries[BEFORE]->duration_ns,
	       after = diff->summaries[AFTER]->duration_ns;

	return fabs(before - after) > fmax(before, after) / 10;
}

static void add_number(struct table *table, const char *title, const char *text)
{
	table_cell(table, (struct column){ NULL, title, UNIT_FORMATTED }, text_cell(text));
}

static int print_changes(const struct diff *diff, bool of_groups, size_t row_limit, FILE *out)
{
	const struct grouping *grouping = &groupings[diff->summaries[BEFORE]->grouping];
	struct table table = { { .title = of_groups ? grouping->title : "Changes" } };
	const struct diff_group *group = NULL;
	size_t groups = 0;
	int error;

	for (size_t i = 0; i < diff->change_count; i++) {
		const struct change *change = &diff->changes[i];
		bool rates = change->adds_up && lengths_differ(diff);

		groups += change->group != group;
		group = change->group;
		if (!!group != of_groups || groups > row_limit)
			continue;
		table_row(&table, NULL, true);
		table_text(&table, NULL, "WHAT",
			   change->what + (strncmp(change->what, "the ", 4) ? 0 : 4));
		add_number(&table, "BEFORE",
			   format_value(change->values[BEFORE], change->unit).text);
		add_number(&table, "AFTER", format_value(change->values[AFTER], change->unit).text);
		add_number(&table, "CHANGE",
			   format_factor(judged(diff, change, BEFORE), judged(diff, change, AFTER),
					 change->unit)
				   .text);
		add_number(&table, "BEFORE/S",
			   rates ? format_rate(diff, change, BEFORE).text : NULL);
		add_number(&table, "AFTER/S", rates ? format_rate(diff, change, AFTER).text : NULL);
		table_text(&table, NULL, grouping->heading, group ? name_of(group) : NULL);
	}
	table.left_out = of_groups ? groups - MIN(groups, row_limit) : 0;
	error = table.failed ? -ENOMEM : table_is_shown(&table) ? table_print_text(&table, out) : 0;
	table_free(&table);
	return error;
}

static int print_findings(const struct diff *diff, FILE *out)
{
	const char *heading = "\n== Findings\n";
	int error = 0;

	for (int side = AFTER; side >= BEFORE; side--) {
		for (size_t i = 0; !error && i < diff->findings[side].count; i++) {
			const struct finding *finding = &diff->findings[side].list[i];

			if (!is_only_in(diff, side, finding))
				continue;
			fputs(heading, out);
			heading = "";
			error = print_paragraph(out, side == AFTER ? "New:  " : "Gone: ",
						finding->title);
		}
	}
	return error;
}

int diff_print_text(const struct diff *diff, size_t row_limit, FILE *out)
{
	struct buffer text = { 0 };
	int error;

	summarize(diff, &text);
	error = print_buffer(out, "", &text);
	if (diff->time_moved)
		fprintf(out,
			"But time in calls went from %s to %s. A busy machine can do that: repeat both to be sure.\n",
			format_duration(diff->totals.sides[BEFORE].counters[USAGE_WAIT_NS]).text,
			format_duration(diff->totals.sides[AFTER].counters[USAGE_WAIT_NS]).text);
	fputc('\n', out);
	for (int side = 0; !error && side < SIDES; side++) {
		report_describe_trace(diff->summaries[side], &text);
		error = print_buffer(out, side == BEFORE ? "Before: " : "After:  ", &text);
	}
	if (diff->unshared)
		fputs("They were recorded with different layers or options, so only what both have is compared.\n",
		      out);
	if (diff->by_rate)
		fputs("This looks like steady work watched for different times, so rates are compared.\n",
		      out);
	error = error ?: print_changes(diff, false, row_limit, out);
	return error ?: print_findings(diff, out) ?: print_changes(diff, true, row_limit, out);
}

static void put_sides(struct json_writer *json, const struct diff *diff,
		      const struct diff_group *group)
{
	for (int side = 0; side < SIDES; side++) {
		json_open(json, side_names[side], '{');
		usage_put_json(json, usage_known_in(diff->summaries[side]), &group->sides[side]);
		json_close(json, '}');
	}
}

static void put_change(struct json_writer *json, const struct diff *diff,
		       const struct change *change)
{
	json_open(json, NULL, '{');
	json_string(json, "what", change->what);
	json_string(json, "group", change->group ? name_of(change->group) : NULL);
	json_real(json, "before", change->values[BEFORE]);
	json_real(json, "after", change->values[AFTER]);
	json_real(json, "before_per_second", change->adds_up ? rate_of(diff, change, BEFORE) : NAN);
	json_real(json, "after_per_second", change->adds_up ? rate_of(diff, change, AFTER) : NAN);
	json_close(json, '}');
}

static void put_trace(struct json_writer *json, const struct diff *diff, enum side side)
{
	const struct summary *summary = diff->summaries[side];

	json_open(json, side_names[side], '{');
	json_string(json, "host", summary->info.host);
	json_string(json, "run_id", summary->info.run_id);
	json_unsigned(json, "duration_ns", summary->duration_ns);
	json_unsigned(json, "lost", count_events(summary->totals.lost));
	filters_put_json(json, "filters", &summary->info);
	json_close(json, '}');
}

static void put_findings(struct json_writer *json, const char *key, const struct diff *diff,
			 enum side side)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < diff->findings[side].count; i++)
		if (is_only_in(diff, side, &diff->findings[side].list[i]))
			report_put_finding(json, &diff->findings[side].list[i]);
	json_close(json, ']');
}

int diff_print_json(const struct diff *diff, size_t row_limit, FILE *out)
{
	struct buffer text = { 0 }, sentence = { 0 };
	struct json_writer json = { .out = &text };
	int error;

	summarize(diff, &sentence);
	json_open(&json, NULL, '{');
	json_string(&json, "summary", sentence.data);
	json_string(&json, "compared", diff->by_rate ? "rates" : "totals");
	json_bool(&json, "same_layers", !diff->unshared);
	json_open(&json, "traces", '{');
	put_trace(&json, diff, BEFORE);
	put_trace(&json, diff, AFTER);
	json_close(&json, '}');
	json_open(&json, "changes", '[');
	for (size_t i = 0; i < diff->change_count; i++)
		put_change(&json, diff, &diff->changes[i]);
	json_close(&json, ']');
	put_findings(&json, "new_findings", diff, AFTER);
	put_findings(&json, "gone_findings", diff, BEFORE);
	json_open(&json, "totals", '{');
	put_sides(&json, diff, &diff->totals);
	json_close(&json, '}');
	json_open(&json, "groups", '[');
	for (size_t i = 0; i < MIN(diff->group_count, row_limit); i++) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", diff->groups[i].name);
		json_bool(&json, "changed", diff->groups[i].changed);
		put_sides(&json, diff, &diff->groups[i]);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	text.failed |= sentence.failed;
	error = json_flush(&json, out);
	buffer_free(&sentence);
	buffer_free(&text);
	return error;
}
