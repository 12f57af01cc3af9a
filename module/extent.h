/* SPDX-License-Identifier: GPL-2.0 */
/* Whose data a bio carries. */
#ifndef _IOTRACE_EXTENT_H
#define _IOTRACE_EXTENT_H

#include <linux/bio.h>
#include <linux/mm.h>

#include "tasks.h"

/* NULL unless @folio is in some file's page cache. Valid under RCU. */
static inline struct address_space *iotrace_file_mapping_of(struct folio *folio)
{
	struct address_space *mapping;

	if (folio_test_slab(folio) || folio_test_swapbacked(folio))
		return NULL;
	mapping = READ_ONCE(folio->mapping);
	/* The low bits mark anonymous and movable memory. */
	return (unsigned long)mapping & 3 ? NULL : mapping;
}

/* Records a bio that its file system has yet to submit. It is in block.c. */
void iotrace_record_prepared(struct bio *bio);

/* Sends EXTENT records that cover @bio from its start to the last file data in it. */
void iotrace_send_extents(struct iotrace_cpu *cpu, struct iotrace_task *task, struct bio *bio);

/* The same for the page cache's data alone; with @chain, in the bios that follow too. */
void iotrace_send_cached_extents(struct iotrace_cpu *cpu, struct bio *bio, bool chain);

/* The same for one whole @folio that is about to be moved with no bio. */
void iotrace_send_folio_extent(struct iotrace_cpu *cpu, struct folio *folio, bool writing);

#endif
