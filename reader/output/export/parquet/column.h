/* SPDX-License-Identifier: GPL-2.0 */
/* One column of the row group that is being filled, and how it is encoded. */
#ifndef OUTPUT_EXPORT_PARQUET_COLUMN_H
#define OUTPUT_EXPORT_PARQUET_COLUMN_H

#include "output/export/tables.h"
#include "util/map.h"

/* The numbers are those of parquet.thrift. */
enum parquet_encoding {
	PARQUET_PLAIN = 0,
	PARQUET_RLE = 3,
	PARQUET_DELTA_BINARY_PACKED = 5,
	PARQUET_RLE_DICTIONARY = 8,
};

/* Starts zeroed, but for its name and type. */
struct parquet_column {
	const char *name;
	enum field_type type;
	uint8_t *present; /* a bit for each row */
	uint64_t *values; /* those that are not null; for text, places in the dictionary */
	size_t rows, count, present_capacity, value_capacity;

	struct buffer dictionary; /* as its page has it: each text after its length */
	uint32_t *entries; /* where each text begins */
	size_t entry_count, entry_capacity;
	struct map entries_by_hash;
};

/* A value as the footer's statistics have it. */
struct parquet_bound {
	uint64_t number; /* little-endian */
	const void *data; /* for text; else NULL */
	size_t length;
};

/* Returns 0, or -ENOMEM having reported it. */
int parquet_column_add(struct parquet_column *column, const struct table_field *field,
		       const char *row_text);
/* Appends the body of its data page, and returns how the values are encoded. */
enum parquet_encoding parquet_column_encode(const struct parquet_column *column,
					    struct buffer *page);
/* The column must have a value. */
void parquet_column_bounds(const struct parquet_column *column, struct parquet_bound *min,
			   struct parquet_bound *max);
/* Empties it for the next row group. */
void parquet_column_reset(struct parquet_column *column);
void parquet_column_free(struct parquet_column *column);

#endif
