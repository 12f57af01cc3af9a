/* SPDX-License-Identifier: GPL-2.0 */
/* Records for tests. The same seed always gives the same ones. */
#ifndef SELFTESTS_GENERATE_H
#define SELFTESTS_GENERATE_H

#include "trace/record.h"

#define GENERATED_DISK DEV_MAKE(8, 0)
#define GENERATED_PID 412
#define DIRECT_READ_RECORDS 7

extern const struct trace_info generated_info;

uint64_t random_next(uint64_t *seed);

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_next(seed) % limit;
}

/* Any bits at all, under a type that the format allows. */
struct iotrace_record noise_record(uint64_t *seed, uint64_t time);
/* Senseless in order, but naming so few tasks, files and ids that they keep meeting. */
struct iotrace_record tangled_record(uint64_t *seed, uint64_t time);
/* Record @index of a program that reads a file in order, with O_DIRECT. */
struct iotrace_record direct_read_record(uint64_t index);

#endif
