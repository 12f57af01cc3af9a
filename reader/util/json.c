// SPDX-License-Identifier: GPL-2.0
#include "util/json.h"

#include <math.h>
#include <string.h>

#include "util/escape.h"
#include "util/message.h"

static void put(struct json_writer *json, const char *text)
{
	buffer_add(json->out, text, strlen(text));
}

/* escape_text() leaves no quote or control character, and only its own backslashes to double. */
static void put_string(struct json_writer *json, const char *raw)
{
	size_t size = ESCAPED_SIZE(strlen(raw));
	char *start = buffer_room(json->out, 2 * size), *end = start;

	if (!start)
		return;
	escape_text(start + size, raw);
	*end++ = '"';
	for (const char *c = start + size; *c; c++) {
		if (*c == '\\')
			*end++ = *c;
		*end++ = *c;
	}
	json->out->length += stpcpy(end, "\"") - start;
}

static bool is_flat(const struct json_writer *json)
{
	return json->flat_depth && json->depth >= json->flat_depth;
}

static void new_line(struct json_writer *json, unsigned int depth)
{
	put(json, "\n");
	while (depth--)
		put(json, "  ");
}

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->depth && json->needs_comma)
		put(json, ",");
	if (json->depth && !is_flat(json))
		new_line(json, json->depth);
	if (key) {
		put_string(json, key);
		put(json, is_flat(json) ? ":" : ": ");
	}
	json->needs_comma = true;
}

void json_open(struct json_writer *json, const char *key, char bracket)
{
	begin_value(json, key);
	buffer_add(json->out, &bracket, 1);
	json->depth++;
	json->needs_comma = false;
}

void json_close(struct json_writer *json, char bracket)
{
	if (json->needs_comma && !is_flat(json))
		new_line(json, json->depth - 1);
	buffer_add(json->out, &bracket, 1);
	if (!--json->depth)
		put(json, "\n");
	json->needs_comma = true;
}

void json_string(struct json_writer *json, const char *key, const char *value)
{
	begin_value(json, key);
	if (value)
		put_string(json, value);
	else
		put(json, "null");
}

void json_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	buffer_add_unsigned(json->out, value);
}

void json_signed(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	buffer_add_signed(json->out, value);
}

void json_unsigned_if(struct json_writer *json, const char *key, bool known, uint64_t value)
{
	if (known)
		json_unsigned(json, key, value);
	else
		json_string(json, key, NULL);
}

void json_signed_if(struct json_writer *json, const char *key, bool known, int64_t value)
{
	if (known)
		json_signed(json, key, value);
	else
		json_string(json, key, NULL);
}

void json_thousandths(struct json_writer *json, const char *key, uint64_t value)
{
	json_unsigned(json, key, value / 1000);
	put(json,
	    (char[]){ '.', '0' + value / 100 % 10, '0' + value / 10 % 10, '0' + value % 10, 0 });
}

void json_real(struct json_writer *json, const char *key, double value)
{
	begin_value(json, key);
	if (isfinite(value))
		buffer_printf(json->out, "%.15g", value);
	else
		put(json, "null");
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
	begin_value(json, key);
	put(json, value ? "true" : "false");
}

int json_flush(struct json_writer *json, FILE *stream)
{
	buffer_drain(json->out, stream);
	return json->out->failed ? out_of_memory() : 0;
}
