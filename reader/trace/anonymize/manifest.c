// SPDX-License-Identifier: GPL-2.0
/*
 * A manifest's strings are hashed unless they are known to be harmless, so a field that is added
 * later cannot leak. Numbers and layout stay as they are.
 */
#include "trace/anonymize/anonymize.h"

#include <stdlib.h>
#include <string.h>

#include "util/json.h"
#include "util/json_read.h"
#include "util/message.h"

struct copy {
	const struct pseudonym_key *key;
	bool records_done;
	const char *section; /* the key within the root that is being copied */
	struct json_writer json;
};

static bool is_harmless(const struct copy *copy, const char *key)
{
	static const char *const harmless[] = { "iotrace_version", "run_id", "previous_run_id",
						"stop_reason",	   "kernel", "clock",
						"wall_start",	   "probes", "attach",
						"layers",	   "dev" };

	if (!strcmp(copy->section, "hooks"))
		return true;
	if (copy->records_done &&
	    (!strcmp(copy->section, "host") || !strcmp(copy->section, "audit") ||
	     !strcmp(copy->section, "join") || !strcmp(copy->section, "trigger")))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (!strcmp(key, harmless[i]))
			return true;
	return false;
}

/* Undoes escape_text() first, so that a name gets the pseudonym that it has in the records. */
static void copy_string(struct copy *copy, const char *key, const char *text, bool harmless)
{
	char name[PSEUDONYM_LENGTH + 1];
	struct buffer raw = { 0 };

	for (; *text; text++) {
		char byte = *text;

		if (byte == '\\' && text[1] == 'x' && text[2] && text[3]) {
			byte = strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += 3;
		}
		buffer_add(&raw, &byte, 1);
	}
	pseudonym(copy->key, raw.data ?: "", raw.length, name);
	json_string(&copy->json, key, harmless ? raw.data ?: "" : name);
	copy->json.out->failed |= raw.failed;
	buffer_free(&raw);
}

static void copy_value(struct copy *copy, const char *key, const char *owner, json_object *value);

static void copy_object(struct copy *copy, const char *key, json_object *object)
{
	struct json_object_iterator at = json_object_iter_begin(object);
	const struct json_object_iterator end = json_object_iter_end(object);

	json_open(&copy->json, key, '{');
	for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
		const char *name = json_object_iter_peek_name(&at);

		if (copy->json.depth == 1)
			copy->section = name;
		copy_value(copy, name, name, json_object_iter_peek_value(&at));
	}
	json_close(&copy->json, '}');
}

/* An element of an array has no @key, and is judged by that of its @owner. */
static void copy_value(struct copy *copy, const char *key, const char *owner, json_object *value)
{
	struct json_writer *json = &copy->json;

	switch (json_object_get_type(value)) {
	case json_type_object:
		return copy_object(copy, key, value);
	case json_type_array:
		json_open(json, key, '[');
		for (size_t i = 0; i < json_object_array_length(value); i++)
			copy_value(copy, NULL, owner, json_object_array_get_idx(value, i));
		return json_close(json, ']');
	case json_type_string:
		return copy_string(copy, key, json_object_get_string(value),
				   is_harmless(copy, owner));
	case json_type_int:
		if (json_object_get_int64(value) < 0)
			return json_signed(json, key, json_object_get_int64(value));
		return json_unsigned(json, key, json_object_get_uint64(value));
	case json_type_double:
		return json_real(json, key, json_object_get_double(value));
	case json_type_boolean:
		return json_bool(json, key, json_object_get_boolean(value));
	case json_type_null:
		return json_string(json, key, NULL);
	}
}

int anonymize_manifest(const struct pseudonym_key *key, const char *text, bool records_done,
		       struct buffer *out)
{
	struct copy copy = { key, records_done, "", { .out = out } };
	json_object *root = json_tokener_parse(text);

	if (!root)
		return fail(EBADMSG,
			    "the trace's manifest is not JSON; use another copy of the archive");
	copy_value(&copy, NULL, "", root);
	json_object_put(root);
	return out->failed ? out_of_memory() : 0;
}
