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

/* The bio of @record, unless what has its id is left over from some other. */
static struct bio *find_matching(const struct blocks *blocks, const struct iotrace_record *record)
{
	struct bio *bio = bio_find(blocks, record->block.id);

	return bio && bio->disk->device.dev == record->block.disk && bio->op == record->kind ? bio :
											       NULL;
}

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
	struct bio *upper;

	/* From a partition to its disk: the bio stays what it was. */
	if (record->block.from_dev == record->block.dev) {
		upper = bio_find(blocks, record->block.id);
		return upper && !upper->queued ? upper : NULL;
	}
	upper = above ? find_source(above, record) : NULL;
	if (!upper) {
		bio_free(blocks, bio_find(blocks, record->block.id));
		return NULL;
	}
	note_passed(upper, record->block.bytes);
	return derive(blocks, upper, record->block.link, record);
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

/* For HOLD and QUEUE. A bio that was remapped or held has its pieces already. */
static struct bio *on_submit(struct blocks *blocks, struct cpu_state *cpu,
			     const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(blocks->calls, record);
	struct bio *bio = find_matching(blocks, record);

	if (bio && !bio->queued && bio->bytes == record->block.bytes &&
	    !lost_since(blocks->join, bio->born_ns))
		return bio;
	bio = thread && !record->block.bytes ? inherit_flush(blocks, thread, record) : NULL;
	if (bio)
		return bio;
	bio = bio_new(blocks, record->block.id, record);
	if (bio)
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

	/* A REMAP finds its source by sector, so a bio that will be passed down stays whole. */
	if (!rest || rest->on_disk.next || rest->id == record->block.id)
		return rest;
	if (rest->sector != record->block.sector || bytes >= rest->bytes) {
		bio_free(blocks, bio_find(blocks, record->block.id));
		return NULL;
	}
	front = derive(blocks, rest, rest->sector, record);
	if (front)
		front->queued = true;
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
	if (bio->passed_bytes || bio->passed_flush)
		return false;
	return record->block.error ||
	       (bio->on_disk.next && bio->bytes && !(bio->disk->flags & IOTRACE_DEVICE_STACKED));
}

/* Some layers pass data down with no REMAP: see model_totals.unfollowed. */
static bool is_unfollowed(const struct blocks *blocks, const struct bio *bio)
{
	return bio->on_disk.next && bio->passed_bytes < bio->bytes &&
	       (bio->op == IOTRACE_OP_READ || bio->op == IOTRACE_OP_WRITE) &&
	       filters_processes(blocks->join) && in_time_range(blocks->join, blocks->join->now) &&
	       !lost_since(blocks->join, bio->born_ns) && pieces_any_kept(blocks, &bio->pieces);
}

bool follow_bio(struct blocks *blocks, struct cpu_state *cpu, const struct iotrace_record *record)
{
	bool ended = false, kept;
	struct bio *bio;

	if (unlikely(blocks->bios.count > blocks->join->limit / 4)) {
		bios_drop_oldest(blocks);
		blocks->join->totals.forgotten++;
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
		bio = find_matching(blocks, record);
		ended = on_get_request(blocks, bio, record);
		break;
	case IOTRACE_BIO_COMPLETE:
		bio = find_matching(blocks, record);
		if (bio && ended_here(bio, record))
			requests_end_bio(blocks, bio, record->block.error);
		else if (bio && !record->block.error)
			blocks->join->totals.unfollowed += is_unfollowed(blocks, bio);
		ended = true;
		break;
	default:
		bio = find_matching(blocks, record);
	}
	kept = bio ? pieces_any_kept(blocks, &bio->pieces) : step_is_kept(blocks, record);
	if (ended)
		bio_free(blocks, bio);
	return kept;
}
