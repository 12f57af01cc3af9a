// SPDX-License-Identifier: GPL-2.0
#include "trace/unfold.h"

#include <stdlib.h>

#include "util/message.h"

_Static_assert(offsetof(struct iotrace_record, steps.after) ==
		       offsetof(struct iotrace_record, block.from_dev),
	       "up to its times, a STEPS can be read as a QUEUE");

struct unfolding {
	struct unfolding *next;
	uint64_t time; /* of the step at .place */
	unsigned int cpu, place;
	struct iotrace_record record;
};

uint8_t folded_type(enum iotrace_folded place)
{
	static const uint8_t types[IOTRACE_FOLDED_STEPS] = {
		IOTRACE_GET_REQUEST, IOTRACE_PLUG,  IOTRACE_UNPLUG,
		IOTRACE_INSERT,	     IOTRACE_ISSUE, IOTRACE_COMPLETE
	};

	return types[place];
}

unsigned int steps_count(const struct iotrace_record *record)
{
	unsigned int count = 1;

#pragma GCC unroll 6
	for (int place = 0; place < IOTRACE_FOLDED_STEPS; place++)
		count += !!record->steps.after[place];
	return count;
}

uint64_t steps_end(const struct iotrace_record *record)
{
	uint64_t end = record->time + 1 - steps_count(record);

#pragma GCC unroll 6
	for (int place = 0; place < IOTRACE_FOLDED_STEPS; place++)
		end += record->steps.after[place];
	return MAX(end, record->time);
}

static void make_step(struct iotrace_record *step, const struct unfolding *from)
{
	const struct iotrace_record *record = &from->record;
	uint8_t type = folded_type(from->place);

	*step = (struct iotrace_record){ .time = from->time, .type = type, .task = record->task };
	step->block.disk = record->steps.disk;
	if (type == IOTRACE_PLUG || type == IOTRACE_UNPLUG) {
		step->block.dev = record->steps.disk;
		step->block.bytes = type == IOTRACE_UNPLUG;
		return;
	}
	step->kind = record->kind;
	step->flags = record->flags & IOTRACE_BLOCK_KERNEL_FLAGS;
	step->block.sector = record->steps.sector;
	step->block.bytes = record->steps.bytes;
	step->block.dev = record->steps.dev;
	if (type == IOTRACE_GET_REQUEST) {
		step->block.id = record->steps.bio;
		return;
	}
	step->block.id = record->steps.request;
	step->block.link = record->steps.bio;
	if (type == IOTRACE_COMPLETE)
		step->task = 0;
}

static void insert(struct unfolder *unfolder, struct unfolding *entry)
{
	struct unfolding **link = &unfolder->first;

	while (*link && (*link)->time <= entry->time)
		link = &(*link)->next;
	entry->next = *link;
	*link = entry;
}

/* Lists @entry for its first step from @place on, if it has one. */
static void schedule(struct unfolder *unfolder, struct unfolding *entry, unsigned int place)
{
	const uint16_t *after = entry->record.steps.after;

	while (place < IOTRACE_FOLDED_STEPS && !after[place])
		place++;
	if (place == IOTRACE_FOLDED_STEPS) {
		entry->next = unfolder->spare;
		unfolder->spare = entry;
		return;
	}
	/* The record keeps the time as it was recorded, whatever ties have moved the step's. */
	entry->record.time = MAX(entry->record.time + after[place] - 1, entry->record.time);
	entry->time = entry->record.time;
	entry->place = place;
	insert(unfolder, entry);
}

int unfolder_add(struct unfolder *unfolder, unsigned int cpu, const struct iotrace_record *record,
		 struct iotrace_record *queue)
{
	struct unfolding *entry = unfolder->spare ?: calloc(1, sizeof(*entry));

	if (!entry)
		return out_of_memory();
	unfolder->spare = entry->next;
	unfolder->time = record->time;
	unfolder->cpu = cpu;
	entry->cpu = cpu;
	entry->record = *record;
	schedule(unfolder, entry, 0);
	*queue = *record;
	queue->type = IOTRACE_QUEUE;
	queue->steps.request = 0;
	memset(queue->steps.after, 0, sizeof(queue->steps.after));
	return 0;
}

/* Unlists the entry whose step is next, if that belongs before a record of @cpu at @time. */
static struct unfolding *take_due(struct unfolder *unfolder, uint64_t time, unsigned int cpu)
{
	struct unfolding **link = &unfolder->first, *entry;

	while ((entry = *link) && entry->time < time) {
		/* As in the merge, a tie between CPUs is broken, so that sorting finds this order. */
		uint64_t earliest = unfolder->time + (entry->cpu != unfolder->cpu);

		*link = entry->next;
		if (likely(entry->time >= earliest))
			return entry;
		entry->time = earliest;
		insert(unfolder, entry);
	}
	/* A CPU's records keep their order, even if its clock has stepped back. */
	while ((entry = *link) && entry->cpu != cpu)
		link = &entry->next;
	if (entry) {
		*link = entry->next;
		entry->time = time;
	}
	return entry;
}

bool unfolder_take(struct unfolder *unfolder, uint64_t next_time, unsigned int next_cpu,
		   unsigned int *cpu, struct iotrace_record *step)
{
	struct unfolding *entry;

	while ((entry = take_due(unfolder, next_time, next_cpu))) {
		bool wanted = !(unfolder->unwanted & (1U << entry->place));

		unfolder->time = entry->time;
		unfolder->cpu = entry->cpu;
		if (wanted) {
			make_step(step, entry);
			*cpu = entry->cpu;
		}
		schedule(unfolder, entry, entry->place + 1);
		if (wanted)
			return true;
	}
	if (next_cpu != NO_CPU) {
		unfolder->time = next_time;
		unfolder->cpu = next_cpu;
	}
	return false;
}

bool unfolder_will_end(const struct unfolder *unfolder, uint64_t bio)
{
	for (const struct unfolding *entry = unfolder->first; entry; entry = entry->next)
		if (entry->record.steps.bio == bio &&
		    entry->record.steps.after[IOTRACE_FOLDED_COMPLETE])
			return true;
	return false;
}

static void free_list(struct unfolding **list)
{
	while (*list) {
		struct unfolding *entry = *list;

		*list = entry->next;
		free(entry);
	}
}

void unfolder_free(struct unfolder *unfolder)
{
	free_list(&unfolder->first);
	free_list(&unfolder->spare);
}

int unfolder_flush(struct unfolder *unfolder, uint64_t next_time, unsigned int next_cpu,
		   const struct record_sink *sink)
{
	struct iotrace_record step;
	unsigned int cpu;
	int error = 0;

	while (!error && unfolder_take(unfolder, next_time, next_cpu, &cpu, &step))
		error = sink->record(sink->context, cpu, &step);
	return error;
}

int unfolder_pass(struct unfolder *unfolder, unsigned int cpu, const struct iotrace_record *record,
		  const struct record_sink *sink)
{
	int error = unfolder_flush(unfolder, record->time, cpu, sink);
	struct iotrace_record queue;

	if (error || record->type != IOTRACE_STEPS)
		return error ?: sink->record(sink->context, cpu, record);
	return unfolder_add(unfolder, cpu, record, &queue) ?:
							     sink->record(sink->context, cpu, &queue);
}
