/* SPDX-License-Identifier: GPL-2.0 */
/* The bios that are in flight, by id. */
#ifndef MODEL_BLOCK_BIOS_H
#define MODEL_BLOCK_BIOS_H

#include "model/block/pieces.h"

struct bio {
	uint64_t id;
	struct known_device *disk;
	uint32_t dev;
	uint64_t sector;
	uint32_t bytes;
	uint16_t flags;
	uint8_t op;
	bool queued; /* else its QUEUE is still to come */
	uint64_t born_ns;
	struct pieces pieces;
	struct list by_age;

	/* On a device with no queue. */
	struct list on_disk;
	unsigned int cpu;
	uint32_t task_slot;
	uint64_t passed_bytes;
	bool passed_flush;
};

struct bio *bio_find(const struct blocks *blocks, uint64_t id);
void bio_free(struct blocks *blocks, struct bio *bio);
/* A bio with no pieces yet, in place of any other of that id. */
struct bio *bio_new(struct blocks *blocks, uint64_t id, const struct iotrace_record *record);

void bios_drop_oldest(struct blocks *blocks);

#endif
