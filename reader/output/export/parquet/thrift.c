// SPDX-License-Identifier: GPL-2.0
#include "output/export/parquet/thrift.h"

#include <string.h>

#define SHORT_LIST_MAX 14

static void put_byte(struct buffer *out, uint8_t byte)
{
	buffer_add(out, &byte, 1);
}

void put_varint(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		put_byte(out, value | 0x80);
	put_byte(out, value);
}

void put_zigzag(struct buffer *out, int64_t value)
{
	put_varint(out, (uint64_t)value << 1 ^ value >> 63);
}

static void put_field(struct thrift *thrift, int field, enum thrift_type type)
{
	if (!field)
		return;
	put_byte(thrift->out, (field - thrift->last_field[thrift->depth]) << 4 | type);
	thrift->last_field[thrift->depth] = field;
}

void thrift_i32(struct thrift *thrift, int field, int32_t value)
{
	put_field(thrift, field, THRIFT_I32);
	put_zigzag(thrift->out, value);
}

void thrift_i64(struct thrift *thrift, int field, int64_t value)
{
	put_field(thrift, field, THRIFT_I64);
	put_zigzag(thrift->out, value);
}

void thrift_binary(struct thrift *thrift, int field, const void *data, size_t length)
{
	put_field(thrift, field, THRIFT_BINARY);
	put_varint(thrift->out, length);
	buffer_add(thrift->out, data, length);
}

void thrift_string(struct thrift *thrift, int field, const char *text)
{
	thrift_binary(thrift, field, text, strlen(text));
}

void thrift_list(struct thrift *thrift, int field, enum thrift_type of, size_t count)
{
	put_field(thrift, field, THRIFT_LIST);
	put_byte(thrift->out, MIN(count, SHORT_LIST_MAX + 1) << 4 | of);
	if (count > SHORT_LIST_MAX)
		put_varint(thrift->out, count);
}

void thrift_begin(struct thrift *thrift, int field)
{
	put_field(thrift, field, THRIFT_STRUCT);
	thrift->last_field[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
	put_byte(thrift->out, 0);
	thrift->depth--;
}
