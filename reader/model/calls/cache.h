/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cache outcomes. Each inode remembers the pages that were fetched and have not been used. The first
 * use of such a page is a miss, and any other use a hit.
 */
#ifndef MODEL_CALLS_CACHE_H
#define MODEL_CALLS_CACHE_H

#include "model/calls/state.h"

/* What a record of pages refers to. */
struct page_use {
	struct thread *thread;
	struct known_file *file;
	struct span pages;
};

/* Returns false if the record's task or file is not known. */
bool cache_find_use(const struct calls *calls, const struct cpu_state *cpu,
		    const struct iotrace_record *record, struct page_use *use);
/* Counts each of @pages as a hit or a miss of @operation. */
void cache_use_pages(struct calls *calls, struct open_operation *operation, struct span pages);
/* A read that sent no DEMAND has its result. */
void cache_on_cached_read(struct calls *calls, struct cpu_state *cpu,
			  struct open_operation *operation);
void cache_end_operation(struct calls *calls, struct open_operation *operation);
void cache_resolve_thread(struct calls *calls, struct thread *thread);
/* Those of @pages that were waiting to be used never will be. The caller holds @inode. */
noinline void cache_discard(struct calls *calls, struct inode *inode, struct span pages);

#endif
