/* SPDX-License-Identifier: GPL-2.0 */
/* Pointers by 64-bit key, for the paths that every record takes. */
#ifndef UTIL_MAP_H
#define UTIL_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	void *value; /* NULL while the entry is free */
};

/* Starts zeroed. */
struct map {
	struct map_entry *entries;
	size_t capacity, count;
};

void *map_get(const struct map *map, uint64_t key);
/* Adds or replaces. Returns 0, or -ENOMEM having reported it. @value must not be NULL. */
int map_put(struct map *map, uint64_t key, void *value);
/* What is there, or else @size new bytes of zeros, for free(). NULL means no memory, and is reported. */
void *map_find_or_add(struct map *map, uint64_t key, size_t size);
/* Returns what was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);
/* The values in no order, from a *@cursor of 0, then NULL. The map must not change meanwhile. */
void *map_next(const struct map *map, size_t *cursor);
#define map_for_each(value, map) for (size_t cursor_ = 0; ((value) = map_next(map, &cursor_));)
/* Calls @release, unless it is NULL, on each value. */
void map_free(struct map *map, void (*release)(void *value));

#endif
