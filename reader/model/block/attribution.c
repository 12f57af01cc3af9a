// SPDX-License-Identifier: GPL-2.0
#include "model/block/attribution.h"

#include "model/block/loops.h"
#include "model/calls/memory.h"

struct attribution {
	struct blocks *blocks;
	const struct iotrace_record *record;
	struct thread *thread;
	struct open_operation *operation; /* that the submitter may be in */
	bool writing;
	struct piece base; /* all that the pieces have in common */
	struct pieces *pieces;
};

/* CLASS_OTHER where the flags do not tell. */
static enum request_class class_by_flags(const struct iotrace_record *record)
{
	const unsigned int journal = IOTRACE_BLOCK_META | IOTRACE_BLOCK_IDLE;

	switch (record->kind) {
	case IOTRACE_OP_FLUSH:
		return CLASS_FLUSH;
	case IOTRACE_OP_DISCARD:
	case IOTRACE_OP_SECURE_ERASE:
		return CLASS_DISCARD;
	case IOTRACE_OP_WRITE:
		if (!record->block.bytes)
			return CLASS_FLUSH;
		/* jbd2 and XFS both mark their logs so. */
		if ((record->flags & journal) == journal)
			return CLASS_JOURNAL;
		break;
	default:
		break;
	}
	return record->flags & IOTRACE_BLOCK_META ? CLASS_METADATA : CLASS_OTHER;
}

struct piece unattributed_piece(struct blocks *blocks, const struct iotrace_record *record,
				uint32_t bytes)
{
	const struct known_device *device = device_of(blocks->names,
						      record->block.dev ?: record->block.disk);
	struct piece piece = {
		.bytes = bytes,
		.class = class_by_flags(record),
		.top_dev = record->block.dev ?: record->block.disk,
	};

	if (!device)
		return piece;
	piece.passes = device->passes;
	/* It was not seen to come from any device above, so it may be from the one wanted. */
	if (device->flags & IOTRACE_DEVICE_BENEATH)
		piece.passes |= PASSES_RECORDING;
	/* A flush is for the whole disk, and the recording has only disks that it wants. */
	if (record->kind == IOTRACE_OP_FLUSH)
		piece.passes |= PASSES_RECORDING | (device->holds_selected ? PASSES_SELECTION : 0);
	return piece;
}

static void blame_submitter(const struct attribution *at, struct piece *piece, bool in_operation)
{
	piece->origin = in_operation ? at->operation->task : at->base.submitter;
	piece->op_id = in_operation ? at->operation->view.id : 0;
	/* A worker runs for others, and nothing says for whom. */
	if (piece->origin && piece->origin->worker) {
		piece->origin = NULL;
		piece->op_id = 0;
	}
}

static bool has_flag(const struct attribution *at, unsigned int flag)
{
	return at->record->flags & flag;
}

static bool is_awaited(const struct attribution *at)
{
	return at->base.waiter_id;
}

/* Adds bytes @from to @to of @part's file, as @class. */
static void add_stretch(const struct attribution *at, struct piece part, uint64_t from, uint64_t to,
			enum request_class class)
{
	if (from >= to)
		return;
	part.file_offset = from;
	part.bytes = to - from;
	part.class = class;
	if (class == CLASS_WRITEBACK && !part.origin)
		claims_add_piece(at->blocks, at->pieces, &part, true, true);
	else
		pieces_add(at->blocks, at->pieces, &part);
}

/* A loop worker reads its image, or writes it directly. */
static void add_for_loop(const struct attribution *at, struct piece piece)
{
	piece.class = has_flag(at, IOTRACE_BLOCK_READAHEAD) ? CLASS_READAHEAD : CLASS_DATA;
	if (!at->writing)
		claims_find_origin(at->blocks, &piece);
	claims_add_piece(at->blocks, at->pieces, &piece, at->writing, false);
}

/*
 * Direct I/O to an image that is a device has no extent in that device: any that it has is of the
 * pages that the loop device was given. Returns false if this is not such I/O.
 */
