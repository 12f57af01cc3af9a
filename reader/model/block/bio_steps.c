// SPDX-License-Identifier: GPL-2.0
/*
 * A stacked device makes new bios for those beneath. Most give a REMAP, which says what sectors a bio
 * came from. The rest are known by their pages, as clones of the bio above.
 */
#include "model/block/bio_steps.h"

#include <linux/major.h>

#include "model/block/attribution.h"
#include "model/block/bios.h"
#include "model/block/flushes.h"
#include "model/block/requests.h"
#include "model/block/uppers.h"

static void make_room(struct blocks *blocks)
{
	if (likely(blocks->bios.count <= blocks->join->limit / 4))
		return;
	bios_drop_oldest(blocks);
	blocks->join->totals.forgotten += blocks->finds_causes;
	blocks->join->totals.endless_bios += !blocks->finds_causes;
}

static bool covers(const struct bio *bio, uint64_t sector, uint32_t bytes)
{
	return sector >= bio->sector && bytes <= bio->bytes &&
	       sector - bio->sector <= (bio->bytes - bytes) / SECTOR_SIZE;
}

/*
 * A held bio's next step shows that its limit has let it go. If that is at once, the step is its
 * submitter's, who so has not slept.
 */
static void note_hold(const struct blocks *blocks, struct bio *bio, bool held)
{
	if (unlikely(bio->held))
		bio->held_until_ns = blocks->join->now;
	bio->held = held;
}

/* Makes @record's bio out of @pieces, which it takes over. */
static struct bio *bio_from_pieces(struct blocks *blocks, struct pieces *pieces,
				   const struct iotrace_record *record)
{
	const struct known_device *device = device_of(blocks->names, record->block.dev);
	struct bio *bio = device ? bio_new(blocks, record->block.id, record) : NULL;

	if (!bio) {
		pieces_free(blocks, pieces);
		return NULL;
	}
	bio->pieces = *pieces;
	pieces_for_each(piece, pieces)
		piece->passes |= device->passes;
	return bio;
}

static void add_slice_of(struct blocks *blocks, struct pieces *pieces, struct bio *source,
			 uint64_t start, uint32_t bytes)
{
	size_t first = pieces->count;

	note_hold(blocks, source, false);
	pieces_add_slice(blocks, pieces, &source->pieces, start, bytes);
	for (; first < pieces->count; first++) {
		struct piece *piece = &pieces->items[first];

		piece->incomplete |= lost_since(blocks->join, source->born_ns);
		piece->held_until_ns = MAX(piece->held_until_ns, source->held_until_ns);
	}
}

/* Makes @record's bio out of @source's data from byte @start. @source may have the same id. */
static noinline struct bio *derive(struct blocks *blocks, struct bio *source, uint64_t start,
				   const struct iotrace_record *record)
{
	uint64_t lineage = source->lineage;
	struct pieces pieces = { 0 };
	struct bio *bio;

	add_slice_of(blocks, &pieces, source, start, record->block.bytes);
	bio = bio_from_pieces(blocks, &pieces, record);
	if (bio)
		bio->lineage = lineage;
	return bio;
}

static noinline struct bio *pass_down(struct blocks *blocks, struct bio *upper, uint64_t start,
				      const struct iotrace_record *record)
{
	upper->disk->flags |= IOTRACE_DEVICE_STACKED;
	upper_note_passed(blocks, upper, record->block.bytes);
	return derive(blocks, upper, start, record);
}

/* RAID 5 moves whole pages of its own, of which several bios may each have a part. */
static struct bio *gather_page(struct blocks *blocks, const struct iotrace_record *remap)
{
	uint64_t sector = MIN(remap->block.link, OFFSET_MAX);
	uint64_t end = sector + remap->block.bytes / SECTOR_SIZE, unknown = sector;
	struct pieces pieces = { 0 };

	for (uint64_t next; sector <= end; sector = next) {
		struct bio *upper = sector < end ? upper_with_sector(blocks, remap, sector) : NULL;

		next = sector + 1;
		if (unknown < sector && (upper || (sector == end && pieces.count))) {
			struct piece rest = unattributed_piece(blocks, remap,
							       (sector - unknown) * SECTOR_SIZE);

			rest.queued_ns = blocks->join->now;
			pieces_add(blocks, &pieces, &rest);
		}
		if (!upper)
			continue;
		next = MAX(next, MIN(end, upper->sector + upper->bytes / SECTOR_SIZE));
		add_slice_of(blocks, &pieces, upper, (sector - upper->sector) * SECTOR_SIZE,
			     (next - sector) * SECTOR_SIZE);
		upper_note_passed(blocks, upper, (next - sector) * SECTOR_SIZE);
		unknown = next;
	}
	return bio_from_pieces(blocks, &pieces, remap);
}

