/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With min_us=, a call's entry is held back until the call has lasted that
 * long, so that short ones take no room in the buffer. A task borrows a stack
 * for its held entries, which are always its innermost calls.
 */
#ifndef _CPS_HELD_H
#define _CPS_HELD_H

#include "buffer.h"
#include "depth.h"

/* Any context, for the slot's holder. Returns false if there is no room. */
bool cps_held_push(struct cps_slot *slot, const struct cps_record *record);

/* These three need a slot that holds an entry. */
void cps_held_pop(struct cps_slot *slot);
/* From the outermost: the record after @previous, which begins as NULL. */
const struct cps_record *cps_held_next(const struct cps_slot *slot,
				       const struct cps_record *previous);
void cps_held_clear(struct cps_slot *slot);

/* Under cps_level_lock. Allocates the stacks, unless they are there. */
int cps_held_init(void);
void cps_held_exit(void);

#endif /* _CPS_HELD_H */
