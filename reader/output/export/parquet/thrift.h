/* SPDX-License-Identifier: GPL-2.0 */
/* Writes Thrift's compact protocol, as far as Parquet's headers and footer need it. */
#ifndef OUTPUT_EXPORT_PARQUET_THRIFT_H
#define OUTPUT_EXPORT_PARQUET_THRIFT_H

#include "util/buffer.h"

#define THRIFT_DEPTH_MAX 8

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

/* Starts zeroed, but for .out. */
struct thrift {
	struct buffer *out;
	unsigned int depth;
	int last_field[THRIFT_DEPTH_MAX];
};

/*
 * @field is a number from the schema, at most 15 above the one before it in its struct. It is 0 for
 * the outermost struct, and for the elements of a list.
 */
void thrift_i32(struct thrift *thrift, int field, int32_t value);
void thrift_i64(struct thrift *thrift, int field, int64_t value);
void thrift_binary(struct thrift *thrift, int field, const void *data, size_t length);
void thrift_string(struct thrift *thrift, int field, const char *text);
/* The elements follow, and a list has no end mark. */
void thrift_list(struct thrift *thrift, int field, enum thrift_type of, size_t count);
void thrift_begin(struct thrift *thrift, int field);
void thrift_end(struct thrift *thrift);

/* Parquet's pages use the same two forms of integer. */
void put_varint(struct buffer *out, uint64_t value);
void put_zigzag(struct buffer *out, int64_t value);

#endif
