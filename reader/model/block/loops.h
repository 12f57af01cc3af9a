/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop device's worker reads and writes an image, and the image's own bios then say nothing of
 * whom that was for. So each of the device's requests lays claim to its bytes of the image.
 */
#ifndef MODEL_BLOCK_LOOPS_H
#define MODEL_BLOCK_LOOPS_H

#include "model/block/pieces.h"

struct claim;

void loops_init(struct blocks *blocks);
void loops_free(struct blocks *blocks);

/* A loop device is given the request that is made of @pieces. NULL if memory ran out. */
struct claim *claim_begin(struct blocks *blocks, const struct cpu_state *cpu,
			  const struct iotrace_record *issue, const struct pieces *pieces);
/* Whether the request's data goes on to a disk, and counts there. @claim may be NULL. */
bool claim_passes_down(const struct claim *claim);
/* The request has ended. A write's claim lasts until the image is written back. */
void claim_end(struct blocks *blocks, struct claim *claim);

/* Whether any bytes of @inode are claimed. */
bool is_claimed(const struct blocks *blocks, const struct inode *inode);
/*
 * Adds @piece, a stretch of a file, to @pieces. Whatever is claimed of it is replaced by what the
 * claimant carried. @delayed says that it is writeback, and so was not queued with the claimant.
 */
void claims_add_piece(struct blocks *blocks, struct pieces *pieces, const struct piece *piece,
		      bool writing, bool delayed);
/* These bytes of @inode are on their way to the disk. */
void claims_written(struct blocks *blocks, const struct inode *inode, struct span bytes);
/*
 * For a loop worker's own needs, such as readahead, metadata and flushes. Gives @piece the origin of
 * the requests that the worker could be serving, if they all have the same.
 */
void claims_find_origin(const struct blocks *blocks, struct piece *piece);
/* Visits each stretch of an image that a write has claimed, with what that write carried there. */
void claims_visit(struct blocks *blocks,
		  void (*visit)(const struct inode *image, struct span bytes,
				const struct pieces *pieces, void *context),
		  void *context);

#endif
