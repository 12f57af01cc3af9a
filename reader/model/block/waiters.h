/* SPDX-License-Identifier: GPL-2.0 */
/* Which open operations were waiting for a request that has just ended. */
#ifndef MODEL_BLOCK_WAITERS_H
#define MODEL_BLOCK_WAITERS_H

#include "model/block/pieces.h"

void waiters_notify(struct blocks *blocks, const struct request *request,
		    const struct pieces *pieces);

#endif
