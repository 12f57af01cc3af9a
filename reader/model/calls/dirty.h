/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who dirtied each page, so that writeback can be charged to them. A page belongs to its last
 * writer. The kernel says only who first dirtied a folio, so where there is a write's own range,
 * that is used, and the rest of a large folio belongs to nobody.
 */
#ifndef MODEL_CALLS_DIRTY_H
#define MODEL_CALLS_DIRTY_H

#include "model/calls/state.h"

noinline void dirty_begin_write(struct calls *calls, struct open_operation *write);
noinline void dirty_end_write(struct calls *calls, struct open_operation *write);
/* Drops all that is known of @inode's pages. */
void dirty_forget(struct calls *calls, struct inode *inode);

#endif
