// SPDX-License-Identifier: GPL-2.0
/* A trace_info as lines of "key=value". Keys that a reader does not know are passed over. */
#include "trace/info.h"

#include <inttypes.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"
#include "util/units.h"

#define VERSION_KEY "format_version"
#define IMPORTED_KEY "imported"

#define TEXT_KEY(name)                                                                           \
	{                                                                                        \
#name, offsetof(struct trace_info, name), sizeof(((struct trace_info *)0)->name) \
	}
#define NUMBER_KEY(name)                                    \
	{                                                   \
#name, offsetof(struct trace_info, name), 0 \
	}
#define FILTER_KEY(name, kind)                                                                \
	{                                                                                     \
		"filter_" name, offsetof(struct trace_info, filters[FILTER_RECORDING][kind]), \
			FILTER_TEXT_SIZE                                                      \
	}

static const struct key {
	const char *name;
	size_t offset, text_size;
} keys[] = {
	TEXT_KEY(run_id),
	TEXT_KEY(stamp),
	TEXT_KEY(host),
	TEXT_KEY(kernel),
	NUMBER_KEY(start_ns),
	NUMBER_KEY(wall_start_ns),
	NUMBER_KEY(page_size),
	NUMBER_KEY(layers),
	NUMBER_KEY(options),
	NUMBER_KEY(process_filter),
	NUMBER_KEY(device_filter),
	NUMBER_KEY(path_filter),
	NUMBER_KEY(failed_hooks),
	NUMBER_KEY(join_limit),
	FILTER_KEY("command", FILTER_COMMAND),
	FILTER_KEY("pid", FILTER_PID),
	FILTER_KEY("comm", FILTER_COMM),
	FILTER_KEY("cgroup", FILTER_CGROUP),
	FILTER_KEY("device", FILTER_DEVICE),
};

void trace_info_format(const struct trace_info *info, struct buffer *text)
{
	buffer_printf(text, VERSION_KEY "=%d\n", TRACE_FORMAT_VERSION);
	if (info->imported)
		buffer_printf(text, IMPORTED_KEY "=1\n");
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		const void *value = (const char *)info + key->offset;

		if (key->text_size)
			buffer_printf(text, "%s=%.*s\n", key->name, (int)strcspn(value, "\n"),
				      (const char *)value);
		else
			buffer_printf(text, "%s=%" PRIu64 "\n", key->name,
				      *(const uint64_t *)value);
	}
}

static int set_key(struct trace_info *info, const char *name, const char *value, uint64_t *version)
{
	if (!strcmp(name, VERSION_KEY))
		return parse_count(value, version);
	if (!strcmp(name, IMPORTED_KEY))
		info->imported = !strcmp(value, "1");
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		void *target = (char *)info + key->offset;

		if (strcmp(name, key->name))
			continue;
		if (!key->text_size)
			return parse_count(value, target);
		if (strlen(value) >= key->text_size)
			return -EINVAL;
		memcpy(target, value, strlen(value) + 1);
	}
	return 0;
}

/* The stamp goes into the names of files that are written. */
static bool is_sound(const struct trace_info *info)
{
	return strspn(info->stamp, "0123456789_") == TRACE_STAMP_SIZE - 1 &&
	       info->page_size >= 512 && info->page_size <= (1 << 20) &&
	       !(info->page_size & (info->page_size - 1));
}

int trace_info_parse(struct trace_info *info, const char *text, size_t length, const char *path)
{
	const char *end = text + length;
	uint64_t version = 0;
	bool bad = false;

	*info = (struct trace_info){ 0 };
	while (text < end) {
		const char *newline = memchr(text, '\n', end - text) ?: end;
		char line[256] = "", *value;

		memcpy(line, text, MIN((size_t)(newline - text), sizeof(line) - 1));
		text = newline + 1;
		value = strchr(line, '=');
		if (value)
			*value++ = '\0';
		bad |= !value || set_key(info, line, value, &version);
	}
	if (version > TRACE_FORMAT_VERSION)
		return fail(EPROTO,
			    "%s has format version %" PRIu64
			    ", and this reader knows up to %d; install a newer iotrace",
			    path, version, TRACE_FORMAT_VERSION);
	info->format = version;
	if (bad || !version || !is_sound(info))
		return fail(EBADMSG, "%s has a damaged trace.info; use another copy of the archive",
			    path);
	return 0;
}
