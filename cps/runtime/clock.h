/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the kernel's clock would be a third of a call's cost. So on x86-64
 * each reading is noted with the cycle counter, and for the next 100 us that
 * CPU counts on from there, if the counter predicted that reading correctly.
 */
#ifndef _CPS_CLOCK_H
#define _CPS_CLOCK_H

#include <linux/ktime.h>
#include <linux/timex.h>

#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)

struct cps_clock {
	u64 base_cycles, base_ns;
	u64 valid_cycles; /* 0 while the counter is not trusted */
	u64 ns_per_cycle; /* with 32 bits of fraction */
};

/* Both need interrupts off, and must not nest. This one fails if the other is due. */
static __always_inline bool cps_clock_estimate(const struct cps_clock *clock, u64 *ns)
{
	u64 cycles = rdtsc() - clock->base_cycles;

	if (unlikely(cycles >= clock->valid_cycles))
		return false;
	*ns = clock->base_ns + (cycles * clock->ns_per_cycle >> 32);
	return true;
}

static inline u64 cps_clock_read(struct cps_clock *clock)
{
	u64 cycles = rdtsc(), ns = ktime_get_mono_fast_ns(), passed = ns - clock->base_ns;
	u64 predicted = (__uint128_t)(cycles - clock->base_cycles) * clock->ns_per_cycle >> 32;
	/* The two are not read at one instant, and NTP may slew the clock by 0.05%. */
	u64 tolerance = 100 + min_t(u64, passed / 1024, NSEC_PER_USEC);

	clock->valid_cycles = predicted - passed + tolerance <= 2 * tolerance ? tsc_khz / 10 : 0;
	clock->base_cycles = cycles;
	clock->base_ns = ns;
	if (!clock->ns_per_cycle && tsc_khz)
		clock->ns_per_cycle = ((u64)NSEC_PER_MSEC << 32) / tsc_khz;
	return ns;
}

#else

struct cps_clock {
};

static __always_inline bool cps_clock_estimate(const struct cps_clock *clock, u64 *ns)
{
	*ns = ktime_get_mono_fast_ns();
	return true;
}

static inline u64 cps_clock_read(struct cps_clock *clock)
{
	return ktime_get_mono_fast_ns();
}

#endif
#endif /* _CPS_CLOCK_H */
