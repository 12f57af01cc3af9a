// SPDX-License-Identifier: GPL-2.0
/*
 * A manifest's strings are hashed unless they are known to be harmless, so a field that is added
 * later cannot leak. Numbers and layout stay as they are.
 */
#include "trace/anonymize/anonymize.h"

#include <stdlib.h>
#include <string.h>

#include "util/message.h"

#define DEPTH_MAX 16
#define KEY_SIZE 32

struct scan {
	const struct pseudonym_key *key;
	bool records_done;
	unsigned int depth;
	char keys[DEPTH_MAX][KEY_SIZE]; /* the latest at each depth; an array has its owner's */
	struct buffer raw;
};

static bool is_harmless(const struct scan *scan)
{
	static const char *const harmless[] = { "iotrace_version", "run_id", "previous_run_id",
						"stop_reason",	   "kernel", "clock",
						"wall_start",	   "probes", "attach",
						"layers",	   "dev" };
	const char *section = scan->keys[1], *key = scan->keys[scan->depth];

	if (!strcmp(section, "hooks"))
		return true;
	if (scan->records_done && (!strcmp(section, "host") || !strcmp(section, "audit")))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (!strcmp(key, harmless[i]))
			return true;
	return false;
}

/* Undoes json_string() first, so that a name gets the pseudonym that it has in the records. */
static void add_pseudonym(struct scan *scan, const char *text, const char *end, struct buffer *out)
{
	char name[PSEUDONYM_LENGTH + 1];

	scan->raw.length = 0;
	for (; text < end; text++) {
		char byte = *text;

		if (end - text >= 5 && !strncmp(text, "\\\\x", 3)) {
			byte = strtoul((char[]){ text[3], text[4], '\0' }, NULL, 16);
			text += 4;
		}
		buffer_add(&scan->raw, &byte, 1);
	}
	pseudonym(scan->key, scan->raw.data ?: "", scan->raw.length, name);
	buffer_printf(out, "\"%s\"", name);
}

/* @text is at an opening quote. Returns what follows the string, or NULL if it never ends. */
static const char *copy_string(struct scan *scan, const char *text, struct buffer *out)
{
	const char *end = text + 1;
	size_t length;

	for (; *end != '"'; end += 1 + (*end == '\\' && end[1]))
		if (!*end)
			return NULL;
	length = end - text - 1;
	if (end[1 + strspn(end + 1, " \t\r\n")] == ':') {
		*(char *)mempcpy(scan->keys[scan->depth], text + 1,
				 MIN(length, KEY_SIZE - 1)) = '\0';
	} else if (!is_harmless(scan)) {
		add_pseudonym(scan, text + 1, end, out);
		return end + 1;
	}
	buffer_add(out, text, length + 2);
	return end + 1;
}

static const char *copy_token(struct scan *scan, const char *text, struct buffer *out)
{
	if (*text == '"')
		return copy_string(scan, text, out);
	if (*text == '{' || *text == '[') {
		if (++scan->depth == DEPTH_MAX)
			return NULL;
		memcpy(scan->keys[scan->depth], scan->keys[scan->depth - 1], KEY_SIZE);
	} else if ((*text == '}' || *text == ']') && !scan->depth--) {
		return NULL;
	}
	buffer_add(out, text, 1);
	return text + 1;
}

int anonymize_manifest(const struct pseudonym_key *key, const char *text, bool records_done,
		       struct buffer *out)
{
	struct scan scan = { .key = key, .records_done = records_done };
	int error = 0;

	while (text && *text)
		text = copy_token(&scan, text, out);
	if (scan.raw.failed || out->failed)
		error = out_of_memory();
	else if (!text || scan.depth)
		error = fail(EBADMSG,
			     "the trace's manifest is not JSON; use another copy of the archive");
	buffer_free(&scan.raw);
	return error;
}
