// SPDX-License-Identifier: GPL-2.0
#include "model/block/pieces.h"

#include "model/state.h"
#include "util/message.h"

void pieces_add(struct model *model, struct pieces *pieces, const struct piece *piece)
{
	if (ARRAY_RESERVE(pieces->items, pieces->capacity, pieces->count + 1)) {
		model->error = -ENOMEM;
		return;
	}
	pieces->items[pieces->count++] = *piece;
	task_get(piece->origin);
	task_get(piece->submitter);
	inode_get(piece->inode);
}

void pieces_add_slice(struct model *model, struct pieces *pieces, const struct pieces *source,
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
		pieces_add(model, pieces, &slice);
		start = 0;
		bytes -= slice.bytes;
		if (!bytes)
			return;
	}
}

void pieces_free(struct model *model, struct pieces *pieces)
{
	pieces_for_each(piece, pieces) {
		task_put(piece->origin);
		task_put(piece->submitter);
		inode_put(model, piece->inode);
	}
	free(pieces->items);
	*pieces = (struct pieces){ 0 };
}

bool model_filters_processes(const struct model *model)
{
	return model->info.process_filter || model->selection->pid_count ||
	       model->selection->comm_count;
}

bool piece_is_kept(const struct model *model, const struct piece *piece)
{
	const struct known_task *responsible = piece->origin ?: piece->submitter;

	if (piece->passes != PASSES_BOTH || (piece->inode && piece->inode->own))
		return false;
	if (!model_filters_processes(model))
		return true;
	/* These serve every process. */
	if (piece->class == CLASS_JOURNAL || piece->class == CLASS_FLUSH)
		return true;
	return responsible && responsible->selected;
}

bool pieces_any_kept(const struct model *model, const struct pieces *pieces)
{
	pieces_for_each(piece, pieces)
		if (piece_is_kept(model, piece))
			return true;
	return false;
}
