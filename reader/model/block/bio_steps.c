// SPDX-License-Identifier: GPL-2.0
/*
 * dm and md make new bios for the devices beneath, and a REMAP says only which sectors those came
 * from. So each device with no queue lists its bios: those with data still to pass down, and those
 * that a mirror may yet pass down again.
 */
#include "model/block/bio_steps.h"

#include "model/block/attribution.h"
#include "model/block/bios.h"
#include "model/block/flushes.h"
#include "model/block/requests.h"

/* How far to look through a device's bios. */
#define SEARCH_MAX 16384

static bool covers(const struct bio *bio, uint64_t sector, uint32_t bytes)
{
	return sector >= bio->sector && bytes <= bio->bytes &&
	       sector - bio->sector <= (bio->bytes - bytes) / SECTOR_SIZE;
}

/* Makes @record's bio out of @upper's data from @sector. @upper may have the same id. */
static struct bio *derive(struct blocks *blocks, const struct bio *upper, uint64_t sector,
			  const struct iotrace_record *record)
{
	const struct known_device *device = device_of(blocks->names, record->block.dev);
	uint64_t start = record->block.bytes ? (sector - upper->sector) * SECTOR_SIZE : 0;
	bool incomplete = lost_since(blocks->join, upper->born_ns);
	struct pieces pieces = { 0 };
	struct bio *bio;

	pieces_add_slice(blocks, &pieces, &upper->pieces, start, record->block.bytes);
	bio = device ? bio_new(blocks, record->block.id, record) : NULL;
	if (!bio) {
		pieces_free(blocks, &pieces);
		return NULL;
	}
	bio->pieces = pieces;
	pieces_for_each(piece, &pieces) {
		piece->passes |= device->passes;
		piece->incomplete |= incomplete;
	}
	return bio;
}

static bool could_be_source(const struct bio *upper, const struct iotrace_record *remap)
{
	if (!remap->block.bytes)
		return (upper->flags & IOTRACE_BLOCK_PREFLUSH) &&
		       (!upper->passed_flush || upper->passed_bytes >= upper->bytes);
	return upper->op == remap->kind && covers(upper, remap->block.link, remap->block.bytes);
}

static struct bio *search(struct list *head, bool newest_first, const struct iotrace_record *remap)
{
	struct list *node = newest_first ? head->previous : head->next;

	for (int i = 0; node != head && i < SEARCH_MAX; i++) {
		struct bio *upper = container_of(node, struct bio, on_disk);

		if (could_be_source(upper, remap))
			return upper;
		node = newest_first ? node->previous : node->next;
	}
	return NULL;
}

/* Two may cover the same sectors. A submitter passes its own down at once; a worker, the oldest. */
static struct bio *find_source(struct known_device *above, const struct iotrace_record *remap)
{
	struct bio *upper = search(&above->bios_to_pass, true, remap);

	if (upper && upper->task_slot != remap->task)
		upper = search(&above->bios_to_pass, false, remap);
	return upper ?: search(&above->bios_passed, true, remap);
}

static void note_passed(struct bio *upper, uint32_t bytes)
{
	upper->passed_bytes += bytes;
	upper->passed_flush |= !bytes;
	if (upper->passed_bytes < upper->bytes)
		return;
	list_remove(&upper->on_disk);
	list_append(&upper->disk->bios_passed, &upper->on_disk);
}

static struct bio *on_remap(struct blocks *blocks, const struct iotrace_record *record)
{
	struct known_device *above = device_of(blocks->names, record->block.from_dev);
	struct bio *bio = bio_find(blocks, record->block.id), *upper;
	struct bio_view view = { .bytes = record->block.bytes, .from_dev = record->block.from_dev };

	/* From a partition to its disk: the bio stays what it was. */
	if (record->block.from_dev == record->block.dev)
		return bio && !bio->queued ? bio : NULL;
	/* NVMe multipath hands the very bio to another disk, where it is not queued again. */
	if (bio && bio->queued && bio->disk == above && bio->op == record->kind &&
	    covers(bio, record->block.link, record->block.bytes)) {
		view.times = bio->view.times;
		view.moved = true;
	}
	upper = above && blocks->finds_causes ? find_source(above, record) : NULL;
	if (upper)
		note_passed(upper, record->block.bytes);
	bio = upper ? derive(blocks, upper, record->block.link, record) :
		      bio_new(blocks, record->block.id, record);
	if (bio)
		bio->view = view;
	return bio;
}

/* dm may pass an empty flush down with no REMAP, from the task that submitted it. */
static struct bio *inherit_flush(struct blocks *blocks, const struct thread *thread,
				 const struct iotrace_record *record)
{
	struct bio *upper = thread->stacked_flush ? bio_find(blocks, thread->stacked_flush) : NULL;

	if (!upper || !upper->on_disk.next || !(upper->flags & IOTRACE_BLOCK_PREFLUSH) ||
	    upper->task_slot != record->task || upper->disk->device.dev == record->block.disk)
		return NULL;
	note_passed(upper, 0);
	return derive(blocks, upper, 0, record);
}

