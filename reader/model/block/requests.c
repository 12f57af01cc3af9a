// SPDX-License-Identifier: GPL-2.0
#include "model/block/requests.h"

#include <linux/major.h>

#include "model/block/attribution.h"
#include "model/block/balance.h"
#include "model/block/flushes.h"
#include "model/block/loops.h"
#include "model/block/waiters.h"
#include "util/message.h"

struct open_request {
	struct request view;
	uint64_t kernel_id;
	struct known_device *disk;
	struct known_task *issuer;
	struct pieces pieces;
	struct bio_view *bios; /* while a driver has it */
	uint32_t first_bytes; /* A partial completion leaves fewer in the view. */
	uint64_t born_ns;
	uint64_t lost_before; /* how many steps had been lost by its issue */
	bool requeued;
	bool wants_fua; /* its bio did: if the disk cannot, a flush follows */
	bool passed_down; /* as a clone or to an image, and observers are shown what comes of that */
	struct claim *claim; /* of a loop device's request */
	bool end_notified;
	struct list by_age;
};

const size_t open_request_size = sizeof(struct open_request);

static bool is_passthrough(unsigned int op)
{
	return op == IOTRACE_OP_DRV_IN || op == IOTRACE_OP_DRV_OUT;
}

/* Classic probes have the hooks for that only when a process filter needs them. */
static bool sees_bios(const struct blocks *blocks)
{
	return !blocks->join->classic || blocks->join->info.process_filter;
}

/* A piece of a request whose bio was not seen: the running task is all that there is to go by. */
static struct piece orphan_piece(struct blocks *blocks, const struct iotrace_record *record,
				 uint32_t bytes)
{
	struct piece piece = unattributed_piece(blocks, record, bytes);
	const struct thread *thread = thread_of(blocks->calls, record);

	if (thread && (!sees_bios(blocks) || is_passthrough(record->kind) ||
		       type_of(record)->class == RECORD_PLUG))
		piece.submitter = thread->task;
	return piece;
}

static noinline enum audience orphan_audience(struct blocks *blocks,
					      const struct iotrace_record *record)
{
	const struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct piece piece = orphan_piece(blocks, record, record->block.bytes);
	const struct thread *thread = thread_of(blocks->calls, record);

	piece.submitter = thread ? thread->task : NULL;
	if (type_of(record)->class == RECORD_PLUG && disk)
		piece.passes |= PASSES_RECORDING | (disk->holds_selected ? PASSES_SELECTION : 0);
	return piece_audience(blocks, &piece);
}

enum audience step_audience(struct blocks *blocks, const struct iotrace_record *record,
			    const struct pieces *pieces)
{
	/* Only an observer of steps has a use for the answer. */
	if (!blocks->finds_causes || !blocks->shows_steps)
		return SHOWN_SELECTED;
	return pieces && pieces->count ? pieces_audience(blocks, pieces) :
					 orphan_audience(blocks, record);
}

static void add_parts(struct blocks *blocks, struct open_request *request, bool selected)
{
	struct request *view = &request->view;

	pieces_for_each(piece, &request->pieces) {
		view->incomplete |= piece->incomplete;
		/* A flush has a piece for each waiter, and is the first one's doing. */
		if ((piece_audience(blocks, piece) == SHOWN_SELECTED) != selected ||
		    (view->all_part_count && view->op == IOTRACE_OP_FLUSH))
			continue;
		blocks->parts[view->all_part_count++] = (struct request_part){
			.sector = piece->sector,
			.bytes = piece->bytes,
			.class = piece->class,
			.selected = selected,
			.op_id = piece->op_id,
			.origin = task_view(piece->origin),
			.submitter = task_view(piece->submitter),
			.file = piece->inode ? &piece->inode->file : NULL,
			.has_file_offset = piece->has_file_offset,
			.file_offset = piece->has_file_offset ? piece->file_offset : 0,
			.queued_ns = piece->queued_ns,
			.top_dev = piece->top_dev,
		};
	}
}