static bool add_for_loop_on_device(const struct attribution *at, struct piece piece)
{
	const struct iotrace_record *record = at->record;
	const struct known_device *device = device_of(at->blocks->names, record->block.dev);

	piece.inode = inode_find(at->blocks->names, &(struct file_key){ .dev = record->block.dev });
	if (!device || !is_claimed(at->blocks, piece.inode) ||
	    has_flag(at, IOTRACE_BLOCK_META | IOTRACE_BLOCK_ADDED))
		return false;
	piece.file_offset = (record->block.sector - device->first_sector) * SECTOR_SIZE %
			    OFFSET_MAX;
	piece.has_file_offset = true;
	add_for_loop(at, piece);
	return true;
}

/* The pages of @inode that the submitter needs; false if it is not known to be reading it. */
static bool find_asked(const struct attribution *at, const struct inode *inode, struct span *asked)
{
	const struct open_operation *operation = at->operation;
	const struct demand *demand = operation ? &operation->demand : &at->thread->demand;

	if (operation && operation->data == inode && !span_is_empty(operation->asked))
		*asked = operation->asked;
	else if (demand->file && demand->file->inode == inode)
		*asked = demand->pending;
	else
		return false;
	return true;
}

/* The kernel flags all of a batch as readahead, even the pages that were asked for. */
static void add_cache_read(const struct attribution *at, struct piece piece)
{
	uint64_t start = piece.file_offset, end = start + piece.bytes, from, to;
	unsigned int shift = at->blocks->join->page_shift;
	struct span asked;

	if (!at->thread || !find_asked(at, piece.inode, &asked)) {
		blame_submitter(at, &piece, is_awaited(at));
		add_stretch(at, piece, start, end,
			    at->record->flags & IOTRACE_BLOCK_READAHEAD ? CLASS_READAHEAD :
									  CLASS_DATA);
		return;
	}
	blame_submitter(at, &piece, at->operation);
	from = MIN(MAX(asked.first << shift, start), end);
	to = MIN(MAX(asked.end << shift, from), end);
	add_stretch(at, piece, start, from, CLASS_READAHEAD);
	add_stretch(at, piece, from, to, CLASS_DATA);
	add_stretch(at, piece, to, end, CLASS_READAHEAD);
}

static void add_writeback(const struct attribution *at, struct piece piece)
{
	uint64_t start = piece.file_offset, end = start + piece.bytes, done = start;
	struct blocks *blocks = at->blocks;
	unsigned int shift = blocks->join->page_shift;
	struct span pages = pages_of(blocks->join, start, piece.bytes);
	struct inode *inode = piece.inode;
	const struct range *range;

	for (; (range = ranges_find(&inode->dirty, pages)); pages.first = range->span.end) {
		uint64_t from = MAX(range->span.first << shift, start);
		uint64_t to = MIN(range->span.end << shift, end);
		struct piece owned = piece;

		if (range->cause.task->worker)
			continue;
		owned.origin = range->cause.task;
		owned.op_id = range->cause.op_id;
		owned.incomplete = lost_since(blocks->join, range->cause.time);
		add_stretch(at, piece, done, from, CLASS_WRITEBACK);
		add_stretch(at, owned, from, to, CLASS_WRITEBACK);
		done = to;
	}
	add_stretch(at, piece, done, end, CLASS_WRITEBACK);
	claims_written(blocks, inode, (struct span){ start, end });
	/* With small blocks, more of the last page may follow in another bio. */
	forget_pages(blocks->calls, inode, &inode->dirty,
		     (struct span){ start >> shift, end >> shift });
}

/* The call, if it is direct I/O that this bio could belong to. */
static bool is_in_direct_call(const struct attribution *at)
{
	const struct open_operation *operation = at->operation;

	return operation && operation_is_direct(operation) &&
	       operation->view.type == (at->writing ? OP_WRITE : OP_READ);
}

