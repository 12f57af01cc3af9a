// SPDX-License-Identifier: GPL-2.0
/*
 * Parquet can pack a value into any number of bits. These encodings use whole bytes, which is
 * quicker, and lets gzip find the repeats afterwards.
 */
#include "output/export/parquet/column.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "output/export/parquet/thrift.h"
#include "util/hash.h"
#include "util/message.h"

#define DELTA_BLOCK 128
#define DELTA_MINIBLOCKS 4
#define DELTA_MINIBLOCK (DELTA_BLOCK / DELTA_MINIBLOCKS)
#define LENGTH_SIZE sizeof(uint32_t)

static struct parquet_bound entry_at(const struct parquet_column *column, size_t index)
{
	const char *text = column->dictionary.data + column->entries[index];
	uint32_t length;

	memcpy(&length, text - LENGTH_SIZE, LENGTH_SIZE);
	return (struct parquet_bound){ .data = text, .length = le32toh(length) };
}

static int compare_text(struct parquet_bound a, struct parquet_bound b)
{
	return memcmp(a.data, b.data, MIN(a.length, b.length)) ?: (int)(a.length - b.length);
}

/* Two texts with one hash may each get several entries, which does no harm. */
static int look_up(struct parquet_column *column, struct parquet_bound text, uint64_t *index)
{
	uint32_t length = htole32(text.length);
	uint64_t hash;

	*index = column->count ? column->values[column->count - 1] : 0;
	if (column->count && !compare_text(entry_at(column, *index), text))
		return 0;
	hash = key_with_bytes(0, text.data, text.length);
	*index = (uintptr_t)map_get(&column->entries_by_hash, hash);
	if ((*index)-- && !compare_text(entry_at(column, *index), text))
		return 0;
	if (ARRAY_RESERVE(column->entries, column->entry_capacity, column->entry_count + 1))
		return -ENOMEM;
	*index = column->entry_count++;
	buffer_add(&column->dictionary, &length, LENGTH_SIZE);
	column->entries[*index] = column->dictionary.length;
	buffer_add(&column->dictionary, text.data, text.length);
	if (column->dictionary.failed)
		return out_of_memory();
	return map_put(&column->entries_by_hash, hash, (void *)(uintptr_t)column->entry_count);
}

int parquet_column_add(struct parquet_column *column, const struct table_field *field,
		       const char *row_text)
{
	size_t row = column->rows++;
	uint64_t value = field->value;

	if (ARRAY_RESERVE(column->present, column->present_capacity, row / 8 + 1) ||
	    ARRAY_RESERVE(column->values, column->value_capacity, column->count + 1))
		return -ENOMEM;
	if (!field->known)
		return 0;
	if (column->type == FIELD_TEXT &&
	    look_up(column, (struct parquet_bound){ 0, row_text + value, field->length }, &value))
		return -ENOMEM;
	column->present[row / 8] |= 1 << row % 8;
	column->values[column->count++] = value;
	return 0;
}

static unsigned int bytes_for(uint64_t largest)
{
	return largest ? 8 - __builtin_clzll(largest) / 8 : 0;
}

/* Writes @count values of @width bytes each, and zeros up to @padded_count. */
static void put_packed(struct buffer *page, const uint64_t *values, size_t count,
		       size_t padded_count, unsigned int width)
{
	char *out = buffer_room(page, padded_count * width + sizeof(*values));

	if (!out)
		return;
	for (size_t i = 0; width && i < padded_count; i++)
		memcpy(out + i * width, &(uint64_t){ i < count ? htole64(values[i]) : 0 },
		       sizeof(*values));
	page->length += padded_count * width;
}

/* The RLE encoding has two kinds of run: one value repeated, and groups of eight packed values. */
static void begin_repeated_run(struct buffer *page, size_t count)
{
	put_varint(page, count << 1);
}

static void begin_packed_run(struct buffer *page, size_t count)
{
	put_varint(page, DIV_ROUND_UP(count, 8) << 1 | 1);
}

/* Which rows have a value: Parquet's definition levels, after their length. */
static void put_presence(const struct parquet_column *column, struct buffer *page)
{
	size_t start = page->length;
	uint32_t length = 0;

	buffer_add(page, &length, LENGTH_SIZE);
	if (column->count && column->count < column->rows) {
		begin_packed_run(page, column->rows);
		buffer_add(page, column->present, DIV_ROUND_UP(column->rows, 8));
	} else {
		begin_repeated_run(page, column->rows);
		buffer_add(page, &(uint8_t){ !!column->count }, 1);
	}
	length = htole32(page->length - start - LENGTH_SIZE);
	if (!page->failed)
		memcpy(page->data + start, &length, LENGTH_SIZE);
}

