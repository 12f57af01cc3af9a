// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "buffer.h"

#define LOG_RING_SIZE SZ_16K

DEFINE_PER_CPU(struct cps_cpu, cps_cpu);

u64 cps_counter_total(enum cps_counter counter)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu(cps_cpu, cpu).counters[counter]);
	return total;
}

bool cps_ring_take(struct cps_ring *ring, struct cps_record *copy, u64 until)
{
	/* As in cps_ring_peek(). */
	unsigned long tail = smp_load_acquire(&ring->tail);
	const struct cps_record *record = cps_ring_at(ring, tail);
	size_t size;

	/* Pairs with cps_ring_commit(). */
	if (smp_load_acquire(&ring->head) == tail)
		return false;
	size = clamp_t(size_t, READ_ONCE(record->size), sizeof(*record), CPS_MAX_RECORD);
	memcpy(copy, record, size);
	/* The writer moves the tail before it overwrites, so if this succeeds the copy is whole. */
	return copy->time < until && cmpxchg(&ring->tail, tail, tail + size) == tail;
}

void cps_ring_overwrite(struct cps_ring *ring, size_t size)
{
	for (;;) {
		/* Pairs with cps_ring_take(). */
		unsigned long tail = smp_load_acquire(&ring->tail);
		const struct cps_record *oldest = cps_ring_at(ring, tail);

		if (ring->head + size - tail <= ring->size)
			return;
		if (cmpxchg(&ring->tail, tail, tail + oldest->size) == tail &&
		    oldest->type < CPS_RECORD_LOSS)
			cps_count(CPS_COUNT_OVERWRITTEN);
	}
}

static int allocate_ring(struct cps_ring *ring, unsigned long size)
{
	/* A buffer is not worth waking the OOM killer. */
	ring->data = __vmalloc(size + CPS_MAX_RECORD,
			       GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	ring->size = size;
	return ring->data ? 0 : -ENOMEM;
}

static unsigned long ring_size(unsigned int kib)
{
	unsigned long share = SZ_64M / num_possible_cpus();

	if (!kib)
		return rounddown_pow_of_two(clamp_t(unsigned long, share, SZ_256K, SZ_4M));
	return roundup_pow_of_two((unsigned long)kib * SZ_1K);
}

int cps_buffer_init(unsigned int kib)
{
	unsigned long size;
	int cpu;

	if (kib > SZ_1M || (kib && kib < 4)) {
		pr_err("buffer_kb must be from 4 to %u\n", SZ_1M);
		return -EINVAL;
	}
	size = ring_size(kib);
	if ((size >> PAGE_SHIFT) * num_possible_cpus() > si_mem_available() / 2)
		goto no_memory;

	for_each_possible_cpu(cpu) {
		struct cps_cpu *state = per_cpu_ptr(&cps_cpu, cpu);

		if (allocate_ring(&state->trace, size) || allocate_ring(&state->log, LOG_RING_SIZE))
			goto no_memory;
	}
	return 0;

no_memory:
	pr_err("cannot spare %lu KiB for each of %u CPUs; lower buffer_kb\n", size / SZ_1K,
	       num_possible_cpus());
	cps_buffer_exit();
	return -ENOMEM;
}

void cps_buffer_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(cps_cpu, cpu).trace.data);
		vfree(per_cpu(cps_cpu, cpu).log.data);
	}
}
