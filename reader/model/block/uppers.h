/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bios that a device with no queue is holding, and which of them a bio beneath comes from. The
 * time that a search takes does not depend on how many there are.
 */
#ifndef MODEL_BLOCK_UPPERS_H
#define MODEL_BLOCK_UPPERS_H

#include "model/block/bios.h"

void uppers_init(struct blocks *blocks);
void uppers_free(struct blocks *blocks);

/* Makes @bio, which @record has just queued or prepared, one that the searches can find. */
void upper_add(struct blocks *blocks, struct bio *bio, const struct iotrace_record *record);
/* The .link that upper_add() was given; 0 if @bio was not added. */
uint64_t upper_data(const struct bio *bio);
void upper_remove(struct blocks *blocks, struct bio *bio);
/* @bytes of @bio have gone down, or its flush if that is 0. */
void upper_note_passed(struct blocks *blocks, struct bio *bio, uint32_t bytes);

/* The bio that has all of what @remap passes down; or NULL. */
struct bio *upper_of_remap(struct blocks *blocks, const struct iotrace_record *remap);
/* The bio that has @sector of the device that @remap is from; or NULL. */
struct bio *upper_with_sector(struct blocks *blocks, const struct iotrace_record *remap,
			      uint64_t sector);
/* The bio whose pages @clone's carries, from its byte *@start; NULL if none, or if it is in doubt. */
struct bio *upper_of_clone(struct blocks *blocks, const struct iotrace_record *clone,
			   uint64_t *start);

#endif
