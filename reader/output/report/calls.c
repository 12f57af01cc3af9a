// SPDX-License-Identifier: GPL-2.0
/* The calls, as the data of calls.js. Its limits keep the page small however long the trace. */
#include <stdlib.h>
#include <string.h>

#include "output/palette.h"
#include "output/report/report.h"
#include "util/message.h"

#define NAMES_MAX 2000
#define NAME_BYTES_MAX 120
#define SLOW_CALLS_MAX 1000

/* The first places in the list of names. */
enum {
	NAME_UNKNOWN,
	NAME_OTHERS,
	NAMES_FIXED
};

struct name {
	uint32_t pid;
	const char *text, *cgroup;
};

struct writer {
	struct json_writer *json;
	const struct summary *summary;
	const struct heat *heat;
	struct name names[NAMES_MAX];
	unsigned int name_count;
	struct map by_key;
	int error;
};

static void put_name(struct writer *writer, uint64_t key, struct name name)
{
	struct name *place = map_get(&writer->by_key, key);

	if (!place && key > HEAT_OTHERS && name.text && writer->name_count < NAMES_MAX) {
		place = &writer->names[writer->name_count++];
		*place = name;
		writer->error = writer->error ?: map_put(&writer->by_key, key, place);
	}
	json_unsigned(writer->json, NULL,
		      place ? place - writer->names :
		      key   ? NAME_OTHERS :
			      NAME_UNKNOWN);
}

static void put_group(struct writer *writer, unsigned int grouping, uint64_t key)
{
	const struct usage *row = map_get(&writer->summary->usage.tables[grouping].rows, key);

	if (row && !row->group.name)
		key = 0;
	put_name(writer, key,
		 row ? (struct name){ row->group.pid, row->group.name } : (struct name){ 0 });
}

static void put_culprit(struct writer *writer, uint64_t key)
{
	const struct heat_culprit *culprit = map_get(&writer->heat->culprits, key);

	put_name(writer, key,
		 culprit ? (struct name){ culprit->pid, culprit->comm, culprit->cgroup } :
			   (struct name){ 0 });
}