/* Direct I/O that came with no extent: to a block device, or on a file system without iomap. */
static void describe_direct(const struct attribution *at, struct piece *piece)
{
	struct open_operation *operation = at->operation;

	blame_submitter(at, piece, true);
	piece->class = CLASS_DATA;
	piece->inode = operation->data;
	piece->file_offset = operation->direct_offset;
	/* A device has no holes for the bios to skip. */
	piece->has_file_offset = operation->view.has_offset &&
				 (!operation->data->file.key.ino ||
				  piece->bytes == operation->view.size);
	operation->direct_offset += piece->bytes;
}

static void add_fileless(const struct attribution *at, struct piece piece)
{
	const struct blocks *blocks = at->blocks;
	const struct known_task *submitter = piece.submitter;
	bool by_process = submitter && !submitter->task.kernel_thread;
	bool moves_data = at->record->kind == IOTRACE_OP_READ || at->writing;
	bool sees_calls = (blocks->join->info.layers & IOTRACE_LAYER_VFS) && !blocks->join->classic;

	if (at->writing && piece.bytes && submitter && submitter->journal)
		piece.class = CLASS_JOURNAL;
	if (unlikely(has_flag(at, IOTRACE_BLOCK_ADDED)) && piece.class != CLASS_FLUSH) {
		/* A layer's own bio is not the caller's data, but a read or direct call caused it. */
		if (by_process && (!at->writing || is_in_direct_call(at)))
			blame_submitter(at, &piece, is_awaited(at));
		pieces_add(at->blocks, at->pieces, &piece);
		return;
	}
	if (unlikely(has_flag(at, IOTRACE_BLOCK_FOR_LOOP)) && (!at->writing || !piece.bytes))
		claims_find_origin(blocks, &piece);
	if (piece.class == CLASS_OTHER && moves_data && is_in_direct_call(at)) {
		describe_direct(at, &piece);
		pieces_add(at->blocks, at->pieces, &piece);
		return;
	}
	/* With no calls to go by, or none for this process: nothing else has no cache pages. */
	if (piece.class == CLASS_OTHER && moves_data && by_process &&
	    (!sees_calls || !submitter->selected))
		piece.class = at->record->flags & IOTRACE_BLOCK_READAHEAD ? CLASS_READAHEAD :
									    CLASS_DATA;
	/* Whoever writes these out is flushing everyone's changes. */
	if (by_process && piece.class != CLASS_JOURNAL &&
	    !(at->writing && (piece.class == CLASS_METADATA || piece.class == CLASS_SWAP)))
		blame_submitter(at, &piece, is_awaited(at));
	pieces_add(at->blocks, at->pieces, &piece);
}

/* A device's pages are a file's data only if someone is using the device as a file. */
static bool is_metadata(const struct attribution *at, const struct iotrace_record *extent,
			struct inode *inode, const struct piece *piece)
{
	struct span asked;

	if (inode->file.key.ino)
		return false;
	if (at->record->flags & IOTRACE_BLOCK_META)
		return true;
	if (is_claimed(at->blocks, inode))
		return false;
	if (at->writing)
		return !ranges_find(&inode->dirty,
				    pages_of(at->blocks->join, piece->file_offset, piece->bytes));
	return !(at->thread && find_asked(at, inode, &asked)) &&
	       (!has_flag(at, IOTRACE_BLOCK_READAHEAD) ||
		(extent->flags & IOTRACE_EXTENT_METADATA));
}

/* With -d naming only what is built on a disk, that disk's other files are not wanted. */
static bool is_beside_selection(const struct attribution *at, const struct inode *inode)
{
	const struct file_key *key = &inode->file.key;
	uint32_t dev = at->record->block.dev;
	const struct known_device *device = device_of(at->blocks->names, dev);

	return device && !(device->passes & PASSES_RECORDING) && key->ino &&
	       (key->dev == dev || !DEV_MAJOR(key->dev)) && !is_claimed(at->blocks, inode) &&
	       !has_flag(at, IOTRACE_BLOCK_CLONE | IOTRACE_BLOCK_FOR_LOOP);
}

/* The module names whoever answers for swapping out: see IOTRACE_EXTENT_SWAP. */
static void add_swap(const struct attribution *at, const struct iotrace_record *extent,
		     struct piece piece)
{
	const struct thread *owner = thread_of(at->blocks->calls, extent);

