/* SPDX-License-Identifier: GPL-2.0 */
/* The join's check on itself: what it hands on must be what came in. See struct join_balance. */
#ifndef MODEL_BLOCK_BALANCE_H
#define MODEL_BLOCK_BALANCE_H

#include "model/block/bios.h"

/* A request that is made of @pieces has ended. */
void balance_request(struct blocks *blocks, struct known_device *disk, const struct pieces *pieces,
		     bool passed_down);
/* Another bio has come with the id of @bio, which so is over. */
void balance_replaced_bio(struct blocks *blocks, const struct bio *bio);

#endif
