// SPDX-License-Identifier: GPL-2.0
/* Open addressing with linear probing, at most half full. */
#include "util/map.h"

#include <stdlib.h>

#include "util/buffer.h"
#include "util/message.h"

static size_t home_of(const struct map *map, uint64_t key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key >> 32) & (map->capacity - 1);
}

/* The entry that holds @key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t i = home_of(map, key);

	while (map->entries[i].value && map->entries[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->entries[i];
}

static noinline int grow(struct map *map)
{
	struct map larger = { .capacity = MAX(map->capacity * 2, 16), .count = map->count };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return out_of_memory();
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			*probe(&larger, map->entries[i].key) = map->entries[i];
	free(map->entries);
	*map = larger;
	return 0;
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? probe(map, key)->value : NULL;
}

int map_put(struct map *map, uint64_t key, void *value)
{
	struct map_entry *entry;

	if (map->count * 2 >= map->capacity && grow(map))
		return -ENOMEM;
	entry = probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
	return 0;
}

void *map_find_or_add(struct map *map, uint64_t key, size_t size)
{
	void *value = map_get(map, key);

	if (value)
		return value;
	value = allocate(1, size);
	if (value && !map_put(map, key, value))
		return value;
	free(value);
	return NULL;
}

void *map_remove(struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	void *value;

	if (!map->count)
		return NULL;
	hole = probe(map, key) - map->entries;
	value = map->entries[hole].value;
	if (!value)
		return NULL;
	/* Pull back the entries that probed past this one, so that no tombstone is needed. */
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->capacity) {
		void *value = map->entries[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void map_free(struct map *map, void (*release)(void *value))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->entries[i].value)
			release(map->entries[i].value);
	free(map->entries);
	*map = (struct map){ 0 };
}
