/* SPDX-License-Identifier: GPL-2.0 */
/* Who a stall was for or behind. docs/waits.md gives the rules. */
#ifndef MODEL_WAITS_BLAME_H
#define MODEL_WAITS_BLAME_H

#include "model/waits/state.h"

/* Does nothing, nor do the others then, unless some observer wants stalls. */
void blame_init(struct waits *waits);
/* Fills in @stall's .by, which holds until the next call. Every stall passes here, selected or not. */
void blame_stall(struct waits *waits, struct stall *stall);
/* For each operation that ends, since it may have added to the journal. */
void blame_note_operation(struct waits *waits, const struct open_operation *operation);
void blame_free(struct waits *waits);

#endif