/* Fills in the view's parts. Returns false if no observer is to be shown it. */
static noinline bool prepare_view(struct blocks *blocks, struct open_request *request)
{
	struct request *view = &request->view;

	if (!request->pieces.count)
		return false;
	if (ARRAY_RESERVE(blocks->parts, blocks->part_capacity, request->pieces.count)) {
		blocks->join->error = -ENOMEM;
		return false;
	}
	view->incomplete |= lost_since(blocks->join, request->born_ns);
	view->parts = blocks->parts;
	view->issuer = task_view(request->issuer);
	view->all_part_count = 0;
	add_parts(blocks, request, true);
	view->part_count = view->all_part_count;
	if (blocks->shows_all && view->part_count < request->pieces.count)
		add_parts(blocks, request, false);
	return view->all_part_count &&
	       in_time_range(blocks->join, view->issued_ns ?: blocks->join->now);
}

static void notify_end(struct blocks *blocks, struct open_request *request)
{
	const struct calls *calls = blocks->calls;

	if (calls->on_request_end && request->view.completed_ns)
		calls->on_request_end(calls->waits, blocks->cpu, &request->view, &request->pieces);
	if ((!blocks->shows_ends && likely(!request->view.error)) || request->end_notified ||
	    request->passed_down || !prepare_view(blocks, request))
		return;
	request->end_notified = true;
	waiters_notify(blocks, &request->view, &request->pieces);
	NOTIFY_IF(blocks->join, request->view.part_count, request_end, &request->view);
}

static noinline void notify_no_completion(struct blocks *blocks, const struct open_request *request)
{
	enum audience audience = request->pieces.count ? pieces_audience(blocks, &request->pieces) :
							 SHOWN_SELECTED;

	if (audience != SHOWN_TO_NONE && !blocks->join->classic &&
	    in_time_range(blocks->join, request->view.issued_ns))
		NOTIFY_IF(blocks->join, audience == SHOWN_SELECTED, no_completion, &request->view,
			  MIN(blocks->join->now, blocks->join->to_ns) - request->view.issued_ns);
}

static noinline __flatten void end_request(struct blocks *blocks, struct open_request *request)
{
	if (request->view.issued_ns && !request->view.completed_ns && sees_bios(blocks)) {
		request->disk->audit.unfinished++;
		notify_no_completion(blocks, request);
	} else if (request->view.issued_ns && request->view.completed_ns > blocks->join->to_ns) {
		/* Its completion is past the chosen period, and no observer is shown it. */
		notify_no_completion(blocks, request);
	}
	if (blocks->finds_causes) {
		blocks->join->totals.balance.request_bytes += request->first_bytes;
		balance_request(blocks, request->disk, &request->pieces, request->passed_down);
	}
	notify_end(blocks, request);
	map_remove(&blocks->requests, request->kernel_id);
	list_remove(&request->by_age);
	if (unlikely(request->claim))
		claim_end(blocks, request->claim);
	bios_free_chain(blocks, &request->bios);
	pieces_free(blocks, &request->pieces);
	task_put(request->issuer);
	pool_give(&blocks->request_pool, request);
}

static void end_oldest(struct blocks *blocks)
{
	end_request(blocks,
		    container_of(blocks->requests_by_age.next, struct open_request, by_age));
}

static noinline void add_orphan(struct blocks *blocks, struct open_request *request,
				const struct iotrace_record *record, uint64_t sector,
				uint32_t bytes)
{
	struct piece piece = orphan_piece(blocks, record, bytes);

	piece.sector = sector;
	piece.incomplete = blocks->join->totals.gaps;
	pieces_add(blocks, &request->pieces, &piece);
}

