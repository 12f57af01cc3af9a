// SPDX-License-Identifier: GPL-2.0
#include "util/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

static void begin_value(struct json_writer *json, const char *key)
{
	if (json->depth)
		buffer_printf(json->out, "%s\n%*s", json->needs_comma ? "," : "", 2 * json->depth,
			      "");
	if (key)
		buffer_printf(json->out, "\"%s\": ", key);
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
	json->depth--;
	if (json->needs_comma)
		buffer_printf(json->out, "\n%*s", 2 * json->depth, "");
	buffer_printf(json->out, "%c%s", bracket, json->depth ? "" : "\n");
	json->needs_comma = true;
}

void json_string(struct json_writer *json, const char *key, const char *value)
{
	char *escaped;

	begin_value(json, key);
	if (!value) {
		buffer_printf(json->out, "null");
		return;
	}
	escaped = malloc(ESCAPED_SIZE(strlen(value)));
	if (!escaped) {
		json->out->failed = true;
		return;
	}
	/* That leaves no quote or control character, and only its own backslashes to double. */
	escape_text(escaped, value);
	buffer_add(json->out, "\"", 1);
	for (const char *c = escaped; *c; c++) {
		if (*c == '\\')
			buffer_add(json->out, c, 1);
		buffer_add(json->out, c, 1);
	}
	buffer_add(json->out, "\"", 1);
	free(escaped);
}

void json_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	buffer_printf(json->out, "%" PRIu64, value);
}

void json_signed(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	buffer_printf(json->out, "%" PRId64, value);
}

void json_real(struct json_writer *json, const char *key, double value)
{
	begin_value(json, key);
	if (isfinite(value))
		buffer_printf(json->out, "%.15g", value);
	else
		buffer_printf(json->out, "null");
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
	begin_value(json, key);
	buffer_printf(json->out, "%s", value ? "true" : "false");
}
