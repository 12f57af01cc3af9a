// SPDX-License-Identifier: GPL-2.0
#include "trace/glossary.h"

#include <stdlib.h>

#include "util/message.h"

struct entry {
	unsigned int cpu, count;
	struct iotrace_record records[];
};

static uint64_t key_of(unsigned int type, unsigned int cpu, uint32_t slot)
{
	return (uint64_t)type << 56 | (uint64_t)cpu << 32 | slot;
}

/* Stores @record under @key, after the text that @cpu has sent so far if that is the record's. */
static int store(struct glossary *glossary, struct map *map, uint64_t key, unsigned int cpu,
		 const struct iotrace_record *record)
{
	bool takes_text = type_of(record)->text || record->type == IOTRACE_TEXT;
	struct entry *text = takes_text ? map_remove(&glossary->texts, cpu) : NULL, *entry;
	unsigned int count = text ? text->count : 0;

	entry = realloc(text, sizeof(*entry) + (count + 1) * sizeof(*record));
	if (!entry) {
		free(text);
		return out_of_memory();
	}
	entry->cpu = cpu;
	entry->count = count + 1;
	entry->records[count] = *record;
	free(map_remove(map, key));
	if (!map_put(map, key, entry))
		return 0;
	free(entry);
	return -ENOMEM;
}

int glossary_update(struct glossary *glossary, unsigned int cpu,
		    const struct iotrace_record *record)
{
	const struct record_type *type = type_of(record);
	struct map *names = &glossary->names;

	if (type->key.size)
		return store(glossary, names,
			     key_of(record->type, type->key_per_cpu ? cpu : 0,
				    record_number(record, type->key)),
			     cpu, record);
	if (type->text)
		free(map_remove(&glossary->texts, cpu));
	switch (record->type) {
	case IOTRACE_TEXT:
		return store(glossary, &glossary->texts, cpu, cpu, record);
	case IOTRACE_GAP:
		free(map_remove(&glossary->texts, cpu));
		return store(glossary, names, key_of(IOTRACE_GAP, cpu, 0), cpu, record);
	case IOTRACE_LOST:
		free(map_remove(names, key_of(IOTRACE_GAP, cpu, 0)));
		return 0;
	case IOTRACE_EXIT:
		free(map_remove(names, key_of(IOTRACE_TASK, 0, record->task)));
		return 0;
	default:
		return 0;
	}
}

static int replay_map(const struct map *map, uint64_t time, const struct record_sink *sink)
{
	const struct entry *entry;
	size_t cursor = 0;
	int error = 0;

	while (!error && (entry = map_next(map, &cursor))) {
		for (unsigned int i = 0; !error && i < entry->count; i++) {
			struct iotrace_record record = entry->records[i];

			record.time = time;
			error = sink->record(sink->context, entry->cpu, &record);
		}
	}
	return error;
}

int glossary_replay(const struct glossary *glossary, uint64_t time, const struct record_sink *sink)
{
	return replay_map(&glossary->names, time, sink) ?: replay_map(&glossary->texts, time, sink);
}

void glossary_free(struct glossary *glossary)
{
	map_free(&glossary->names, free);
	map_free(&glossary->texts, free);
}
