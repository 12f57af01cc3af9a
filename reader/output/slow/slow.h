/* SPDX-License-Identifier: GPL-2.0 */
/* What the slow command prints. Each returns 0, or -ENOMEM having reported it. */
#ifndef OUTPUT_SLOW_SLOW_H
#define OUTPUT_SLOW_SLOW_H

#include <stdio.h>

#include "analysis/slowest.h"

int slow_print_text(const struct slowest *slowest, FILE *out);
int slow_print_json(const struct slowest *slowest, FILE *out);

/* Rounded down, so that 100 means all of it. */
static inline unsigned int slow_accounted_percent(const struct slow_operation *operation)
{
	__uint128_t accounted_ns = operation->queued_ns + operation->device_ns;

	return operation->call.latency_ns ? accounted_ns * 100 / operation->call.latency_ns : 0;
}

#endif
