/* SPDX-License-Identifier: GPL-2.0 */
/* What the slow command prints. Each returns 0, or -ENOMEM having reported it. */
#ifndef OUTPUT_SLOW_H
#define OUTPUT_SLOW_H

#include <stdio.h>

#include "analysis/slowest.h"

int slow_print_text(const struct slowest *slowest, FILE *out);
int slow_print_json(const struct slowest *slowest, FILE *out);

/* Rounded down, so that 100 means all of it. */
static inline unsigned int slow_percent(const struct slow_operation *operation, uint64_t ns)
{
	return operation->call.latency_ns ?
		       (unsigned __int128)ns * 100 / operation->call.latency_ns :
		       0;
}

static inline unsigned int slow_accounted_percent(const struct slow_operation *operation)
{
	return slow_percent(operation, operation->queued_ns + operation->device_ns);
}

#endif