/* Bin, bucket, process, file or culprit, calls, and then pairs of a reason and its time. */
static void put_cells(struct writer *writer, const char *key, bool of_culprits)
{
	struct json_writer *json = writer->json;

	json_open(json, key, '[');
	for (size_t i = 0; i < writer->heat->count; i++) {
		const struct heat_cell *cell = writer->heat->cells[i];

		if (!!cell->culprit != of_culprits)
			continue;
		json_open(json, NULL, '[');
		json_unsigned(json, NULL, cell->bin - writer->heat->first_bin);
		json_unsigned(json, NULL, cell->bucket);
		put_group(writer, GROUP_PROCESS, cell->process);
		if (of_culprits)
			put_culprit(writer, cell->culprit);
		else
			put_group(writer, GROUP_FILE, cell->file);
		json_unsigned(json, NULL, cell->calls);
		for (int reason = 0; reason < REASONS; reason++) {
			if (!cell->reason_ns[reason])
				continue;
			json_unsigned(json, NULL, reason);
			json_unsigned(json, NULL, cell->reason_ns[reason]);
		}
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void put_slow_call(struct writer *writer, const struct heat_cell *cell)
{
	const struct heat_call *call = &cell->slowest;
	struct json_writer *json = writer->json;

	json_open(json, NULL, '[');
	json_unsigned(json, NULL, cell->bin - writer->heat->first_bin);
	json_unsigned(json, NULL, cell->bucket);
	put_group(writer, GROUP_PROCESS, call->process);
	put_group(writer, GROUP_FILE, call->file);
	put_culprit(writer, call->culprit);
	json_string(json, NULL, operation_type_name(call->type));
	json_unsigned(json, NULL, call->start_ns);
	json_unsigned(json, NULL, call->latency_ns);
	json_bool(json, NULL, call->unfinished);
	for (unsigned int i = 0; i < call->span_count; i++) {
		json_unsigned(json, NULL, call->spans[i].reason);
		json_unsigned(json, NULL, call->spans[i].offset_ns);
		json_unsigned(json, NULL, call->spans[i].duration_ns);
	}
	json_close(json, ']');
}

static int slowest_first(const void *left, const void *right)
{
	uint64_t a = (*(struct heat_cell *const *)left)->slowest.latency_ns;
	uint64_t b = (*(struct heat_cell *const *)right)->slowest.latency_ns;

	return COMPARE(b, a);
}

static void put_slow_calls(struct writer *writer)
{
	size_t count = writer->heat->count;
	struct heat_cell **cells = calloc(count, sizeof(struct heat_cell *));

	if (!cells) {
		writer->error = out_of_memory();
		return;
	}
	memcpy(cells, writer->heat->cells, count * sizeof(struct heat_cell *));
	qsort(cells, count, sizeof(struct heat_cell *), slowest_first);
	json_open(writer->json, "slow", '[');
	for (size_t i = 0; i < MIN(count, SLOW_CALLS_MAX) && cells[i]->slowest.latency_ns; i++)
		put_slow_call(writer, cells[i]);
	json_close(writer->json, ']');
	free(cells);
}

/* The end of a long name says most. */
static void put_shortened(struct json_writer *json, const char *text)
{
	char shortened[NAME_BYTES_MAX + sizeof("...")];
	size_t length = strlen(text ?: "");

	if (length > NAME_BYTES_MAX) {
		snprintf(shortened, sizeof(shortened), "...%s", text + length - NAME_BYTES_MAX);
		text = shortened;
	}
	json_string(json, NULL, text);
}

static void put_names(struct writer *writer)
{
	json_open(writer->json, "names", '[');
	for (const struct name *name = writer->names; name < writer->names + writer->name_count;
	     name++) {
		json_open(writer->json, NULL, '[');
		put_shortened(writer->json, name->text);
		json_unsigned(writer->json, NULL, name->pid);
		put_shortened(writer->json, name->cgroup);
		json_close(writer->json, ']');
	}
	json_close(writer->json, ']');
}

static void put_reasons(struct json_writer *json)
{
	char color[16];

	json_open(json, "reasons", '[');
	for (int reason = 0; reason < REASONS; reason++) {
		snprintf(color, sizeof(color), "#%06x", reason_color(reason));
		json_open(json, NULL, '{');
		json_string(json, "name", wait_reason_name(reason));
		json_string(json, "meaning", wait_reason_meaning(reason));
		json_string(json, "color", color);
		json_close(json, '}');
	}
	json_close(json, ']');
}

int report_put_calls(struct json_writer *json, const struct summary *summary,
		     const struct heat *heat)
{
	struct writer writer = {
		json, summary, heat,
		.names = { [NAME_UNKNOWN] = { 0, "[unknown]" }, [NAME_OTHERS] = { 0, "[others]" } },
		.name_count = NAMES_FIXED
	};

	json_open(json, NULL, '{');
	json_real(json, "start", (double)(heat->first_bin * heat->bin_ns) / NSEC_PER_SEC);
	json_real(json, "binSeconds", (double)heat->bin_ns / NSEC_PER_SEC);
	json_unsigned(json, "binCount", heat->last_bin - heat->first_bin + 1);
	json_unsigned(json, "firstBits", HEAT_FIRST_BITS);
	json_bool(json, "hasReasons", heat->has_reasons);
	put_reasons(json);
	/* These come first, so that no file takes a culprit's place among the names. */
	put_cells(&writer, "blame", true);
	put_cells(&writer, "cells", false);
	put_slow_calls(&writer);
	put_names(&writer);
	json_close(json, '}');
	map_free(&writer.by_key, NULL);
	return writer.error;
}