/* The bio has no pieces if its source is not known. */
static struct bio *follow_remap(struct blocks *blocks, const struct iotrace_record *remap)
{
	bool of_raid = DEV_MAJOR(remap->block.from_dev) == MD_MAJOR && remap->block.bytes &&
		       (remap->flags & IOTRACE_BLOCK_ADDED);
	struct bio *upper;

	/* RAID 5 says that all of its parity comes from sector 0. */
	if (!blocks->finds_causes || (of_raid && !remap->block.link))
		return bio_new(blocks, remap->block.id, remap);
	upper = upper_of_remap(blocks, remap);
	if (upper) {
		uint64_t sectors = remap->block.bytes ? remap->block.link - upper->sector : 0;

		return pass_down(blocks, upper, sectors * SECTOR_SIZE, remap);
	}
	if (of_raid && remap->block.bytes <= 1U << blocks->join->page_shift)
		return gather_page(blocks, remap);
	return bio_new(blocks, remap->block.id, remap);
}

static noinline struct bio *on_remap(struct blocks *blocks, const struct iotrace_record *record)
{
	struct known_device *above = device_of(blocks->names, record->block.from_dev);
	struct bio *bio = bio_find(blocks, record->block.id);
	struct bio_view view = { .bytes = record->block.bytes, .from_dev = record->block.from_dev };

	/* From a partition to its disk: the bio stays what it was. */
	if (record->block.from_dev == record->block.dev) {
		if (above)
			above->first_sector = record->block.sector - record->block.link;
		return bio && !bio->queued ? bio : NULL;
	}
	/* NVMe multipath hands the very bio to another disk, where it is not queued again. */
	if (bio && bio->queued && bio->disk == above && bio->op == record->kind &&
	    covers(bio, record->block.link, record->block.bytes)) {
		view.times = bio->view.times;
		view.moved = true;
		bio->was_taken = true;
	}
	bio = follow_remap(blocks, record);
	if (bio)
		bio->view = view;
	return bio;
}

/* dm may pass an empty flush down with no REMAP, from the task that submitted it. */
static struct bio *inherit_flush(struct blocks *blocks, const struct thread *thread,
				 const struct iotrace_record *record)
{
	struct bio *upper = thread->stacked_flush ? bio_find(blocks, thread->stacked_flush) : NULL;

	if (!upper || !upper->upper || !(upper->flags & IOTRACE_BLOCK_PREFLUSH) ||
	    upper->task_slot != record->task || upper->disk->device.dev == record->block.disk)
		return NULL;
	return pass_down(blocks, upper, 0, record);
}

/*
 * btrfs submits a direct bio as clones of its parts, and perhaps at last the rest of the bio itself.
 * Only then is it known which device they are for.
 */
static noinline struct bio *take_prepared(struct blocks *blocks, struct bio *prepared,
					  uint64_t start, const struct iotrace_record *record)
{
	const struct piece here = unattributed_piece(blocks, record, 0);
	bool replaced = prepared->id == record->block.id;
	struct bio *bio = derive(blocks, prepared, start, record);

	if (!replaced) {
		prepared->passed_bytes += record->block.bytes;
		if (prepared->passed_bytes >= prepared->bytes)
			bio_free(blocks, prepared);
	}
	if (!bio)
		return NULL;
	pieces_for_each(piece, &bio->pieces) {
		piece->passes = here.passes;
		piece->top_dev = here.top_dev;
		piece->queued_ns = blocks->join->now;
	}
	return bio;
}

static bool is_prepared(const struct bio *bio)
{
	return bio && bio->upper && !bio->queued;
}

