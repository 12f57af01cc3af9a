// SPDX-License-Identifier: GPL-2.0
#include "model/block/pieces.h"

#include "util/message.h"

/* Most lists never have a second piece, so their first comes from a pool. */
static bool make_room(struct blocks *blocks, struct pieces *pieces)
{
	if (likely(!pieces->capacity)) {
		pieces->items = join_take(blocks->join, &blocks->piece_pool);
		pieces->capacity = !!pieces->items;
		return pieces->items;
	}
	if (!ARRAY_RESERVE(pieces->items, pieces->capacity, pieces->count + 1))
		return true;
	blocks->join->error = -ENOMEM;
	return false;
}

void pieces_add(struct blocks *blocks, struct pieces *pieces, const struct piece *piece)
{
	if (!make_room(blocks, pieces))
		return;
	pieces->items[pieces->count] = *piece;
	pieces->items[pieces->count].end =
		piece->bytes + (pieces->count ? pieces->items[pieces->count - 1].end : 0);
	pieces->count++;
	task_get(piece->origin);
	task_get(piece->submitter);
	inode_get(piece->inode);
}

/* The first piece that ends after @position. A large bio may be cut thousands of times. */
static const struct piece *find_piece(const struct pieces *pieces, uint64_t position)
{
	size_t low = 0, high = pieces->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pieces->items[middle].end <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return pieces->items + low;
}

void pieces_add_slice(struct blocks *blocks, struct pieces *pieces, const struct pieces *source,
		      uint64_t start, uint32_t bytes)
{
	const struct piece *piece = source->items;

	if (!source->count)
		return;
	start += piece->end - piece->bytes;
	for (piece = bytes ? find_piece(source, start) : piece;
	     piece < source->items + source->count; piece++) {
		struct piece slice = *piece;

		slice.bytes = MIN(piece->end - start, bytes);
		slice.file_offset += start - (piece->end - piece->bytes);
		pieces_add(blocks, pieces, &slice);
		start += slice.bytes;
		bytes -= slice.bytes;
		if (!bytes)
			return;
	}
}

static void put_references(struct blocks *blocks, const struct piece *piece)
{
	task_put(piece->origin);
	task_put(piece->submitter);
	inode_put(blocks->names, piece->inode);
}

void pieces_drop(struct blocks *blocks, struct pieces *pieces, uint32_t bytes)
{
	for (; pieces->count && pieces->items->bytes <= bytes; pieces->count--, pieces->dropped++) {
		bytes -= pieces->items->bytes;
		put_references(blocks, pieces->items++);
	}
	if (!pieces->count)
		return;
	pieces->items->bytes -= bytes;
	pieces->items->file_offset += bytes;
}

void pieces_free(struct blocks *blocks, struct pieces *pieces)
{
	pieces_for_each(piece, pieces)
		put_references(blocks, piece);
	if (likely(pieces->capacity == 1))
		pool_give(&blocks->piece_pool, pieces->items - pieces->dropped);
	else if (pieces->items)
		free(pieces->items - pieces->dropped);
	*pieces = (struct pieces){ 0 };
}

static bool is_selected(const struct join *join, const struct piece *piece)
{
	const struct known_task *responsible = piece->origin ?: piece->submitter;

	if (piece->passes != PASSES_BOTH)
		return false;
	/* These serve every process and every file. */
	if (piece->class == CLASS_JOURNAL || piece->class == CLASS_FLUSH)
		return true;
	if (unlikely(filters_paths(join)) &&
	    !(piece->inode ? piece->inode->path_selected : piece->for_selected_file))
		return false;
	return !join->filters_processes || (responsible && responsible->selected);
}

enum audience piece_audience(const struct blocks *blocks, const struct piece *piece)
{
	if (piece->inode && piece->inode->own)
		return SHOWN_TO_NONE;
	return is_selected(blocks->join, piece) ? SHOWN_SELECTED : SHOWN_UNSELECTED;
}

enum audience pieces_audience(const struct blocks *blocks, const struct pieces *pieces)
{
	enum audience widest = SHOWN_TO_NONE;

	pieces_for_each(piece, pieces) {
		enum audience audience = piece_audience(blocks, piece);

		if (audience == SHOWN_SELECTED)
			return audience;
		widest = MAX(widest, audience);
	}
	return widest;
}
