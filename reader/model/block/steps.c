// SPDX-License-Identifier: GPL-2.0
/* Takes the records of the block layer, and shows observers each step. */
#include "model/block/bio_steps.h"
#include "model/block/bios.h"
#include "model/block/loops.h"
#include "model/block/requests.h"
#include "model/block/uppers.h"
#include "util/message.h"

void blocks_init(struct blocks *blocks, struct calls *calls)
{
	const struct join *join = calls->join;

	blocks->join = calls->join;
	blocks->names = calls->names;
	blocks->calls = calls;
	/* blktrace data is often wanted only for its steps, and finding causes is most of the work. */
	blocks->finds_causes = !join->info.imported || selection_names_anything(join->selection) ||
			       join->info.process_filter || join->info.device_filter;
	/* A filter keeps a metadata call that waited for a request which it keeps. */
	blocks->shows_ends = selection_names_anything(join->selection);
	for (const struct observer *each = join->observers; each != join->observers_end; each++) {
		blocks->finds_causes |= each->request_issue || each->request_end;
		blocks->shows_steps |= !!each->step;
		blocks->shows_issues |= !!each->request_issue;
		blocks->shows_ends |= !each->outcomes_only &&
				      (each->request_end || each->wait || each->operation_end);
		blocks->shows_all |= each->sees_all;
		blocks->needs_order |= each->stall || each->no_completion;
	}
	blocks->needs_order |= blocks->shows_steps || blocks->shows_issues || blocks->shows_ends;
	/* The module folds only those of these that tell the join nothing. */
	if (!blocks->shows_steps)
		blocks->unfolder.unwanted = (1U << IOTRACE_FOLDED_ISSUE) - 1;
	blocks->bio_pool.size = sizeof(struct bio);
	blocks->request_pool.size = open_request_size;
	blocks->piece_pool.size = sizeof(struct piece);
	list_init(&blocks->bios_by_age);
	list_init(&blocks->requests_by_age);
	uppers_init(blocks);
	loops_init(blocks);
}

void blocks_on_extent(struct blocks *blocks, struct cpu_state *cpu,
		      const struct iotrace_record *record)
{
	join_hold(blocks->join, &cpu->extents, record, sizeof(*record));
}

void blocks_on_bios(struct blocks *blocks, struct cpu_state *cpu,
		    const struct iotrace_record *record)
{
	join_hold(blocks->join, &cpu->bios, record->bios,
		  MIN(record->kind, IOTRACE_BIOS_PER_RECORD) * sizeof(record->bios[0]));
}

static void show_step(struct blocks *blocks, struct cpu_state *cpu,
		      const struct iotrace_record *record, const struct followed *found)
{
	const struct known_device *disk = device_of(blocks->names, record->block.disk);
	struct thread *thread = thread_of(blocks->calls, record);
	const struct block_step step = {
		.record = record,
		.cpu = cpu->number,
		.selected = found->audience == SHOWN_SELECTED,
		.disk = disk ? &disk->device : NULL,
		.task = thread ? &thread->task->task : NULL,
		.bios = blocks->join->classic ? NULL : found->bios,
		.issued_ns = found->issued_ns,
	};

	if (!disk || found->audience == SHOWN_TO_NONE)
		return;
	if (record->type == IOTRACE_UNPLUG && thread)
		thread->unplugged_ns = record->time;
	bios_note_time(blocks, found->bios, record);
	NOTIFY_IF(blocks->join, step.selected, step, &step);
}

static void follow_step(struct blocks *blocks, struct cpu_state *cpu,
			const struct iotrace_record *record, bool is_event)
{
	enum record_class class = type_of(record)->class;
	struct followed found = { 0 };

	blocks->cpu = cpu;
	if (class == RECORD_BIO)
		follow_bio(blocks, cpu, record, &found);
	else if (class == RECORD_REQUEST)
		follow_request(blocks, cpu, record, &found);
	else
		found.audience = step_audience(blocks, record, NULL);
	cpu->extents.length = 0;
	cpu->bios.length = 0;
	if (blocks->shows_steps && is_event && in_time_range(blocks->join, blocks->join->now))
		show_step(blocks, cpu, record, &found);
	bios_free_chain(blocks, &blocks->ended);
}

__flatten void blocks_on_step(struct blocks *blocks, struct cpu_state *cpu,
			      const struct iotrace_record *record)
{
	/* Classic probes count only issues, and have the other steps for a process filter's sake. */
	bool is_event = unlikely(blocks->join->classic) ?
				record->type == IOTRACE_ISSUE :
				type_of(record)->counter == IOTRACE_COUNT_BLOCK;

	if (likely(is_event))
		count_event(blocks->join, cpu, IOTRACE_COUNT_BLOCK);
	follow_step(blocks, cpu, record, is_event);
}

void blocks_on_steps(struct blocks *blocks, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	unsigned int count = steps_count(record);
	struct iotrace_record queue;
	struct join *join = blocks->join;

	join->totals.events[IOTRACE_COUNT_BLOCK] += count;
	cpu->tally.events += count;
	if (!blocks->needs_order && requests_follow_whole(blocks, cpu, record))
		return;
	if (unfolder_add(&blocks->unfolder, cpu->number, record, &queue))
		join->error = -ENOMEM;
	else
		follow_step(blocks, cpu, &queue, true);
}

noinline __flatten void blocks_catch_up(struct blocks *blocks, uint64_t next_time,
					unsigned int next_cpu)
{
	struct iotrace_record step;
	unsigned int cpu;

	while (unfolder_take(&blocks->unfolder, next_time, next_cpu, &cpu, &step)) {
		blocks->join->now = step.time;
		follow_step(blocks, blocks->join->cpus[cpu], &step, true);
	}
}

void blocks_finish(struct blocks *blocks)
{
	requests_finish(blocks);
	while (!list_is_empty(&blocks->bios_by_age))
		bios_drop_oldest(blocks);
}

void blocks_free(struct blocks *blocks)
{
	unfolder_free(&blocks->unfolder);
	loops_free(blocks);
	uppers_free(blocks);
	map_free(&blocks->bios, NULL);
	free(blocks->parts);
	pool_free(&blocks->bio_pool);
	pool_free(&blocks->request_pool);
	pool_free(&blocks->piece_pool);
}
