// SPDX-License-Identifier: GPL-2.0
#include "trace/filters.h"

#include <stdio.h>
#include <string.h>

#include "trace/selection.h"
#include "util/json.h"

void filters_add(struct trace_info *info, enum filter_stage stage, enum filter_kind kind,
		 const char *value)
{
	char *text = info->filters[stage][kind];
	size_t length = strlen(text), room = FILTER_TEXT_SIZE - length;

	if (snprintf(text + length, room, "%s%s", length ? "," : "", value) >= room)
		memcpy(text + FILTER_TEXT_SIZE - sizeof("..."), "...", sizeof("..."));
}

static void add_words(struct trace_info *info, enum filter_stage stage, enum filter_kind kind,
		      const struct word_list *list)
{
	for (unsigned int i = 0; i < list->count; i++)
		filters_add(info, stage, kind, list->words[i]);
}

void filters_add_selection(struct trace_info *info, enum filter_stage stage,
			   const struct selection *selection)
{
	char text[16];

	for (unsigned int i = 0; i < selection->pid_count; i++) {
		snprintf(text, sizeof(text), "%u", selection->pids[i]);
		filters_add(info, stage, FILTER_PID, text);
	}
	add_words(info, stage, FILTER_COMM, &selection->comms);
	add_words(info, stage, FILTER_CGROUP, &selection->cgroups);
	add_words(info, stage, FILTER_DEVICE, &selection->devices);
	add_words(info, stage, FILTER_PATH, &selection->paths);
	if (selection->from.kind)
		filters_add(info, stage, FILTER_FROM, selection->from.text);
	if (selection->to.kind)
		filters_add(info, stage, FILTER_TO, selection->to.text);
}

/* Format 1 and anonymized traces say only whether processes or devices were filtered. */
static const char *unnamed_filter(const struct trace_info *info, enum filter_kind kind)
{
	const char(*texts)[FILTER_TEXT_SIZE] = info->filters[FILTER_RECORDING];

	if (kind == FILTER_DEVICE && info->device_filter)
		return "device";
	if (kind == FILTER_COMMAND && info->process_filter && !*texts[FILTER_PID] &&
	    !*texts[FILTER_COMM] && !*texts[FILTER_CGROUP])
		return "process";
	return NULL;
}

bool filters_next(const struct trace_info *info, unsigned int *cursor, struct filter *filter)
{
	static const char *const stages[FILTER_STAGES] = { "recording", "reading" };
	static const char *const kinds[FILTER_KINDS] = { "command", "pid",  "comm", "cgroup",
							 "device",  "path", "from", "to" };

	while (*cursor < FILTER_STAGES * FILTER_KINDS) {
		unsigned int stage = *cursor / FILTER_KINDS, kind = *cursor % FILTER_KINDS;
		const char *value = info->filters[stage][kind];

		++*cursor;
		*filter = (struct filter){ stages[stage], kinds[kind], value };
		if (*value)
			return true;
		*filter = (struct filter){ stages[stage], unnamed_filter(info, kind) };
		if (stage == FILTER_RECORDING && filter->kind)
			return true;
	}
	return false;
}

struct filters_text filters_describe(const struct trace_info *info)
{
	struct filters_text out = { "" };
	const char *stage = NULL;
	unsigned int cursor = 0;
	struct filter filter;
	char *end = out.text;

	for (; filters_next(info, &cursor, &filter); stage = filter.stage) {
		if (stage == filter.stage)
			end = stpcpy(end, ", ");
		else
			end += sprintf(end, "%s when %s by ", stage ? ", and" : "Filtered",
				       filter.stage);
		end += sprintf(end, "%s%s%s", filter.kind, filter.value ? " " : "",
			       filter.value ?: "");
	}
	if (stage)
		*end++ = '.';
	*end = '\0';
	return out;
}

struct filters_text filters_describe_escaped(const struct trace_info *info)
{
	struct filters_text out;

	escape_text(out.text, filters_describe(info).text);
	return out;
}

void filters_put_json(struct json_writer *json, const char *key, const void *info)
{
	unsigned int cursor = 0;
	struct filter filter;

	json_open(json, key, '[');
	while (filters_next(info, &cursor, &filter)) {
		json_open(json, NULL, '{');
		json_string(json, "stage", filter.stage);
		json_string(json, "kind", filter.kind);
		json_string(json, "value", filter.value);
		json_close(json, '}');
	}
	json_close(json, ']');
}
