// SPDX-License-Identifier: GPL-2.0
#include "model/block/pieces.h"

#include "util/message.h"

void pieces_add(struct blocks *blocks, struct pieces *pieces, const struct piece *piece)
{
	if (ARRAY_RESERVE(pieces->items, pieces->capacity, pieces->count + 1)) {
		blocks->join->error = -ENOMEM;
		return;
	}
	pieces->items[pieces->count++] = *piece;
	task_get(piece->origin);
	task_get(piece->submitter);
	inode_get(piece->inode);
}

void pieces_add_slice(struct blocks *blocks, struct pieces *pieces, const struct pieces *source,
		      uint64_t start, uint32_t bytes)
{
	pieces_for_each(piece, source) {
		struct piece slice = *piece;

		if (bytes && start >= piece->bytes) {
			start -= piece->bytes;
			continue;
		}
		slice.bytes = MIN(piece->bytes - start, bytes);
		slice.file_offset += start;
		pieces_add(blocks, pieces, &slice);
		start = 0;
		bytes -= slice.bytes;
		if (!bytes)
			return;
	}
}

void pieces_free(struct blocks *blocks, struct pieces *pieces)
{
	pieces_for_each(piece, pieces) {
		task_put(piece->origin);
		task_put(piece->submitter);
		inode_put(blocks->names, piece->inode);
	}
	free(pieces->items);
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
	if (unlikely(join->selection->path_count) &&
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
