/* SPDX-License-Identifier: GPL-2.0 */
/* Which open operations were waiting for a request that has just ended. */
#ifndef MODEL_BLOCK_WAITERS_H
#define MODEL_BLOCK_WAITERS_H

#include "model/state.h"

void waits_tell(struct model *model, const struct request *request, const struct pieces *pieces);

#endif
