// SPDX-License-Identifier: GPL-2.0
#include "analysis/file_table.h"

#include <stdlib.h>
#include <string.h>

#include "util/message.h"

/* Two files with one hash take neighbouring keys. *@hash is left at the entry's, or a free one. */
static struct file_entry *probe(const struct map *table, const struct file_key *key, uint64_t *hash)
{
	struct file_entry *entry;

	*hash = key->ino * 0x9e3779b97f4a7c15ULL + ((uint64_t)key->dev << 32 | key->generation);
	while ((entry = map_get(table, *hash)) && memcmp(&entry->key, key, sizeof(*key)))
		++*hash;
	return entry;
}

void *file_table_get(struct map *table, const struct file_key *key, size_t size, bool *created)
{
	uint64_t hash;
	struct file_entry *entry = probe(table, key, &hash);

	*created = false;
	if (entry)
		return entry;
	entry = calloc(1, size);
	if (!entry) {
		out_of_memory();
		return NULL;
	}
	if (map_put(table, hash, entry)) {
		free(entry);
		return NULL;
	}
	*entry = (struct file_entry){ *key, table->count };
	*created = true;
	return entry;
}