static void take_pieces(struct blocks *blocks, struct open_request *request, struct bio *bio)
{
	uint64_t sector = bio->sector;

	bio->was_taken = true;
	pieces_for_each(piece, &bio->pieces) {
		piece->sector = sector;
		piece->held_until_ns = MAX(piece->held_until_ns, bio->held_until_ns);
		sector += piece->bytes / SECTOR_SIZE;
		pieces_add(blocks, &request->pieces, piece);
	}
	request->born_ns = MIN(request->born_ns, bio->born_ns);
	request->wants_fua |= !!(bio->flags & IOTRACE_BLOCK_FUA);
}

/* Takes the request's bios in order. What they leave uncovered is of unknown origin. */
static void take_bios(struct blocks *blocks, struct open_request *request,
		      const struct iotrace_record *record)
{
	uint64_t sector = record->block.sector;
	uint32_t left = record->block.bytes;

	for (struct bio_view *view = request->bios; view; view = view->next) {
		struct bio *bio = bio_of(view);
		uint64_t skipped;

		if (!bio->pieces.count || bio->bytes > left)
			continue;
		/* The ranges of one discard need not touch. */
		skipped = record->kind == IOTRACE_OP_DISCARD ? 0 : bio->sector - sector;
		if (skipped > (left - bio->bytes) / SECTOR_SIZE)
			continue;
		if (skipped)
			add_orphan(blocks, request, record, sector, skipped * SECTOR_SIZE);
		take_pieces(blocks, request, bio);
		left -= skipped * SECTOR_SIZE + bio->bytes;
		sector = bio->sector + bio->bytes / SECTOR_SIZE;
	}
	if (left || !request->pieces.count)
		add_orphan(blocks, request, record, sector, left);
}

/* With classic probes the extents come with the issue, and serve only to spot our own data. */
static noinline void take_extents(struct blocks *blocks, const struct cpu_state *cpu,
				  struct open_request *request, const struct iotrace_record *record)
{
	const struct iotrace_record *extent = (const void *)cpu->extents.data;
	size_t count = cpu->extents.length / sizeof(*extent);
	struct inode *own = NULL;
	uint64_t own_bytes = 0;

	for (size_t i = 0; i < count; i++) {
		struct file_key key = extent_key(&extent[i]);
		struct inode *inode = inode_find(blocks->names, &key);

		if (inode && inode->own) {
			own = inode;
			own_bytes += extent[i].extent.bytes;
		}
	}
	add_orphan(blocks, request, record, record->block.sector, record->block.bytes);
	if (own_bytes == record->block.bytes && request->pieces.count)
		request->pieces.items[0].inode = inode_get(own);
}

static noinline void take_flush_waiters(struct blocks *blocks, struct open_request *request,
					const struct iotrace_record *record)
{
	unsigned int passes = unattributed_piece(blocks, record, 0).passes;

	flush_take_waiters(blocks, request->disk, record->block.queue, &request->pieces);
	pieces_for_each(piece, &request->pieces) {
		piece->sector = 0;
		piece->passes |= passes;
	}
	if (!request->pieces.count)
		add_orphan(blocks, request, record, 0, 0);
}

static noinline __flatten struct open_request *new_request(struct blocks *blocks,
							   const struct cpu_state *cpu,
							   const struct iotrace_record *record)
{
	const struct known_device *device = device_of(blocks->names,
						      record->block.dev ?: record->block.disk);
	struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct open_request *request = map_get(&blocks->requests, record->block.id);

	if (unlikely(request))
		end_request(blocks, request);
	if (unlikely(blocks->requests.count > blocks->join->limit / 4)) {
		end_oldest(blocks);
		blocks->join->totals.forgotten += sees_bios(blocks) && blocks->finds_causes;
	}
	request = disk && device ? join_take(blocks->join, &blocks->request_pool) : NULL;
	if (!request || !join_put(blocks->join, &blocks->requests, record->block.id, request)) {
		pool_give(&blocks->request_pool, request);
		return NULL;
	}
	request->view.id = ++blocks->last_request_id;
	request->view.disk = &disk->device;
	request->view.device = &device->device;
	request->view.op = record->kind < IOTRACE_OPS ? record->kind : IOTRACE_OP_UNKNOWN;
	request->view.flags = record->flags;
	request->view.sector = record->block.sector;
	request->view.bytes = record->block.bytes;
	request->kernel_id = record->block.id;
	request->first_bytes = record->block.bytes;
	request->disk = disk;
	request->born_ns = blocks->join->now;
	list_append(&blocks->requests_by_age, &request->by_age);

	bios_gather(blocks, cpu, record, &request->bios);
	if (!blocks->finds_causes)
		return request;
	if (!sees_bios(blocks))
		take_extents(blocks, cpu, request, record);
	else if (record->kind == IOTRACE_OP_FLUSH)
		take_flush_waiters(blocks, request, record);
	else
		take_bios(blocks, request, record);
	return request;
}

