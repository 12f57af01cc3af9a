/* SPDX-License-Identifier: GPL-2.0 */
/* Writes JSON a value at a time, so that a document need not fit in memory. */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <stdint.h>

#include "util/buffer.h"

struct json_writer {
	struct buffer *out;
	unsigned int flat_depth; /* values this deep share a line; 0 gives each its own */
	unsigned int depth;
	bool needs_comma;
};

/* @key is NULL for the root and inside arrays. @bracket is one of {}[]. */
void json_open(struct json_writer *json, const char *key, char bracket);
void json_close(struct json_writer *json, char bracket);
/* Any bytes: what is not printable UTF-8 appears as escape_text() has it. NULL gives null. */
void json_string(struct json_writer *json, const char *key, const char *value);
void json_unsigned(struct json_writer *json, const char *key, uint64_t value);
void json_signed(struct json_writer *json, const char *key, int64_t value);
/* These give null unless @known. */
void json_unsigned_if(struct json_writer *json, const char *key, bool known, uint64_t value);
void json_signed_if(struct json_writer *json, const char *key, bool known, int64_t value);
/* @value / 1000, exactly. */
void json_thousandths(struct json_writer *json, const char *key, uint64_t value);
/* NAN and infinities give null. */
void json_real(struct json_writer *json, const char *key, double value);
void json_bool(struct json_writer *json, const char *key, bool value);

/* Moves the text so far to @stream. Returns 0, or -ENOMEM having reported it. */
int json_flush(struct json_writer *json, FILE *stream);

#endif