/* For HOLD and QUEUE. A bio that was held, or remapped from a known one, has its pieces already. */
static struct bio *on_submit(struct blocks *blocks, struct cpu_state *cpu,
			     const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(blocks->calls, record);
	struct bio *bio = bio_find_for(blocks, record->block.id, record);
	uint32_t from_dev = bio && !bio->queued ? bio->view.from_dev : 0;

	if (bio && !bio->queued && bio->pieces.count && bio->bytes == record->block.bytes &&
	    !lost_since(blocks->join, bio->born_ns))
		return bio;
	bio = thread && !record->block.bytes ? inherit_flush(blocks, thread, record) : NULL;
	bio = bio ?: bio_new(blocks, record->block.id, record);
	if (!bio)
		return NULL;
	bio->view.from_dev = from_dev;
	if (!bio->pieces.count && blocks->finds_causes)
		attribute_bio(blocks, cpu, record, &bio->pieces);
	return bio;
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
	bio->task_slot = record->task;
	list_append(&bio->disk->bios_to_pass, &bio->on_disk);
	if (thread && (record->flags & IOTRACE_BLOCK_PREFLUSH))
		thread->stacked_flush = bio->id;
	audit->takes_bios = true;
	audit->requests++;
	audit->sectors += bio->bytes / SECTOR_SIZE;
}

static struct bio *on_split(struct blocks *blocks, const struct iotrace_record *record)
{
	struct bio *rest = bio_find(blocks, record->block.link ?: record->block.id), *front;
	uint32_t bytes = record->block.bytes;
	struct pieces pieces = { 0 };

	/* dm keeps its bio, and names the part that is left to do. */
	if (!rest || rest->id == record->block.id)
		return rest;
	if (bytes >= rest->view.bytes ||
	    (!rest->on_disk.next && rest->sector != record->block.sector)) {
		bio_free(blocks, bio_find(blocks, record->block.id));
		return NULL;
	}
	/* A REMAP finds its source by sector, so a bio that will be passed down keeps its pieces. */
	front = rest->on_disk.next ? bio_new(blocks, record->block.id, record) :
				     derive(blocks, rest, rest->sector, record);
	if (front) {
		front->queued = true;
		front->view = rest->view;
		front->view.bytes = bytes;
		front->view.next = NULL;
	}
	rest->view.bytes -= bytes;
	if (rest->on_disk.next)
		return front;
	pieces_add_slice(blocks, &pieces, &rest->pieces, bytes, rest->bytes - bytes);
	pieces_free(blocks, &rest->pieces);
	rest->pieces = pieces;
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
	if ((record->flags & IOTRACE_BLOCK_PREFLUSH) && bio->pieces.count)
		flush_add_waiter(blocks, bio->disk, record->block.queue, bio->pieces.items);
	return empty;
}

/* Whether the bio went no further than this device, and so stands for a request itself. */
static bool ended_here(const struct bio *bio, const struct iotrace_record *record)
{
	if (bio->passed_bytes || bio->passed_flush || !bio->pieces.count)
		return false;
	return record->block.error ||
	       (bio->on_disk.next && bio->bytes && !(bio->disk->flags & IOTRACE_DEVICE_STACKED));
}

/* Some layers pass data down with no REMAP: see model_totals.unfollowed. */
static bool is_unfollowed(const struct blocks *blocks, const struct bio *bio)
{
	return bio->on_disk.next && bio->passed_bytes < bio->bytes &&
	       (bio->op == IOTRACE_OP_READ || bio->op == IOTRACE_OP_WRITE) &&
	       blocks->join->filters_processes && in_time_range(blocks->join, blocks->join->now) &&
	       !lost_since(blocks->join, bio->born_ns) &&
	       pieces_audience(blocks, &bio->pieces) == SHOWN_SELECTED;
}

void follow_bio(struct blocks *blocks, struct cpu_state *cpu, const struct iotrace_record *record,
		struct followed *found)
{
	bool ended = false;
	struct bio *bio;

	if (unlikely(blocks->bios.count > blocks->join->limit / 4)) {
		bios_drop_oldest(blocks);
		blocks->join->totals.forgotten += blocks->finds_causes;
		blocks->join->totals.endless_bios += !blocks->finds_causes;
	}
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
	found->audience = step_audience(blocks, record, bio ? &bio->pieces : NULL);
	if (!bio || bio->chain)
		return;
	found->bios = &bio->view;
	if (ended) {
		bio->chain = &blocks->ended;
		blocks->ended = &bio->view;
	}
}
