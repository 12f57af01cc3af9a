// SPDX-License-Identifier: GPL-2.0
#include "model/block/bios.h"

struct bio *bio_find(const struct blocks *blocks, uint64_t id)
{
	return map_get(&blocks->bios, id);
}

void bio_free(struct blocks *blocks, struct bio *bio)
{
	if (!bio)
		return;
	map_remove(&blocks->bios, bio->id);
	list_remove(&bio->by_age);
	list_remove(&bio->on_disk);
	pieces_free(blocks, &bio->pieces);
	pool_give(&blocks->bio_pool, bio);
}

struct bio *bio_new(struct blocks *blocks, uint64_t id, const struct iotrace_record *record)
{
	struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct bio *bio;

	bio_free(blocks, bio_find(blocks, id));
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
