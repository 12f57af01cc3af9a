/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CPS_UTIL_H
#define CPS_UTIL_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Begins zeroed. Once it has any @data, a NUL follows its @size bytes. */
struct text {
	char *data;
	size_t size, room;
	bool failed; /* out of memory, so that a series of additions needs one check */
};

void text_add(struct text *text, const char *data, size_t size);
void text_add_string(struct text *text, const char *string);
__attribute__((format(printf, 2, 3))) void text_printf(struct text *text, const char *format, ...);
bool text_equals(const struct text *a, const struct text *b);
bool text_starts_with(const struct text *text, const char *prefix);
void text_free(struct text *text);

/*
 * Makes room for one more item after @count, in an array that began as NULL and has only ever
 * grown through here. Returns the array, or NULL with the old one intact.
 */
void *grow_array(void *array, size_t count, size_t item_size);

/* For tdestroy(), where the tree does not own its keys. */
void free_nothing(void *key);

/* Prints a line on stderr, and returns @error. */
__attribute__((format(printf, 2, 3))) int complain(int error, const char *format, ...);

#endif /* CPS_UTIL_H */