static bool is_all_own(const struct pieces *pieces)
{
	pieces_for_each(piece, pieces)
		if (!piece->inode || !piece->inode->own)
			return false;
	return true;
}

static void audit_issue(struct disk_audit *audit, const struct iotrace_record *record,
			const struct pieces *pieces)
{
	if (record->kind == IOTRACE_OP_FLUSH) {
		audit->flushes++;
	} else if (is_passthrough(record->kind)) {
		audit->passthrough++;
	} else {
		audit->requests++;
		audit->sectors += record->block.bytes / SECTOR_SIZE;
	}
	if (is_all_own(pieces)) {
		audit->own_requests++;
		audit->own_sectors += record->block.bytes / SECTOR_SIZE;
	}
}

static struct open_request *on_issue(struct blocks *blocks, struct cpu_state *cpu,
				     const struct iotrace_record *record)
{
	struct open_request *request = map_get(&blocks->requests, record->block.id);
	const struct thread *thread = thread_of(blocks->calls, record);

	/* After a partial completion, what is issued again is the rest. */
	if (!request || !request->requeued ||
	    request->view.sector + request->view.bytes / SECTOR_SIZE !=
		    record->block.sector + record->block.bytes / SECTOR_SIZE)
		request = new_request(blocks, cpu, record);
	else
		bios_gather(blocks, cpu, record, &request->bios);
	if (!request)
		return NULL;
	request->lost_before = lost_steps(blocks);
	request->requeued = false;
	request->view.sector = record->block.sector;
	request->view.bytes = record->block.bytes;
	request->view.cpu = cpu->number;
	request->view.issued_ns = blocks->join->now;
	if (!blocks->finds_causes)
		return request;
	task_put(request->issuer);
	request->issuer = task_get(thread ? thread->task : NULL);
	cpu->last_issued = request->kernel_id;

	audit_issue(&request->disk->audit, record, &request->pieces);
	if (unlikely(DEV_MAJOR(record->block.disk) == LOOP_MAJOR) && !request->view.requeues) {
		request->claim = claim_begin(blocks, cpu, record, &request->pieces);
		request->passed_down = claim_passes_down(request->claim);
		request->disk->device.has_image |= request->passed_down;
	}
	if (blocks->shows_issues && !claim_passes_down(request->claim) &&
	    prepare_view(blocks, request))
		NOTIFY_IF(blocks->join, request->view.part_count, request_issue, &request->view);
	/* It stays until its id comes round again, in case of a requeue. */
	if (!sees_bios(blocks))
		notify_end(blocks, request);
	return request;
}

static noinline void on_requeue(struct blocks *blocks, struct open_request *request,
				const struct iotrace_record *record)
{
	struct known_device *disk = device_of(blocks->names, record->block.disk);

	if (!disk || (record->flags & IOTRACE_BLOCK_UNSTARTED))
		return;
	if (request) {
		request->requeued = true;
		bios_scatter(&request->bios);
		request->view.requeues++;
	}
	if (record->kind == IOTRACE_OP_FLUSH) {
		disk->audit.requeued_flushes++;
	} else if (!is_passthrough(record->kind)) {
		disk->audit.requeues++;
		disk->audit.requeued_sectors += record->block.bytes / SECTOR_SIZE;
	}
}

