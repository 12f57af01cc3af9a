/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records, and the rings that hold them. A ring has one writer, its CPU with
 * interrupts off, and one reader. Neither waits for the other.
 */
#ifndef _CPS_BUFFER_H
#define _CPS_BUFFER_H

#include <linux/percpu.h>
#include <linux/sched.h>

#define CPS_MAX_MESSAGE 256

enum cps_record_type {
	CPS_RECORD_ENTRY, /* values: the arguments */
	CPS_RECORD_EXIT, /* values: the duration */
	CPS_RECORD_MESSAGE, /* values: a string */
	CPS_RECORD_LOSS, /* values: this CPU's losses so far */
};

struct cps_record {
	u64 time;
	const struct cps_function *function;
	pid_t pid;
	u32 depth;
	u16 size;
	u8 type;
	u8 context;
	u8 log_level; /* in the log's ring only */
	char comm[TASK_COMM_LEN];
	u64 values[];
};

#define CPS_RECORD_SIZE(values) (sizeof(struct cps_record) + (values) * sizeof(u64))
#define CPS_MAX_RECORD (sizeof(struct cps_record) + CPS_MAX_MESSAGE)

/*
 * @data has CPS_MAX_RECORD spare bytes after its @size, a power of two, so
 * that a record which begins near the end need not wrap.
 */
struct cps_ring {
	void *data;
	unsigned long size, head, tail;
};

enum cps_counter {
	CPS_COUNT_ENTRIES = CPS_RECORD_ENTRY,
	CPS_COUNT_EXITS = CPS_RECORD_EXIT,
	CPS_COUNT_MESSAGES = CPS_RECORD_MESSAGE,
	CPS_COUNT_WRITTEN,
	CPS_COUNT_LOST,
	CPS_COUNT_LOST_BUFFER_FULL,
	CPS_COUNT_LOST_NESTED,
	CPS_COUNT_LOST_NO_SLOT,
	CPS_COUNT_LOG_PRINTED,
	CPS_COUNT_LOG_DROPPED,
	CPS_COUNTERS
};

struct cps_cpu {
	struct cps_ring trace, log;
	u64 counters[CPS_COUNTERS];
	u64 losses_marked; /* the writer's: told in a record */
	u64 losses_shown; /* the reader's: told in a line */
	bool recording, printing;
	u64 aside[CPS_MAX_RECORD / sizeof(u64)]; /* a record that @trace has no room for */
};

DECLARE_PER_CPU(struct cps_cpu, cps_cpu);

/* Safe against an NMI that counts too. */
#define cps_count(counter) this_cpu_inc(cps_cpu.counters[counter])

static inline struct cps_record *cps_ring_at(const struct cps_ring *ring, unsigned long position)
{
	return ring->data + (position & (ring->size - 1));
}

static inline bool cps_ring_has_room(struct cps_ring *ring, size_t size)
{
	/* Pairs with cps_ring_consume(): the reader is done with that room. */
	return ring->head + size - smp_load_acquire(&ring->tail) <= ring->size;
}

static inline struct cps_record *cps_ring_head(const struct cps_ring *ring)
{
	return cps_ring_at(ring, ring->head);
}

static inline void cps_ring_commit(struct cps_ring *ring, size_t size)
{
	/* Pairs with cps_ring_peek(): the record is whole. */
	smp_store_release(&ring->head, ring->head + size);
}

static inline const struct cps_record *cps_ring_peek(struct cps_ring *ring)
{
	/* Pairs with cps_ring_commit(). */
	if (smp_load_acquire(&ring->head) == ring->tail)
		return NULL;
	return cps_ring_at(ring, ring->tail);
}

static inline void cps_ring_consume(struct cps_ring *ring)
{
	size_t size = cps_ring_at(ring, ring->tail)->size;

	/* Pairs with cps_ring_has_room(). */
	smp_store_release(&ring->tail, ring->tail + size);
}

u64 cps_counter_total(enum cps_counter counter);

/* @kib is for each CPU; 0 chooses. */
int cps_buffer_init(unsigned int kib);
void cps_buffer_exit(void);

#endif /* _CPS_BUFFER_H */
