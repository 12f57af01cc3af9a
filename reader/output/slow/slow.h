/* SPDX-License-Identifier: GPL-2.0 */
/* What the slow command prints. */
#ifndef OUTPUT_SLOW_SLOW_H
#define OUTPUT_SLOW_SLOW_H

#include <stdio.h>

#include "analysis/slowest.h"

void slow_print_text(const struct slowest *slowest, FILE *out);
/* Returns 0, or -ENOMEM having reported it. */
int slow_print_json(const struct slowest *slowest, FILE *out);

/* Rounded down, so that 100 means all of it. */
static inline unsigned int slow_accounted_percent(const struct operation *call,
						  uint64_t unexplained_ns)
{
	__uint128_t accounted_ns = call->latency_ns - unexplained_ns;

	return call->latency_ns ? accounted_ns * 100 / call->latency_ns : 0;
}

#endif
