/* SPDX-License-Identifier: GPL-2.0 */
/* Who was using a disk while someone waited for it. */
#ifndef MODEL_WAITS_CONTENTION_H
#define MODEL_WAITS_CONTENTION_H

#include "model/waits/culprits.h"
#include "model/waits/state.h"

/*
 * Shares out @times among those whose requests @disk held meanwhile; or if that is NULL, among those
 * whose writes any disk held. The time in which it held nothing is nobody's.
 */
void blame_holders(const struct waits *waits, struct culprits *culprits, const struct device *disk,
		   struct span times);
/* Blames the part of @times that @request spent in a queue, or was slowed on the device. */
void blame_delay(struct waits *waits, struct culprits *culprits,
		 const struct awaited_request *request, struct span times);
/* Notes how fast the disk can be. */
void contention_note(struct waits *waits, const struct awaited_request *request);

#endif
