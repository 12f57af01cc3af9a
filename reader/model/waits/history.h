/* SPDX-License-Identifier: GPL-2.0 */
/* The latest of a series of entries, by number, and a way to search them in bounded time. */
#ifndef MODEL_WAITS_HISTORY_H
#define MODEL_WAITS_HISTORY_H

#include <stdint.h>

#include "util/macros.h"

/* A search looks at about this many entries, however many it spans. */
#define SAMPLE_MAX 256

/* Each entry that is looked at stands for .stride of them. */
struct sample {
	uint64_t next, last, stride;
};

/*
 * Of a ring of @capacity that has had entries 1 to @count, those dated @since_ns or later. @time_of
 * gives an entry's date by its number.
 */
static inline struct sample sample_since(const void *ring, uint64_t count, uint64_t capacity,
					 uint64_t (*time_of)(const void *ring, uint64_t number),
					 uint64_t since_ns)
{
	uint64_t low = count - MIN(count, capacity) + 1, high = count + 1, stride;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (time_of(ring, middle) < since_ns)
			low = middle + 1;
		else
			high = middle;
	}
	/* Processes often take turns, so the stride is odd and its phase varies. */
	stride = (count + 1 - low) / SAMPLE_MAX | 1;
	return (struct sample){ low + count % stride, count, stride };
}

#endif
