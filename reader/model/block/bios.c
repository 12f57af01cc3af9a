// SPDX-License-Identifier: GPL-2.0
#include "model/block/bios.h"

#include "model/block/balance.h"
#include "model/block/uppers.h"

struct bio *bio_find(const struct blocks *blocks, uint64_t id)
{
	return map_get(&blocks->bios, id);
}

void bio_free(struct blocks *blocks, struct bio *bio)
{
	if (!bio)
		return;
	for (struct bio_view **link = bio->chain; link; link = &(*link)->next) {
		if (*link == &bio->view) {
			*link = bio->view.next;
			break;
		}
	}
	map_remove(&blocks->bios, bio->id);
	list_remove(&bio->by_age);
	upper_remove(blocks, bio);
	pieces_free(blocks, &bio->pieces);
	pool_give(&blocks->bio_pool, bio);
}

struct bio *bio_new(struct blocks *blocks, uint64_t id, const struct iotrace_record *record)
{
	struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct bio *bio = bio_find(blocks, id);

	if (unlikely(bio)) {
		balance_replaced_bio(blocks, bio);
		bio_free(blocks, bio);
	}
	bio = disk ? join_take(blocks->join, &blocks->bio_pool) : NULL;
	if (!bio || !join_put(blocks->join, &blocks->bios, id, bio)) {
		pool_give(&blocks->bio_pool, bio);
		return NULL;
	}
	bio->id = id;
	bio->disk = disk;
	bio->dev = record->block.dev;
	bio->sector = record->block.sector;
	bio->bytes = record->block.bytes;
	bio->view.bytes = record->block.bytes;
	bio->lost_before = lost_steps(blocks);
	bio->flags = record->flags;
	bio->op = record->kind;
	bio->born_ns = blocks->join->now;
	list_append(&blocks->bios_by_age, &bio->by_age);
	return bio;
}

void bios_drop_oldest(struct blocks *blocks)
{
	bio_free(blocks, container_of(blocks->bios_by_age.next, struct bio, by_age));
}

struct bio *bio_find_for(const struct blocks *blocks, uint64_t id,
			 const struct iotrace_record *record)
{
	struct bio *bio = bio_find(blocks, id);

	if (!bio || bio->chain || bio->disk->device.dev != record->block.disk)
		return NULL;
	return bio->op == record->kind ? bio : NULL;
}

void bios_gather(struct blocks *blocks, const struct cpu_state *cpu,
		 const struct iotrace_record *record, struct bio_view **chain)
{
	const uint64_t *later = (const void *)cpu->bios.data;
	size_t count = 1 + cpu->bios.length / sizeof(*later);
	struct bio_view **last = chain;

	for (size_t i = 0; i < count; i++) {
		struct bio *bio = bio_find_for(blocks, i ? later[i - 1] : record->block.link,
					       record);

		if (!bio)
			continue;
		bio->chain = chain;
		*last = &bio->view;
		last = &bio->view.next;
	}
}

void bios_move(struct bio_view **to, struct bio_view **from, uint64_t sector)
{
	struct bio_view **last = to;

	for (*to = *from; *last; last = &(*last)->next) {
		struct bio *bio = bio_of(*last);

		if (bio->sector + bio->bytes / SECTOR_SIZE > sector)
			break;
		bio->chain = to;
	}
	*from = *last;
	*last = NULL;
}

void bios_scatter(struct bio_view **chain)
{
	while (*chain) {
		struct bio_view *first = *chain;

		*chain = first->next;
		first->next = NULL;
		bio_of(first)->chain = NULL;
	}
}

void bios_free_chain(struct blocks *blocks, struct bio_view **chain)
{
	while (*chain)
		bio_free(blocks, bio_of(*chain));
}

void bios_note_time(struct blocks *blocks, struct bio_view *bios,
		    const struct iotrace_record *record)
{
	const struct thread *thread;

	for (struct bio_view *view = bios; view; view = view->next) {
		struct bio_times *times = &view->times;

		if (unlikely(bio_of(view)->lost_before != lost_steps(blocks))) {
			bio_of(view)->lost_before = lost_steps(blocks);
			*times = (struct bio_times){ 0 };
		}
		switch (record->type) {
		case IOTRACE_QUEUE:
			times->queued_ns = record->time;
			break;
		case IOTRACE_GET_REQUEST:
			times->got_ns = record->time;
			break;
		case IOTRACE_BACK_MERGE:
		case IOTRACE_FRONT_MERGE:
		case IOTRACE_REQUEST_MERGE:
			times->merged_ns = record->time;
			break;
		case IOTRACE_INSERT:
			/* A task that pulls its plug inserts the requests itself, straight away. */
			thread = thread_of(blocks->calls, record);
			if (!times->inserted_ns && thread)
				times->unplugged_ns = thread->unplugged_ns;
			times->inserted_ns = record->time;
			break;
		case IOTRACE_ISSUE:
			times->issued_ns = record->time;
			if (!times->inserted_ns)
				times->unplugged_ns = bios->times.unplugged_ns;
			break;
		}
	}
}
