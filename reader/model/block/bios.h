/* SPDX-License-Identifier: GPL-2.0 */
/* The bios that are in flight, by id. */
#ifndef MODEL_BLOCK_BIOS_H
#define MODEL_BLOCK_BIOS_H

#include "model/block/pieces.h"

struct bio {
	struct bio_view view;
	struct bio_view **chain; /* the list that it is on, such as its request's; or NULL */
	uint64_t lost_before; /* how many steps had been lost when its times were last right */
	uint64_t id;
	struct known_device *disk;
	uint32_t dev;
	uint64_t sector;
	uint32_t bytes;
	uint16_t flags;
	uint8_t op;
	bool held; /* Its last step was a HOLD. */
	bool split_unselected; /* The filters left it out when it was last split. */
	uint64_t held_until_ns; /* Its pieces get this as they leave it. */
	bool was_taken; /* by a request, or by another disk */
	bool queued; /* else its QUEUE is still to come */
	uint64_t born_ns;
	struct pieces pieces;
	struct list by_age;
	uint64_t lineage; /* the same in all that come from one bio on a stacked device; or 0 */

	/* On a device with no queue, or while btrfs holds it. */
	struct upper *upper;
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

static inline struct bio *bio_of(struct bio_view *view)
{
	return container_of(view, struct bio, view);
}

/* The bio with @id, unless that is left over from one that does not fit @record. */
struct bio *bio_find_for(const struct blocks *blocks, uint64_t id,
			 const struct iotrace_record *record);
/* Puts on the empty @chain the bios of @record's request, which its CPU has just listed. */
void bios_gather(struct blocks *blocks, const struct cpu_state *cpu,
		 const struct iotrace_record *record, struct bio_view **chain);
/* Moves to the empty chain @to those at the start of @from that end by @sector. */
void bios_move(struct bio_view **to, struct bio_view **from, uint64_t sector);
/* Empties @chain, and leaves its bios in flight. */
void bios_scatter(struct bio_view **chain);
void bios_free_chain(struct blocks *blocks, struct bio_view **chain);
/* Notes the time of @record's step in each of @bios. */
void bios_note_time(struct blocks *blocks, struct bio_view *bios,
		    const struct iotrace_record *record);

#endif
