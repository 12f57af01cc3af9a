/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How deep each task is in traced calls, at each level of interrupt. A module
 * cannot add to task_struct, so a task holds a slot in a table from its
 * outermost entry to its outermost exit.
 */
#ifndef _CPS_DEPTH_H
#define _CPS_DEPTH_H

#include <linux/types.h>

enum cps_context {
	CPS_CONTEXT_TASK,
	CPS_CONTEXT_SOFTIRQ,
	CPS_CONTEXT_IRQ,
	CPS_CONTEXT_NMI,
	CPS_CONTEXTS
};

/* Nobody but its holder touches anything but @holder. */
struct cps_slot {
	unsigned long holder;
	unsigned int depth;
	u64 last_time;
};

/* Any context. NULL if there is no room. */
struct cps_slot *cps_slot_get(enum cps_context context);
void cps_slot_put(struct cps_slot *slot);

/* Calls whose task ended inside them. */
unsigned long cps_depth_unfinished(void);

int cps_depth_init(void);
void cps_depth_exit(void);

#endif /* _CPS_DEPTH_H */
