/* SPDX-License-Identifier: GPL-2.0 */
/* Says what a new bio is for, and whose doing it is. What cannot be known is left unknown. */
#ifndef MODEL_BLOCK_ATTRIBUTION_H
#define MODEL_BLOCK_ATTRIBUTION_H

#include "model/block/pieces.h"

/* Fills @pieces for the bio of @record, from the extents that its CPU has just sent. */
void attribute_bio(struct blocks *blocks, struct cpu_state *cpu,
		   const struct iotrace_record *record, struct pieces *pieces);

/* A piece for @bytes of which nothing is known but what @record says. */
struct piece unattributed_piece(struct blocks *blocks, const struct iotrace_record *record,
				uint32_t bytes);

#endif
