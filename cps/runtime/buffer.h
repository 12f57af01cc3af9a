/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records, and the rings that hold them. A ring has one writer, its CPU with
 * interrupts off, and one reader. Neither waits for the other. To overwrite, the
 * writer moves the tail too, so the reader copies a record before it takes it.
 */
#ifndef _CPS_BUFFER_H
#define _CPS_BUFFER_H

#include <linux/percpu.h>
#include <linux/sched.h>

#include "clock.h"

#define CPS_MAX_MESSAGE 256

enum cps_record_type {
	CPS_RECORD_ENTRY, /* values: the arguments, then any texts */
	CPS_RECORD_EXIT, /* values: the duration, then any result: see enum cps_exit_value */
	CPS_RECORD_MESSAGE, /* values: a string */
	CPS_RECORD_LOSS, /* values: this CPU's losses so far */
	CPS_RECORD_STOP, /* no values: stop_on_error took effect */
};

enum cps_exit_value {
	CPS_EXIT_DURATION,
	CPS_EXIT_RESULT,
	CPS_EXIT_TYPE_AND_LINE, /* the type in the upper half */
	CPS_EXIT_VALUES
};

struct cps_record {
	u64 time;
	const struct cps_function *function;
	pid_t pid;
	u16 size;
	u8 type;
	u8 context;
	u16 depth;
	u8 log_level; /* in the log's ring only */
	char comm[TASK_COMM_LEN];
	u64 values[];
};

#define CPS_RECORD_SIZE(values) (sizeof(struct cps_record) + (values) * sizeof(u64))
#define CPS_MAX_RECORD 512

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
	CPS_COUNT_OVERWRITTEN,
	CPS_COUNTERS
};

struct cps_cpu {
	struct cps_ring trace, log;
	struct cps_clock clock;
	u64 counters[CPS_COUNTERS];
	u64 losses_marked; /* the writer's: told in a record */
	u64 losses_shown, overwritten_shown; /* the reader's: told in a line */
	bool recording, printing;
	u64 aside[CPS_MAX_RECORD / sizeof(u64)]; /* a record that is not built in @trace itself */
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
	/* Pairs with cps_ring_consume() and cps_ring_take(): the reader is done with that room. */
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
	/* The head is read second, so that it is never behind a tail that the writer moved. */
	unsigned long tail = smp_load_acquire(&ring->tail);

	/* Pairs with cps_ring_commit(). */
	return smp_load_acquire(&ring->head) == tail ? NULL : cps_ring_at(ring, tail);
}

/* For a ring that is never overwritten. */
static inline void cps_ring_consume(struct cps_ring *ring)
{
	size_t size = cps_ring_at(ring, ring->tail)->size;

	/* Pairs with cps_ring_has_room(). */
	smp_store_release(&ring->tail, ring->tail + size);
}

/* The reader's. Copies the oldest record, of up to CPS_MAX_RECORD, if it is older than @until. */
bool cps_ring_take(struct cps_ring *ring, struct cps_record *copy, u64 until);

/* The writer's. Drops the oldest records until there is room. */
void cps_ring_overwrite(struct cps_ring *ring, size_t size);

u64 cps_counter_total(enum cps_counter counter);

/* @kib is for each CPU; 0 chooses. */
int cps_buffer_init(unsigned int kib);
void cps_buffer_exit(void);

#endif /* _CPS_BUFFER_H */
