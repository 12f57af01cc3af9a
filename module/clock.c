// SPDX-License-Identifier: GPL-2.0
#include "clock.h"

#include <linux/math64.h>

#ifdef CONFIG_X86_64
/* The disagreement allowed: the jitter of reading both, plus twice what NTP may slew. */
#define JITTER_NS 100
#define DRIFT_SHIFT 10

u64 iotrace_clock_anchor(struct iotrace_clock *clock)
{
	u64 cycles = rdtsc();
	u64 ns = ktime_get_mono_fast_ns();
	u64 elapsed = mul_u64_u64_shr(cycles - clock->cycles, clock->scale, 32);
	u64 error = abs((s64)(ns - clock->ns - elapsed));
	u64 allowed = JITTER_NS + (min_t(u64, elapsed, NSEC_PER_MSEC) >> DRIFT_SHIFT);

	if (unlikely(!clock->scale && tsc_khz))
		clock->scale = div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz);
	clock->span = error <= allowed ? tsc_khz / (NSEC_PER_MSEC / IOTRACE_CLOCK_SPAN_NS) : 0;
	clock->cycles = cycles;
	clock->ns = ns;
	return ns;
}
#else
u64 iotrace_clock_anchor(struct iotrace_clock *clock)
{
	return ktime_get_mono_fast_ns();
}
#endif