/* Returns NULL unless @record's bio is made of another's data, and came with no REMAP to say so. */
static struct bio *inherit(struct blocks *blocks, const struct iotrace_record *record,
			   uint32_t *from_dev)
{
	const struct thread *thread = thread_of(blocks->calls, record);
	struct bio *source;
	uint64_t start;

	if (!record->block.bytes)
		return thread ? inherit_flush(blocks, thread, record) : NULL;
	source = bio_find(blocks, record->block.id);
	if (is_prepared(source) && source->op == record->kind &&
	    source->bytes >= record->block.bytes)
		return take_prepared(blocks, source, source->bytes - record->block.bytes, record);
	source = record->flags & IOTRACE_BLOCK_CLONE ? upper_of_clone(blocks, record, &start) :
						       NULL;
	if (!source)
		return NULL;
	if (is_prepared(source))
		return take_prepared(blocks, source, start, record);
	*from_dev = source->disk->device.dev;
	return pass_down(blocks, source, start, record);
}

/* Whether @bio, which has @record's id, is the one that @record holds or queues. */
static bool is_same_bio(const struct blocks *blocks, const struct bio *bio,
			const struct iotrace_record *record)
{
	if (lost_since(blocks->join, bio->born_ns) && !(record->flags & IOTRACE_BLOCK_DESCRIBED))
		return false;
	/* What remains after a split goes through throttling again, and is not queued again. */
	if (bio->queued)
		return record->type == IOTRACE_HOLD &&
		       covers(bio, record->block.sector, record->block.bytes);
	return bio->pieces.count && !bio->upper && bio->bytes == record->block.bytes;
}

/* For HOLD and QUEUE. A bio that was held, or remapped from a known one, has its pieces already. */
static struct bio *on_submit(struct blocks *blocks, struct cpu_state *cpu,
			     const struct iotrace_record *record)
{
	struct bio *bio = bio_find_for(blocks, record->block.id, record);
	uint32_t from_dev = bio && !bio->queued ? bio->view.from_dev : 0;

	if (bio && is_same_bio(blocks, bio, record))
		return bio;
	if (record->type == IOTRACE_HOLD && (record->flags & IOTRACE_BLOCK_DESCRIBED)) {
		bio_free(blocks, bio);
		return NULL;
	}
	bio = inherit(blocks, record, &from_dev) ?: bio_new(blocks, record->block.id, record);
	if (!bio)
		return NULL;
	bio->view.from_dev = from_dev;
	if (!bio->pieces.count && blocks->finds_causes)
		attribute_bio(blocks, cpu, record, &bio->pieces);
	return bio;
}

/* For PREPARE and EXECUTE. A request with no bio gets a placeholder, under the request's own id. */
void blocks_on_prepare(struct blocks *blocks, struct cpu_state *cpu,
		       const struct iotrace_record *record)
{
	struct bio *bio;

	make_room(blocks);
	bio = bio_new(blocks, record->block.id, record);
	if (bio)
		attribute_bio(blocks, cpu, record, &bio->pieces);
	if (bio && record->type == IOTRACE_PREPARE)
		upper_add(blocks, bio, record);
	cpu->extents.length = 0;
}

static void on_queue(struct blocks *blocks, struct bio *bio, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	struct thread *thread = thread_of(blocks->calls, record);
	struct disk_audit *audit = &bio->disk->audit;

	bio->queued = true;
	bio->sector = record->block.sector;
	bio->flags = record->flags;
	if (!(record->flags & IOTRACE_BLOCK_NO_QUEUE))
		return;
	bio->cpu = cpu->number;
	upper_add(blocks, bio, record);
	if (thread && (record->flags & IOTRACE_BLOCK_PREFLUSH))
		thread->stacked_flush = bio->id;
	audit->takes_bios = true;
	audit->requests++;
	audit->sectors += bio->bytes / SECTOR_SIZE;
}

static noinline struct bio *on_split(struct blocks *blocks, const struct iotrace_record *record)
{
	struct bio *rest = bio_find(blocks, record->block.link ?: record->block.id), *front;
	uint32_t bytes = record->block.bytes;

	/* dm keeps its bio, and names the part that is left to do. */
	if (!rest || rest->id == record->block.id)
		return rest;
	if (bytes >= rest->view.bytes || (!rest->upper && rest->sector != record->block.sector)) {
		bio_free(blocks, bio_find(blocks, record->block.id));
		return NULL;
	}
	note_hold(blocks, rest, false);
	/* A REMAP finds its source by sector, so a bio that will be passed down keeps its pieces. */
	front = rest->upper ? bio_new(blocks, record->block.id, record) :
			      derive(blocks, rest, 0, record);
	if (front) {
		front->queued = true;
		front->view = rest->view;
		front->view.bytes = bytes;
		front->view.next = NULL;
	}
	rest->view.bytes -= bytes;
	if (rest->upper)
		return front;
	pieces_drop(blocks, &rest->pieces, bytes);
	rest->sector += bytes / SECTOR_SIZE;
	rest->bytes -= bytes;
	return front;
}

