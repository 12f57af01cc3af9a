/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How deep each task is in traced calls, at each level of interrupt. A module
 * cannot add to task_struct, so a task holds a slot in a table from its
 * outermost entry to its outermost exit.
 */
#ifndef _CPS_DEPTH_H
#define _CPS_DEPTH_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/sched.h>

enum cps_context {
	CPS_CONTEXT_TASK,
	CPS_CONTEXT_SOFTIRQ,
	CPS_CONTEXT_IRQ,
	CPS_CONTEXT_NMI,
	CPS_CONTEXTS
};

#define CPS_BUCKET_BITS 12

/* Nobody but its holder touches anything but @holder. */
struct cps_slot {
	unsigned long holder; /* the task's address, with the context in its low bits */
	u64 time; /* of its latest record */
	unsigned int depth;
	bool is_spare;
};

/* The spares are searched only while some are held, which is seldom. */
struct cps_bucket {
	struct cps_slot first;
	atomic_t spares_held;
	struct cps_slot spares[9];
} __aligned(256);

extern struct cps_bucket *cps_buckets;

struct cps_slot *cps_slot_get_slowly(unsigned long holder);
void cps_slot_put_spare(struct cps_slot *slot);

static __always_inline struct cps_bucket *cps_bucket_of(unsigned long holder)
{
	return &cps_buckets[hash_long(holder, CPS_BUCKET_BITS)];
}

/* Any context. NULL if there is no room. Only a holder claims for itself: it cannot get two. */
static __always_inline struct cps_slot *cps_slot_get(enum cps_context context)
{
	unsigned long holder = (unsigned long)current | context;
	struct cps_bucket *bucket = cps_bucket_of(holder);

	if (likely(READ_ONCE(bucket->first.holder) == holder))
		return &bucket->first;
	if (likely(!atomic_read(&bucket->spares_held) &&
		   !cmpxchg(&bucket->first.holder, 0, holder)))
		return &bucket->first;
	return cps_slot_get_slowly(holder);
}

static __always_inline void cps_slot_put(struct cps_slot *slot)
{
	if (slot->depth)
		return;
	if (unlikely(slot->is_spare))
		cps_slot_put_spare(slot);
	else /* Pairs with the next holder's cmpxchg(): it finds a depth of 0. */
		smp_store_release(&slot->holder, 0);
}

static __always_inline enum cps_context cps_slot_context(const struct cps_slot *slot)
{
	return slot->holder % CPS_CONTEXTS;
}

/* Calls whose task ended inside them. */
unsigned long cps_depth_unfinished(void);

int cps_depth_init(void);
void cps_depth_exit(void);

#endif /* _CPS_DEPTH_H */
