/* SPDX-License-Identifier: GPL-2.0 */
/* Rejects a call by its task or its place in the tree, before the clock is read. Any context. */
#ifndef _CPS_FILTER_H
#define _CPS_FILTER_H

#include "depth.h"
#include "function.h"
#include "options.h"

#define CPS_TASK_FILTERS (CPS_OPTION_PID | CPS_OPTION_COMM)
#define CPS_TREE_FILTERS (CPS_OPTION_BELOW | CPS_OPTION_DEPTH)

/* A copy of the name on the stack would cost the function a canary. */
struct cps_words {
	u64 first, second;
} __packed;

static __always_inline bool cps_filter_wants_task(void)
{
	const struct task_struct *task = current;
	const struct cps_words *comm = (const void *)task->comm;

	/* An interrupt's work is not that of the task which it happened to interrupt. */
	if (!in_task())
		return false;
	for (const pid_t *pid = cps_options.pids; *pid; pid++)
		if (*pid == task->pid)
			return true;
	for (const struct cps_comm *wanted = cps_options.comms; wanted->masks[0]; wanted++)
		if ((comm->first & wanted->masks[0]) == wanted->words[0] &&
		    (comm->second & wanted->masks[1]) == wanted->words[1])
			return true;
	return false;
}

static __always_inline bool cps_filter_is_below(const struct cps_slot *slot)
{
	return slot->below_generation == READ_ONCE(cps_options.below_generation);
}

static __always_inline bool cps_filter_wants_place(const struct cps_function *function, u32 flags)
{
	const struct cps_slot *slot = cps_slot_find(cps_current_holder());

	if (!slot)
		return !(flags & CPS_OPTION_BELOW) || function->is_root;
	if ((flags & CPS_OPTION_BELOW) && !cps_filter_is_below(slot))
		return function->is_root;
	return slot->depth - slot->root_depth < cps_options.depth;
}

static __always_inline bool cps_filter_rejects(const struct cps_function *function)
{
	u32 flags = READ_ONCE(cps_options.flags);

	if (likely(!(flags & (CPS_STOPPED | CPS_TASK_FILTERS | CPS_TREE_FILTERS))))
		return false;
	return ((flags & CPS_TREE_FILTERS) && !cps_filter_wants_place(function, flags)) ||
	       ((flags & CPS_TASK_FILTERS) && !cps_filter_wants_task()) || (flags & CPS_STOPPED);
}

/*
 * With below=, before the depth grows. Having a depth is not enough to be below:
 * a thread may have entered its main loop before the option was set.
 */
static inline void cps_filter_enter(struct cps_slot *slot, const struct cps_function *function)
{
	if (!READ_ONCE(function->is_root) || cps_filter_is_below(slot))
		return;
	slot->below_generation = READ_ONCE(cps_options.below_generation);
	slot->root_depth = slot->depth;
}

/* After the depth has shrunk. Returns whether that call was an outermost one. */
static inline bool cps_filter_exit(struct cps_slot *slot)
{
	if (slot->depth > slot->root_depth)
		return false;
	slot->below_generation = 0;
	slot->root_depth = 0;
	return true;
}

#endif /* _CPS_FILTER_H */