/* Returns true if that is the last of the bio. */
static bool on_get_request(struct blocks *blocks, struct bio *bio,
			   const struct iotrace_record *record)
{
	struct known_device *disk = device_of(blocks->names, record->block.disk);
	bool empty = !record->block.bytes && record->kind == IOTRACE_OP_WRITE;

	if (disk && empty)
		disk->audit.empty_flushes++;
	if (!bio)
		return false;
	/* NVMe multipath moves a bio to another disk with no second QUEUE. */
	bio->queued = true;
	if ((record->flags & IOTRACE_BLOCK_PREFLUSH) && bio->pieces.count) {
		struct piece waiter = bio->pieces.items[0];

		waiter.held_until_ns = MAX(waiter.held_until_ns, bio->held_until_ns);
		flush_add_waiter(blocks, bio->disk, record->block.queue, &waiter);
	}
	return empty;
}

/* Whether the bio went no further than this device, and so stands for a request itself. */
static bool ended_here(const struct bio *bio, const struct iotrace_record *record)
{
	if (bio->passed_bytes || bio->passed_flush || !bio->pieces.count)
		return false;
	return record->block.error ||
	       (bio->upper && bio->bytes && !(bio->disk->flags & IOTRACE_DEVICE_STACKED));
}

/* Some layers pass data down with no REMAP: see model_totals.unfollowed. */
static bool is_unfollowed(const struct blocks *blocks, const struct bio *bio)
{
	return bio->upper && bio->passed_bytes < bio->bytes &&
	       (bio->op == IOTRACE_OP_READ || bio->op == IOTRACE_OP_WRITE) &&
	       blocks->join->filters_processes && in_time_range(blocks->join, blocks->join->now) &&
	       !lost_since(blocks->join, bio->born_ns) &&
	       pieces_audience(blocks, &bio->pieces) == SHOWN_SELECTED;
}

__flatten void follow_bio(struct blocks *blocks, struct cpu_state *cpu,
			  const struct iotrace_record *record, struct followed *found)
{
	bool ended = false;
	struct bio *bio;

	make_room(blocks);
	switch (record->type) {
	case IOTRACE_HOLD:
	case IOTRACE_QUEUE:
		bio = on_submit(blocks, cpu, record);
		if (bio && record->type == IOTRACE_QUEUE)
			on_queue(blocks, bio, cpu, record);
		break;
	case IOTRACE_REMAP:
		bio = on_remap(blocks, record);
		break;
	case IOTRACE_SPLIT:
		bio = on_split(blocks, record);
		break;
	case IOTRACE_GET_REQUEST:
		bio = bio_find_for(blocks, record->block.id, record);
		ended = on_get_request(blocks, bio, record);
		break;
	case IOTRACE_BIO_COMPLETE:
		bio = bio_find_for(blocks, record->block.id, record);
		if (bio && ended_here(bio, record))
			requests_end_bio(blocks, bio, record->block.error);
		else if (bio && !record->block.error)
			blocks->join->totals.unfollowed += is_unfollowed(blocks, bio);
		ended = true;
		break;
	default:
		bio = bio_find_for(blocks, record->block.id, record);
	}
	if (bio)
		note_hold(blocks, bio, record->type == IOTRACE_HOLD);
	/* A large bio is held and split thousands of times, so these must not go through its pieces. */
	if (record->type == IOTRACE_HOLD)
		return;
	if (bio && record->type == IOTRACE_SPLIT && bio->split_unselected)
		found->audience = SHOWN_UNSELECTED;
	else
		found->audience = step_audience(blocks, record, bio ? &bio->pieces : NULL);
	if (bio && record->type == IOTRACE_SPLIT)
		bio->split_unselected = found->audience == SHOWN_UNSELECTED;
	if (!bio || bio->chain)
		return;
	found->bios = &bio->view;
	if (ended) {
		bio->chain = &blocks->ended;
		blocks->ended = &bio->view;
	}
}