/* Request-based dm issues a clone at once, whose bios were never queued. */
static noinline void on_remap(struct blocks *blocks, const struct cpu_state *cpu,
			      const struct iotrace_record *record)
{
	struct open_request *upper = map_get(&blocks->requests, cpu->last_issued);
	struct bio *placeholder;

	if (!upper || upper->view.disk->dev != record->block.from_dev ||
	    upper->view.sector != record->block.link || upper->view.bytes != record->block.bytes)
		return;
	placeholder = bio_new(blocks, record->block.id, record);
	if (!placeholder)
		return;
	pieces_add_slice(blocks, &placeholder->pieces, &upper->pieces, 0, upper->view.bytes);
	upper->passed_down = true;
}

static void on_complete(struct blocks *blocks, const struct cpu_state *cpu,
			const struct iotrace_record *record, struct followed *found)
{
	struct open_request *request = map_get(&blocks->requests, record->block.id);
	bool partial = record->flags & IOTRACE_BLOCK_PARTIAL;

	if (!request && record->block.error && record->block.bytes &&
	    bio_find(blocks, record->block.link)) {
		request = new_request(blocks, cpu, record);
		if (request) {
			request->disk->audit.failed_unissued++;
			request->disk->audit.failed_unissued_sectors += request->view.bytes /
									SECTOR_SIZE;
		}
	}
	found->audience = step_audience(blocks, record, request ? &request->pieces : NULL);
	if (request && !request->requeued)
		bios_move(&blocks->ended, &request->bios,
			  partial ? record->block.sector + record->block.bytes / SECTOR_SIZE :
				    UINT64_MAX);
	else if (record->block.bytes && !partial)
		bios_gather(blocks, cpu, record, &blocks->ended);
	found->bios = blocks->ended;
	/* An empty flush is never issued, and a write in a flush sequence completes twice. */
	if (!request)
		return;
	if (request->lost_before == lost_steps(blocks) &&
	    in_time_range(blocks->join, request->view.issued_ns))
		found->issued_ns = request->view.issued_ns;
	request->view.error = request->view.error ?: record->block.error;
	if (partial)
		return;
	request->view.completed_ns = blocks->join->now;
	/* An image that is full fails the request with nothing sent to its disk. */
	if (unlikely(request->view.error) && claim_passes_down(request->claim)) {
		request->passed_down = false;
		request->view.issued_ns = 0;
	}
	if (request->wants_fua && !(request->view.flags & IOTRACE_BLOCK_FUA) &&
	    (record->flags & IOTRACE_BLOCK_FLUSH_SEQUENCE) && !request->view.error &&
	    request->pieces.count) {
		struct piece waiter = request->pieces.items[0];

		waiter.queued_ns = blocks->join->now;
		flush_add_waiter(blocks, request->disk, record->block.queue, &waiter);
	}
	end_request(blocks, request);
}

__flatten void follow_request(struct blocks *blocks, struct cpu_state *cpu,
			      const struct iotrace_record *record, struct followed *found)
{
	struct open_request *request = NULL;
	struct iotrace_record of_clone;
	struct bio *bio;

	switch (record->type) {
	case IOTRACE_ISSUE:
		if (!blocks->join->info.imported && unlikely(bio_find(blocks, record->block.id))) {
			of_clone = *record;
			of_clone.block.link = record->block.id;
			record = &of_clone;
		}
		request = on_issue(blocks, cpu, record);
		break;
	case IOTRACE_REQUEUE:
		request = map_get(&blocks->requests, record->block.id);
		on_requeue(blocks, request, record);
		break;
	case IOTRACE_COMPLETE:
		on_complete(blocks, cpu, record, found);
		return;
	case IOTRACE_REQUEST_REMAP:
		on_remap(blocks, cpu, record);
		break;
	default:
		break;
	}
	if (request) {
		found->audience = step_audience(blocks, record, &request->pieces);
		found->bios = request->bios;
		return;
	}
	bio = bio_find_for(blocks, record->block.link, record);
	found->audience = step_audience(blocks, record, bio ? &bio->pieces : NULL);
	found->bios = bio ? &bio->view : NULL;
}

