/* SPDX-License-Identifier: GPL-2.0 */
/* A flush request has no bio. It serves all who were waiting on its hardware queue. */
#ifndef MODEL_BLOCK_FLUSHES_H
#define MODEL_BLOCK_FLUSHES_H

#include "model/block/pieces.h"

void flush_add_waiter(struct blocks *blocks, struct known_device *disk, uint32_t queue,
		      const struct piece *piece);
/* Moves @queue's waiters to @pieces, oldest first. */
void flush_take_waiters(struct blocks *blocks, struct known_device *disk, uint32_t queue,
			struct pieces *pieces);
void flushes_visit(const struct blocks *blocks,
		   void (*visit)(const struct known_device *disk, uint32_t queue,
				 const struct pieces *waiters, void *context),
		   void *context);
void flushes_free(struct blocks *blocks);

#endif
