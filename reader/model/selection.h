/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a stored trace that the user asks about. Zeroed, it is all of it. */
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "trace/record.h"

enum bound_kind {
	BOUND_NONE,
	BOUND_SINCE_START,
	BOUND_WALL_CLOCK
};

struct time_bound {
	enum bound_kind kind;
	uint64_t ns;
};

/* Values of one list add up; different lists must all match. */
struct selection {
	uint32_t pids[IOTRACE_FILTER_MAX];
	const char *comms[IOTRACE_FILTER_MAX];
	const char *devices[IOTRACE_FILTER_MAX]; /* "sda1" or "8:1" */
	unsigned int pid_count, comm_count, device_count;
	struct time_bound from, to;
};

static inline bool selection_names_processes(const struct selection *selection)
{
	return selection->pid_count || selection->comm_count;
}

static inline bool selection_is_everything(const struct selection *selection)
{
	return !selection_names_processes(selection) && !selection->device_count &&
	       !selection->from.kind && !selection->to.kind;
}

#endif
