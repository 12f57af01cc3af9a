/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The open operations on each inode, where other tasks' requests and writes can find them. io_uring
 * can have thousands open on one file, so past a few they are also indexed by their pages.
 */
#ifndef MODEL_CALLS_USERS_H
#define MODEL_CALLS_USERS_H

#include "model/calls/state.h"

typedef void user_visitor(struct open_operation *operation, void *context);

/* Lists @operation on its .data as a user of @pages, in place of any earlier listing. */
void users_add(struct calls *calls, struct open_operation *operation, struct span pages);
void users_remove(struct calls *calls, struct open_operation *operation);
/* Visits the users of any of @pages. The visitor must not add or remove one. */
void users_visit(struct calls *calls, struct inode *inode, struct span pages, user_visitor *visit,
		 void *context);

#endif
