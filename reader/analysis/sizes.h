/* SPDX-License-Identifier: GPL-2.0 */
/* Reads or writes, counted by the power of two that their size does not exceed. */
#ifndef ANALYSIS_SIZES_H
#define ANALYSIS_SIZES_H

#include <stdint.h>

#define SIZE_SMALLEST_BITS 6
/* From 64 bytes to 2 GiB, which is the most that one call or request moves. */
#define SIZE_CLASSES 26

/* Starts zeroed. */
struct sizes {
	uint64_t counts[SIZE_CLASSES];
};

static inline uint64_t size_class_limit(unsigned int size)
{
	return 1ULL << (size + SIZE_SMALLEST_BITS);
}

static inline void sizes_add(struct sizes *sizes, uint64_t bytes)
{
	unsigned int size = 0;

	if (bytes > size_class_limit(0))
		size = 64 - __builtin_clzll(bytes - 1) - SIZE_SMALLEST_BITS;
	sizes->counts[size < SIZE_CLASSES ? size : SIZE_CLASSES - 1]++;
}

#endif
