/* SPDX-License-Identifier: GPL-2.0 */
/* What a bio or request is made of: stretches with one file and one cause, in order. */
#ifndef MODEL_BLOCK_PIECES_H
#define MODEL_BLOCK_PIECES_H

#include "model/block/state.h"

struct piece {
	uint64_t sector; /* once it is in a request */
	uint64_t end; /* of its bytes among those of its list; pieces_add() sets it */
	uint32_t bytes;
	enum request_class class;
	uint64_t op_id;
	uint64_t waiter_id; /* the operation that submitted it, if its end will be seen */
	struct known_task *origin, *submitter; /* these and the inode hold references */
	struct inode *inode;
	uint64_t file_offset;
	uint64_t queued_ns;
	uint64_t held_until_ns; /* when a cgroup's limit let it go; 0 if it passed none */
	uint32_t top_dev;
	uint8_t passes; /* PASSES_* of the devices that it has come through */
	bool has_file_offset;
	bool incomplete;
	bool for_selected_file; /* It was submitted in a call on a file that the filters keep. */
};

/* Starts zeroed. */
struct pieces {
	struct piece *items;
	size_t count, capacity;
	size_t dropped; /* The allocation begins this many before .items. */
};

#define pieces_for_each(each, pieces)              \
	for (struct piece *each = (pieces)->items; \
	     each && each < (pieces)->items + (pieces)->count; each++)

/* Adds a copy, taking references. */
void pieces_add(struct blocks *blocks, struct pieces *pieces, const struct piece *piece);
/* Adds a copy of @bytes of @source from byte @start; for 0 bytes, of its first piece emptied. */
void pieces_add_slice(struct blocks *blocks, struct pieces *pieces, const struct pieces *source,
		      uint64_t start, uint32_t bytes);
/* Removes the first @bytes. Nothing may be added afterwards. */
void pieces_drop(struct blocks *blocks, struct pieces *pieces, uint32_t bytes);
void pieces_free(struct blocks *blocks, struct pieces *pieces);

enum audience piece_audience(const struct blocks *blocks, const struct piece *piece);
/* The widest that any of them has. */
enum audience pieces_audience(const struct blocks *blocks, const struct pieces *pieces);

#endif
