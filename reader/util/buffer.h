/* SPDX-License-Identifier: GPL-2.0 */
/* Growing memory: a run of bytes, and arrays. */
#ifndef UTIL_BUFFER_H
#define UTIL_BUFFER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/macros.h"

/* Starts zeroed. A failed allocation sets @failed for good, so callers check once, at the end. */
struct buffer {
	char *data;
	size_t length, capacity;
	bool failed;
};

char *buffer_grow(struct buffer *buffer, size_t more);

/* Where @more bytes can be written, or NULL. The caller adds what it wrote to the length. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
	if (unlikely(buffer->capacity - buffer->length <= more))
		return buffer_grow(buffer, more);
	return buffer->data + buffer->length;
}

/* These leave a zero after the end. */
void buffer_add(struct buffer *buffer, const void *data, size_t length);
__printf(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* In decimal, at a fraction of what buffer_printf() costs. */
void buffer_add_unsigned(struct buffer *buffer, uint64_t value);
void buffer_add_signed(struct buffer *buffer, int64_t value);

/* Writes out what it holds, unless it has failed, and empties it. */
void buffer_drain(struct buffer *buffer, FILE *stream);
void buffer_free(struct buffer *buffer);

/* Frees *@copy, and makes it a copy of @text, or NULL. Returns 0, or -ENOMEM having reported it. */
int copy_text(char **copy, const char *text);
/* Zeroed memory; or NULL, having reported it. */
void *allocate(size_t count, size_t size);

/*
 * Makes *@array hold at least @needed elements of @size bytes, the new ones zeroed. Returns 0, or
 * -ENOMEM having reported it.
 */
int array_reserve(void *array, size_t *capacity, size_t needed, size_t size);
#define ARRAY_RESERVE(array, capacity, needed) \
	((needed) <= (capacity) ? 0 :          \
				  array_reserve(&(array), &(capacity), needed, sizeof(*(array))))

#endif
