/* SPDX-License-Identifier: GPL-2.0 */
/* Time, summed by the process that is to blame for it. */
#ifndef MODEL_WAITS_CULPRITS_H
#define MODEL_WAITS_CULPRITS_H

#include "model/observer.h"

/* The time of any more processes than this stays unknown. */
#define CULPRITS_MAX 64

/* Setting the count to 0 empties it. It holds no references. */
struct culprits {
	unsigned int count;
	struct culprit list[CULPRITS_MAX];
};

/* @task and @disk may be NULL. */
void culprits_add(struct culprits *culprits, const struct task *task, const struct device *disk,
		  uint64_t ns);
/* Shares out @ns in proportion to @weights, which are parts of @total. */
void culprits_share(struct culprits *culprits, const struct culprits *weights, uint64_t total,
		    uint64_t ns);
uint64_t culprits_total(const struct culprits *culprits);
void culprits_remove(struct culprits *culprits, uint32_t pid);
/* Puts the largest first, and scales them down if together they exceed @limit_ns. */
void culprits_rank(struct culprits *culprits, uint64_t limit_ns);

static inline uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole)
{
	return part >= whole ? value : (uint64_t)((double)value * part / whole);
}

#endif