	piece.class = CLASS_SWAP;
	if (owner && owner == at->thread)
		blame_submitter(at, &piece, is_awaited(at));
	else if (owner)
		piece.origin = owner->task;
	add_fileless(at, piece);
}

static void add_extent(const struct attribution *at, const struct iotrace_record *extent,
		       uint32_t bytes)
{
	struct file_key key = extent_key(extent);
	struct piece piece = at->base;
	struct inode *inode;

	piece.bytes = bytes;
	if (extent->flags & IOTRACE_EXTENT_SWAP) {
		add_swap(at, extent, piece);
		return;
	}
	if (extent->flags & IOTRACE_EXTENT_NO_FILE) {
		add_fileless(at, piece);
		return;
	}
	inode = inode_find_or_add(at->blocks->names, &key);
	if (!inode)
		return;
	piece.file_offset = MIN(extent->extent.offset, OFFSET_MAX);
	if (is_metadata(at, extent, inode, &piece)) {
		piece.class = CLASS_METADATA;
		add_fileless(at, piece);
		goto out;
	}
	piece.inode = inode;
	piece.has_file_offset = true;
	if (unlikely(at->blocks->join->info.device_filter) && is_beside_selection(at, inode))
		piece.passes &= ~PASSES_RECORDING;
	if (unlikely(has_flag(at, IOTRACE_BLOCK_FOR_LOOP)) &&
	    (!at->writing || (extent->flags & IOTRACE_EXTENT_DIRECT))) {
		add_for_loop(at, piece);
	} else if (extent->flags & IOTRACE_EXTENT_DIRECT) {
		piece.class = CLASS_DATA;
		blame_submitter(at, &piece, is_in_direct_call(at));
		pieces_add(at->blocks, at->pieces, &piece);
	} else if (at->writing) {
		add_writeback(at, piece);
	} else {
		add_cache_read(at, piece);
	}
out:
	inode_put(at->blocks->names, inode);
}

void attribute_bio(struct blocks *blocks, struct cpu_state *cpu,
		   const struct iotrace_record *record, struct pieces *pieces)
{
	const struct iotrace_record *extent = (const void *)cpu->extents.data;
	size_t extent_count = cpu->extents.length / sizeof(*extent);
	struct attribution at;

	/* An initializer would zero all of it first, by an instruction that is slow to start. */
	at.blocks = blocks;
	at.record = record;
	at.thread = thread_of(blocks->calls, record);
	at.operation = NULL;
	at.writing = record->kind == IOTRACE_OP_WRITE || record->kind == IOTRACE_OP_ZONE_APPEND;
	at.base = unattributed_piece(blocks, record, record->block.bytes);
	at.pieces = pieces;
	at.base.queued_ns = blocks->join->now;
	if (at.thread) {
		at.base.submitter = at.thread->task;
		at.operation = thread_activity(at.thread, at.writing);
	}
	at.base.for_selected_file = at.operation && at.operation->selected;
	if (at.operation && at.operation->awaits && blocks->join->has_results)
		at.base.waiter_id = operation_index(blocks->calls, at.operation);

	/* Its extents came with a HOLD that was lost. */
	if (unlikely(has_flag(&at, IOTRACE_BLOCK_DESCRIBED))) {
		at.base.incomplete = true;
		pieces_add(blocks, pieces, &at.base);
		return;
	}
	if (unlikely(has_flag(&at, IOTRACE_BLOCK_FOR_LOOP)) && at.base.bytes &&
	    !(extent_count && extent->extent.dev == record->block.dev) &&
	    add_for_loop_on_device(&at, at.base))
		return;
	for (; extent_count && at.base.bytes; extent_count--, extent++) {
		uint32_t bytes = MIN(extent->extent.bytes, at.base.bytes);

		add_extent(&at, extent, bytes);
		at.base.bytes -= bytes;
	}
	if (at.base.bytes || !pieces->count)
		add_fileless(&at, at.base);
}
