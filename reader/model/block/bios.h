/* SPDX-License-Identifier: GPL-2.0 */
/* Bios, from their submission through splits and stacked devices until a request takes them. */
#ifndef MODEL_BLOCK_BIOS_H
#define MODEL_BLOCK_BIOS_H

#include "model/state.h"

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

struct bio *bio_find(const struct model *model, uint64_t id);
void bio_free(struct model *model, struct bio *bio);
/* A bio with no pieces yet, in place of any other of that id. */
struct bio *bio_new(struct model *model, uint64_t id, const struct iotrace_record *record);

/* HOLD, and QUEUE to BIO_COMPLETE. Returns whether the filters keep the bio. */
bool bios_on_step(struct model *model, unsigned int cpu_number,
		  const struct iotrace_record *record);
void bios_finish(struct model *model);

#endif
