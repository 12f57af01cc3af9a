/* SPDX-License-Identifier: GPL-2.0 */
/* Something for each file, by its key. */
#ifndef ANALYSIS_FILE_TABLE_H
#define ANALYSIS_FILE_TABLE_H

#include "model/observer.h"
#include "util/map.h"

/* The first member of whatever the table holds. */
struct file_entry {
	struct file_key key;
	size_t number; /* from 1, in order of arrival */
};

/*
 * The entry for @key in @table, which holds nothing else. A new one is @size bytes of zeros, and
 * *@created says so. NULL means no memory, and is reported. Entries are for free().
 */
void *file_table_get(struct map *table, const struct file_key *key, size_t size, bool *created);

#endif
