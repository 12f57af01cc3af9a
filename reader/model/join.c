// SPDX-License-Identifier: GPL-2.0
#include "model/join.h"

#include <stdlib.h>
#include <string.h>

#include "util/message.h"

/* No bio has more pages, and no request more bios. */
#define AHEAD_BYTES_MAX (1U << 20)

bool join_check(struct join *join, bool had_memory)
{
	if (unlikely(!had_memory) && !join->error)
		join->error = out_of_memory();
	return had_memory;
}

void *join_allocate(struct join *join, size_t size)
{
	void *memory = calloc(1, size);

	return join_check(join, memory) ? memory : NULL;
}

void *join_find_or_add(struct join *join, struct map *map, uint64_t key, size_t size)
{
	void *value = map_find_or_add(map, key, size);

	if (!value && !join->error)
		join->error = -ENOMEM;
	return value;
}

void *join_take(struct join *join, struct pool *pool)
{
	void *object = pool_take(pool);

	return join_check(join, object) ? object : NULL;
}

bool join_put(struct join *join, struct map *map, uint64_t key, void *value)
{
	int error = map_put(map, key, value);

	join->error = join->error ?: error;
	return !error;
}

int join_init(struct join *join, const struct trace_info *info, const struct selection *selection,
	      const struct observer *observers, unsigned int observer_count)
{
	*join = (struct join){
		.info = *info,
		.selection = selection,
		.observers = observers,
		.observers_end = observer_count ? observers + observer_count : observers,
		.classic = info->options & IOTRACE_OPTION_CLASSIC,
		.has_waits = trace_has_waits(info),
		.has_results = !(info->options &
				 (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS)),
		.filters_processes = info->process_filter || selection_names_processes(selection),
		.page_shift = __builtin_ctzll(info->page_size ?: 4096),
		.limit = MIN(MAX(info->join_limit ?: JOIN_LIMIT_DEFAULT, JOIN_LIMIT_MIN),
			     JOIN_LIMIT_MAX),
		.now = info->start_ns,
		.from_ns = resolve_bound(info, &selection->from, 0),
		.to_ns = resolve_bound(info, &selection->to, UINT64_MAX),
	};
	if (!info->wall_start_ns &&
	    (selection->from.kind == BOUND_WALL_CLOCK || selection->to.kind == BOUND_WALL_CLOCK))
		return fail(
			EINVAL,
			"this trace has no time of day; give --from and --to as seconds from its start");
	return 0;
}

struct cpu_state *join_add_cpu(struct join *join, unsigned int number)
{
	if (ARRAY_RESERVE(join->cpus, join->cpu_capacity, number + 1)) {
		join->error = -ENOMEM;
		return NULL;
	}
	join->cpus[number] = join_allocate(join, sizeof(struct cpu_state));
	if (join->cpus[number])
		join->cpus[number]->number = number;
	return join->cpus[number];
}

void join_hold(struct join *join, struct buffer *buffer, const void *data, size_t length)
{
	if (buffer->length < AHEAD_BYTES_MAX)
		buffer_add(buffer, data, length);
	join_check(join, !buffer->failed);
}

void join_on_gap(struct join *join, struct cpu_state *cpu, const struct iotrace_record *record)
{
	cpu->text.length = 0;
	cpu->extents.length = 0;
	cpu->bios.length = 0;
	if (cpu->gap_start_ns)
		return;
	cpu->gap_start_ns = join->now ?: 1;
	join->open_gaps++;
	join->totals.gaps++;
}

void join_on_lost(struct join *join, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct gap gap = { .cpu = cpu->number,
			   .first_ns = cpu->gap_start_ns ?: join->info.start_ns };
	bool counted = false;

	/* With no GAP, a kprobe missed them at some unknown time. */
	if (cpu->gap_start_ns) {
		join->open_gaps--;
		join->last_loss_ns = MAX(join->last_loss_ns, record->lost.last_time);
	} else {
		join->totals.gaps++;
	}
	join->totals.loss_causes |= record->flags & IOTRACE_LOST_CAUSES;
	cpu->gap_start_ns = 0;
	gap.last_ns = MAX(record->lost.last_time, gap.first_ns);
	for (int counter = 0; counter < IOTRACE_COUNTERS; counter++) {
		gap.lost[counter] = record->lost.count[counter];
		join->totals.lost[counter] += gap.lost[counter];
		counted |= !!gap.lost[counter];
		if (counter < IOTRACE_COUNT_RESULTS)
			cpu->tally.lost += gap.lost[counter];
	}
	join->uncounted_gaps += !counted;
	NOTIFY(join, gap, &gap);
}

void join_on_end(struct join *join, struct cpu_state *cpu, const struct iotrace_record *record)
{
	join->totals.stopped_cleanly = true;
}

/* It has done its work by moving the clock. */
void join_on_time(struct join *join, struct cpu_state *cpu, const struct iotrace_record *record)
{
}

void join_finish(struct join *join)
{
	const struct iotrace_record unknown_loss = { .lost.last_time = join->now };

	for (size_t number = 0; join->open_gaps && number < join->cpu_capacity; number++)
		if (join->cpus[number] && join->cpus[number]->gap_start_ns)
			join_on_lost(join, join->cpus[number], &unknown_loss);
	join->totals.end_ns = join->now;
}

void join_free(struct join *join)
{
	for (size_t number = 0; number < join->cpu_capacity; number++) {
		struct cpu_state *cpu = join->cpus[number];

		if (!cpu)
			continue;
		buffer_free(&cpu->text);
		buffer_free(&cpu->extents);
		buffer_free(&cpu->bios);
		free(cpu);
	}
	free(join->cpus);
}
