// SPDX-License-Identifier: GPL-2.0
#include "analysis/findings/stalls.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define STALL_TOTAL_MIN (100 * NSEC_PER_MSEC)
#define SHARE_OF_CALLS 0.25
#define SHARE_OF_LIFE 0.1
/* One wait this long is news, however long the trace. */
#define STALL_ALONE_MIN NSEC_PER_SEC
#define CULPRITS_TRIED 16
#define PIDS_COUNTED 64

bool is_significant(const struct program *program, uint64_t ns, uint64_t call_ns,
		    uint64_t longest_ns)
{
	return longest_ns >= STALL_ALONE_MIN ||
	       (ns >= STALL_TOTAL_MIN && ns >= SHARE_OF_CALLS * call_ns &&
		ns >= SHARE_OF_LIFE * (program->last_ns - program->first_ns));
}

/* Adds @value to @seen unless it is there, or there is no room. */
static bool is_new(uintptr_t *seen, unsigned int *count, unsigned int room, uintptr_t value)
{
	for (unsigned int i = 0; i < *count; i++)
		if (seen[i] == value)
			return false;
	if (*count == room)
		return false;
	seen[(*count)++] = value;
	return true;
}

struct debt debt_to(const struct program *victim, const struct program *culprit,
		    unsigned int reasons)
{
	struct debt debt = { 0 };
	uintptr_t pids[PIDS_COUNTED];

	for (const struct blame_row *row = victim->first_row; row; row = row->next) {
		if (row->culprit != culprit || !(reasons & REASON_BIT(row->reason)))
			continue;
		debt.culprit = culprit;
		if (!debt.largest || row->ns > debt.largest->ns)
			debt.largest = row;
		debt.ns += row->ns;
		debt.reason_ns[row->reason] += row->ns;
		is_new(pids, &debt.processes, PIDS_COUNTED, row->pid);
	}
	return debt;
}

struct debt largest_debt(const struct program *victim, unsigned int reasons, bool others)
{
	uintptr_t tried[CULPRITS_TRIED];
	struct debt largest = { 0 };
	unsigned int count = 0;

	for (const struct blame_row *row = victim->first_row; row; row = row->next) {
		struct debt debt;

		if (!(reasons & REASON_BIT(row->reason)) || (others && row->culprit == victim) ||
		    !is_new(tried, &count, CULPRITS_TRIED, (uintptr_t)row->culprit))
			continue;
		debt = debt_to(victim, row->culprit, reasons);
		if (debt.ns > largest.ns)
			largest = debt;
	}
	return largest;
}

struct program_label label_of(const struct program *program)
{
	bool has_cgroup = strlen(program->cgroup) > 1;
	struct program_label label;

	snprintf(label.text, sizeof(label.text), has_cgroup ? "%s (%.100s)" : "%s",
		 *program->name ? program->name : "[unnamed]", program->cgroup);
	return label;
}

struct finding *finding_add_wait(const struct inquiry *inquiry, uint64_t ns,
				 const struct debt *debt, const char *what, ...)
{
	const struct program *victim = inquiry->program;
	struct finding *finding;
	va_list arguments;
	char rest[256];

	va_start(arguments, what);
	vsnprintf(rest, sizeof(rest), what, arguments);
	va_end(arguments);
	finding = finding_add(inquiry, "%s waited %s of its %s in calls %s", victim->name,
			      format_duration(ns).text,
			      format_duration(MAX(victim->call_ns, ns)).text, rest);
	finding->ns = ns;
	finding->victim = (struct party){ victim->pid, victim->name, victim };
	if (!debt || !debt->culprit)
		return finding;
	finding->victim.pid = debt->largest->victim_pid ?: victim->pid;
	finding->cause = (struct party){ debt->largest->pid ?: debt->culprit->pid,
					 debt->culprit->name, debt->culprit };
	finding->device = debt->largest->disk.dev ? &debt->largest->disk : NULL;
	return finding;
}

void finding_describe_longest(struct finding *finding, const struct longest_wait *longest)
{
	finding_evidence(finding, "The longest wait, %s, was in %s%s%.200s.",
			 format_duration(longest->ns).text, operation_type_name(longest->type),
			 longest->path ? " of " : "", longest->path ?: "");
	if (!finding->cause.name || finding->cause.program == finding->victim.program)
		finding->victim.pid = longest->pid;
	finding->path = longest->path;
}
