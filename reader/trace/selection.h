/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a stored trace that the user asks about. Zeroed, it is all of it. */
#ifndef TRACE_SELECTION_H
#define TRACE_SELECTION_H

#include "trace/bound.h"
#include "trace/record.h"

/* Values of one list add up; different lists must all match. */
struct selection {
	uint32_t pids[IOTRACE_FILTER_MAX];
	const char *comms[IOTRACE_FILTER_MAX];
	const char *devices[IOTRACE_FILTER_MAX]; /* "sda1" or "8:1" */
	const char *cgroups[IOTRACE_FILTER_MAX]; /* each with those below it */
	const char *paths[IOTRACE_FILTER_MAX]; /* globs */
	unsigned int pid_count, comm_count, device_count, cgroup_count, path_count;
	struct time_bound from, to;
};

/*
 * A glob with no slash is for the last name. Any other also covers what lies below a match, and
 * unless it begins with a slash it may begin at any directory.
 */
bool path_matches(const char *glob, const char *path);

static inline bool selection_names_processes(const struct selection *selection)
{
	return selection->pid_count || selection->comm_count || selection->cgroup_count;
}

static inline bool selection_names_files(const struct selection *selection)
{
	return selection->device_count || selection->path_count;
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
