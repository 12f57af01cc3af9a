/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CLOCK_MONOTONIC at a fifth of its cost. For a short span after reading the kernel's clock, a CPU
 * extrapolates from its cycle counter, provided that the counter agreed with the clock over the
 * time before. A counter that drifts, stops or jumps is thus never used for long.
 */
#ifndef _IOTRACE_CLOCK_H
#define _IOTRACE_CLOCK_H

#include <linux/ktime.h>
#include <linux/timex.h>

#define IOTRACE_CLOCK_SPAN_NS 100000

struct iotrace_clock {
	u64 cycles, ns; /* one instant on both */
	u64 span; /* for how many cycles to extrapolate */
	u64 scale; /* nanoseconds in a cycle, times 2^32 */
};

u64 iotrace_clock_anchor(struct iotrace_clock *clock);

/* Interrupts are off. */
static __always_inline u64 iotrace_clock_now(struct iotrace_clock *clock)
{
#ifdef CONFIG_X86_64
	u64 elapsed = rdtsc() - clock->cycles;

	if (likely(elapsed < clock->span))
		return clock->ns + (elapsed * clock->scale >> 32);
#endif
	return iotrace_clock_anchor(clock);
}

#endif