static void put_indices(const struct parquet_column *column, struct buffer *page)
{
	unsigned int width = MAX(bytes_for(column->entry_count - 1), 1);

	buffer_add(page, &(uint8_t){ 8 * width }, 1);
	if (column->entry_count == 1) {
		begin_repeated_run(page, column->count);
		buffer_add(page, "", 1);
	} else {
		begin_packed_run(page, column->count);
		put_packed(page, column->values, column->count, roundup(column->count, 8), width);
	}
}

static void put_booleans(const struct parquet_column *column, struct buffer *page)
{
	for (size_t first = 0; first < column->count; first += 8) {
		uint8_t bits = 0;

		for (size_t i = first; i < MIN(first + 8, column->count); i++)
			bits |= column->values[i] << i % 8;
		buffer_add(page, &bits, 1);
	}
}

/* The steps from @values[0] to @values[@count]. They wrap round, as the format says. */
static void put_delta_block(const uint64_t *values, size_t count, struct buffer *page)
{
	uint8_t bits[DELTA_MINIBLOCKS] = { 0 };
	uint64_t deltas[DELTA_BLOCK];
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		deltas[i] = values[i + 1] - values[i];
		least = MIN(least, (int64_t)deltas[i]);
	}
	for (size_t i = 0; i < count; i++) {
		deltas[i] -= least;
		bits[i / DELTA_MINIBLOCK] = MAX(bits[i / DELTA_MINIBLOCK],
						8 * bytes_for(deltas[i]));
	}
	put_zigzag(page, least);
	buffer_add(page, bits, sizeof(bits));
	for (size_t i = 0; i < count; i += DELTA_MINIBLOCK)
		put_packed(page, deltas + i, count - i, DELTA_MINIBLOCK,
			   bits[i / DELTA_MINIBLOCK] / 8);
}

static void put_deltas(const struct parquet_column *column, struct buffer *page)
{
	put_varint(page, DELTA_BLOCK);
	put_varint(page, DELTA_MINIBLOCKS);
	put_varint(page, column->count);
	put_zigzag(page, column->values[0]);
	for (size_t i = 0; i + 1 < column->count; i += DELTA_BLOCK)
		put_delta_block(column->values + i, MIN(column->count - 1 - i, DELTA_BLOCK), page);
}

enum parquet_encoding parquet_column_encode(const struct parquet_column *column,
					    struct buffer *page)
{
	put_presence(column, page);
	if (!column->count || column->type == FIELD_BOOLEAN) {
		put_booleans(column, page);
		return PARQUET_PLAIN;
	}
	if (column->type == FIELD_TEXT) {
		put_indices(column, page);
		return PARQUET_RLE_DICTIONARY;
	}
	put_deltas(column, page);
	return PARQUET_DELTA_BINARY_PACKED;
}

static void text_bounds(const struct parquet_column *column, struct parquet_bound *min,
			struct parquet_bound *max)
{
	*min = entry_at(column, 0);
	*max = *min;
	for (size_t i = 1; i < column->entry_count; i++) {
		struct parquet_bound entry = entry_at(column, i);

		if (compare_text(entry, *min) < 0)
			*min = entry;
		if (compare_text(entry, *max) > 0)
			*max = entry;
	}
}

void parquet_column_bounds(const struct parquet_column *column, struct parquet_bound *min,
			   struct parquet_bound *max)
{
	/* With its top bit flipped, a signed number sorts as an unsigned one. */
	uint64_t flip = column->type == FIELD_INTEGER ? 1ULL << 63 : 0;
	size_t length = column->type == FIELD_BOOLEAN ? 1 : sizeof(uint64_t);
	uint64_t least = UINT64_MAX, most = 0;

	if (column->type == FIELD_TEXT)
		return text_bounds(column, min, max);
	for (size_t i = 0; i < column->count; i++) {
		least = MIN(least, column->values[i] ^ flip);
		most = MAX(most, column->values[i] ^ flip);
	}
	*min = (struct parquet_bound){ htole64(least ^ flip), NULL, length };
	*max = (struct parquet_bound){ htole64(most ^ flip), NULL, length };
}

void parquet_column_reset(struct parquet_column *column)
{
	memset(column->present, 0, column->present_capacity);
	column->rows = 0;
	column->count = 0;
	column->dictionary.length = 0;
	column->entry_count = 0;
	map_free(&column->entries_by_hash, NULL);
}

void parquet_column_free(struct parquet_column *column)
{
	free(column->present);
	free(column->values);
	free(column->entries);
	buffer_free(&column->dictionary);
	map_free(&column->entries_by_hash, NULL);
}
