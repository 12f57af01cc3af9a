/* SPDX-License-Identifier: GPL-2.0 */
/* Changes an inode's ranges, and keeps the total of them within the model's limit. */
#ifndef MODEL_CALLS_MEMORY_H
#define MODEL_CALLS_MEMORY_H

#include "model/calls/state.h"

#define ALL_PAGES ((struct span){ 0, UINT64_MAX })

/* @set is one of @inode's. The caller holds a reference to that. */
void remember_pages(struct calls *calls, struct inode *inode, struct range_set *set,
		    struct span pages, const struct cause *cause);
void forget_pages(struct calls *calls, struct inode *inode, struct range_set *set,
		  struct span pages);
/* Between records: drops the oldest inodes' ranges if there are too many. */
noinline void memory_enforce_limit(struct calls *calls);

#endif
