/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How deep each task is in traced calls, at each level of interrupt. A module
 * cannot add to task_struct, so a task holds a slot in a table from its
 * outermost entry to its outermost exit.
 */
#ifndef _CPS_DEPTH_H
#define _CPS_DEPTH_H

#include <linux/atomic.h>
#include <linux/hardirq.h>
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
	u16 depth;
	u16 held; /* 1 + the index of its stack of held entries, or 0 */
	/* While it is inside a function that below= names: that call's depth, and which below=. */
	u16 root_depth;
	u8 below_generation;
	bool is_spare;
};

/* The spares are searched only while some are held, which is seldom. */
struct cps_bucket {
	struct cps_slot first;
	atomic_t spares_held;
	struct cps_slot spares[9];
} __aligned(256);

extern struct cps_bucket *cps_buckets;

/* Any context. NULL if there is no room. */
struct cps_slot *cps_slot_get(unsigned long holder);
void cps_slot_put_spare(struct cps_slot *slot);

static __always_inline enum cps_context cps_current_context(void)
{
	if (likely(in_task()))
		return CPS_CONTEXT_TASK;
	if (in_nmi())
		return CPS_CONTEXT_NMI;
	return hardirq_count() ? CPS_CONTEXT_IRQ : CPS_CONTEXT_SOFTIRQ;
}

static __always_inline unsigned long cps_current_holder(void)
{
	return (unsigned long)current | cps_current_context();
}

static __always_inline struct cps_bucket *cps_bucket_of(unsigned long holder)
{
	return &cps_buckets[hash_32(holder, CPS_BUCKET_BITS)];
}

/* For the holder, or once it has ended: nobody else changes the answer. NULL if it has none. */
static __always_inline struct cps_slot *cps_slot_find(unsigned long holder)
{
	struct cps_bucket *bucket = cps_bucket_of(holder);

	if (READ_ONCE(bucket->first.holder) == holder)
		return &bucket->first;
	if (likely(!atomic_read(&bucket->spares_held)))
		return NULL;
	for (struct cps_slot *slot = bucket->spares;
	     slot < bucket->spares + ARRAY_SIZE(bucket->spares); slot++)
		if (READ_ONCE(slot->holder) == holder)
			return slot;
	return NULL;
}

/* Any context. NULL unless it is the first of its bucket. Only a holder claims for itself. */
static __always_inline struct cps_slot *cps_slot_get_first(unsigned long holder)
{
	struct cps_bucket *bucket = cps_bucket_of(holder);

	if (likely(READ_ONCE(bucket->first.holder) == holder))
		return &bucket->first;
	if (likely(!atomic_read(&bucket->spares_held) &&
		   !cmpxchg(&bucket->first.holder, 0, holder)))
		return &bucket->first;
	return NULL;
}

static __always_inline void cps_slot_put_first(struct cps_slot *slot)
{
	if (slot->depth)
		return;
	/* Pairs with the next holder's cmpxchg(): it finds a depth of 0. */
	smp_store_release(&slot->holder, 0);
}

static inline void cps_slot_put(struct cps_slot *slot)
{
	if (!slot->is_spare)
		cps_slot_put_first(slot);
	else if (!slot->depth)
		cps_slot_put_spare(slot);
}

static __always_inline enum cps_context cps_slot_context(const struct cps_slot *slot)
{
	return slot->holder % CPS_CONTEXTS;
}

static __always_inline bool cps_slot_is_plain(const struct cps_slot *slot)
{
	return !slot->held && !slot->below_generation;
}

/* Calls whose task ended inside them. */
unsigned long cps_depth_unfinished(void);

int cps_depth_init(void);
void cps_depth_exit(void);

#endif /* _CPS_DEPTH_H */
