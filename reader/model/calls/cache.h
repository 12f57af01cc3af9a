/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cache outcomes. Each inode remembers the pages that were fetched and have not been used. The first
 * use of such a page is a miss, and any other use a hit.
 */
#ifndef MODEL_CALLS_CACHE_H
#define MODEL_CALLS_CACHE_H

#include "model/calls/operations.h"

/* DEMAND, FETCH, FAULT and MAP. */
void cache_on_pages(struct model *model, struct cpu_state *cpu,
		    const struct iotrace_record *record);
void cache_on_classic(struct model *model, struct cpu_state *cpu,
		      const struct iotrace_record *record);
/* A read that sent no DEMAND has its result. */
void cache_on_cached_read(struct model *model, struct cpu_state *cpu,
			  struct open_operation *operation);
void cache_end_operation(struct model *model, struct open_operation *operation);
void cache_settle_thread(struct model *model, struct thread *thread);
/* Those of @pages that were waiting to be used never will be. The caller holds @inode. */
void cache_discard(struct model *model, struct inode *inode, struct span pages);

#endif
