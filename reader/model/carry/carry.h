/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace that begins in the middle of a recording needs what the join had learnt by then: who
 * dirtied or fetched which pages, and the calls and bios that were under way. CARRY records hold
 * that. They are no events, and observers hear nothing of the calls that they continue.
 */
#ifndef MODEL_CARRY_CARRY_H
#define MODEL_CARRY_CARRY_H

#include "model/block/pieces.h"

/* What the latest CARRY records said, for those that follow. */
struct carry {
	struct blocks *blocks;
	struct waits *waits;
	struct known_task *tasks[IOTRACE_CARRY_ROLES];
	struct known_file *file;
	struct pieces pieces;
};

/* Sends the join's state to @sink, dated @time. The sink must have had the names that are in use. */
int carry_send(const struct carry *carry, uint64_t time, const struct record_sink *sink);
void carry_free(struct carry *carry);

#endif
