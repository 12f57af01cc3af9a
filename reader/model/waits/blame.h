/* SPDX-License-Identifier: GPL-2.0 */
/* Who a stall was for or behind. */
#ifndef MODEL_WAITS_BLAME_H
#define MODEL_WAITS_BLAME_H

#include "model/waits/state.h"

/* Fills in @stall's .by, which holds until the next call. Every stall passes here, selected or not. */
void blame_stall(struct waits *waits, struct stall *stall);

#endif
