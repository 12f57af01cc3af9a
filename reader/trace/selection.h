/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asks to record, or to read of a trace. Zeroed, it is everything. */
#ifndef TRACE_SELECTION_H
#define TRACE_SELECTION_H

#include "trace/bound.h"
#include "trace/record.h"

struct word_list {
	const char *words[IOTRACE_FILTER_MAX];
	unsigned int count;
};

/* Values of one list add up; different lists must all match. */
struct selection {
	uint32_t pids[IOTRACE_FILTER_MAX];
	unsigned int pid_count;
	struct word_list comms;
	struct word_list devices; /* "sda1" or "8:1" */
	struct word_list cgroups; /* each with those below it */
	/* The module cannot filter by these. */
	struct word_list paths; /* globs */
	struct time_bound from, to;
};

/*
 * A glob with no slash is for the last name. Any other also covers what lies below a match, and
 * unless it begins with a slash it may begin at any directory.
 */
bool path_matches(const char *glob, const char *path);

static inline bool selection_names_processes(const struct selection *selection)
{
	return selection->pid_count || selection->comms.count || selection->cgroups.count;
}

static inline bool selection_names_files(const struct selection *selection)
{
	return selection->devices.count || selection->paths.count;
}

static inline bool selection_names_anything(const struct selection *selection)
{
	return selection_names_processes(selection) || selection_names_files(selection);
}

static inline bool selection_is_everything(const struct selection *selection)
{
	return !selection_names_anything(selection) && !selection->from.kind && !selection->to.kind;
}

#endif