/* Whether it is a whole read or write, which owes nothing to any bio or request before it. */
static bool stands_alone(const struct blocks *blocks, const struct iotrace_record *record)
{
	const uint16_t *after = record->steps.after;

	return after[IOTRACE_FOLDED_ISSUE] && after[IOTRACE_FOLDED_COMPLETE] &&
	       (record->kind == IOTRACE_OP_READ || record->kind == IOTRACE_OP_WRITE) &&
	       !(record->flags & ~IOTRACE_BLOCK_KERNEL_FLAGS) &&
	       !bio_find(blocks, record->steps.bio) && !bio_find(blocks, record->steps.request) &&
	       !map_get(&blocks->requests, record->steps.request);
}

static noinline void note_whole(struct blocks *blocks, struct cpu_state *cpu,
				const struct iotrace_record *record,
				const struct known_device *disk, const struct pieces *pieces)
{
	uint64_t end_ns = steps_end(record);
	const struct request view = {
		.id = blocks->last_request_id,
		.disk = &disk->device,
		.op = record->kind,
		.bytes = record->steps.bytes,
		.issued_ns = end_ns - (record->steps.after[IOTRACE_FOLDED_COMPLETE] - 1),
		.completed_ns = end_ns,
	};

	blocks->calls->on_request_end(blocks->calls->waits, cpu, &view, pieces);
}

__flatten bool requests_follow_whole(struct blocks *blocks, struct cpu_state *cpu,
				     const struct iotrace_record *record)
{
	struct known_device *disk = device_of(blocks->names, record->steps.disk);
	struct pieces pieces = { 0 };

	if (!disk || !blocks->finds_causes || !stands_alone(blocks, record))
		return false;
	attribute_bio(blocks, cpu, record, &pieces);
	cpu->extents.length = 0;
	blocks->last_request_id++;
	audit_issue(&disk->audit, record, &pieces);
	blocks->join->totals.balance.request_bytes += record->steps.bytes;
	balance_request(blocks, disk, &pieces, false);
	if (blocks->calls->on_request_end)
		note_whole(blocks, cpu, record, disk, &pieces);
	pieces_free(blocks, &pieces);
	return true;
}

void requests_end_bio(struct blocks *blocks, struct bio *bio, int error)
{
	const struct known_device *device = device_of(blocks->names, bio->dev);
	struct open_request request = {
		.view = {
			.id = ++blocks->last_request_id,
			.disk = &bio->disk->device,
			.device = device ? &device->device : &bio->disk->device,
			.op = bio->op < IOTRACE_OPS ? bio->op : IOTRACE_OP_UNKNOWN,
			.flags = bio->flags,
			.sector = bio->sector,
			.bytes = bio->bytes,
			.cpu = bio->cpu,
			.issued_ns = bio->upper ? bio->born_ns : 0,
			.completed_ns = blocks->join->now,
			.error = error,
		},
		.born_ns = bio->born_ns,
	};

	take_pieces(blocks, &request, bio);
	blocks->join->totals.balance.request_bytes += bio->bytes;
	balance_request(blocks, bio->disk, &request.pieces, false);
	notify_end(blocks, &request);
	pieces_free(blocks, &request.pieces);
}

void requests_finish(struct blocks *blocks)
{
	while (!list_is_empty(&blocks->requests_by_age))
		end_oldest(blocks);
	map_free(&blocks->requests, NULL);
	flushes_free(blocks);
}
