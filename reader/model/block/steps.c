// SPDX-License-Identifier: GPL-2.0
/* Takes the records of the block layer, and shows observers each step. */
#include "model/block/bio_steps.h"
#include "model/block/bios.h"
#include "model/block/loops.h"
#include "model/block/requests.h"
#include "model/block/uppers.h"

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
		blocks->shows_ends |= each->request_end || each->wait || each->operation_end;
		blocks->shows_all |= each->sees_all;
	}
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

static noinline void show_step(struct blocks *blocks, struct cpu_state *cpu,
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

void blocks_on_step(struct blocks *blocks, struct cpu_state *cpu,
		    const struct iotrace_record *record)
{
	const struct record_type *type = type_of(record);
	struct join *join = blocks->join;
	struct followed found = { 0 };

	blocks->cpu = cpu;
	if (type->class == RECORD_BIO)
		follow_bio(blocks, cpu, record, &found);
	else if (type->class == RECORD_REQUEST)
		follow_request(blocks, cpu, record, &found);
	else
		found.audience = step_audience(blocks, record, NULL);
	cpu->extents.length = 0;
	cpu->bios.length = 0;
	/* Classic probes count only issues, and have the other steps for a process filter's sake. */
	if (join->classic ? record->type == IOTRACE_ISSUE : type->counter == IOTRACE_COUNT_BLOCK) {
		count_event(join, cpu, IOTRACE_COUNT_BLOCK);
		if (blocks->shows_steps && in_time_range(join, join->now))
			show_step(blocks, cpu, record, &found);
	}
	bios_free_chain(blocks, &blocks->ended);
}

void blocks_finish(struct blocks *blocks)
{
	requests_finish(blocks);
	while (!list_is_empty(&blocks->bios_by_age))
		bios_drop_oldest(blocks);
}

void blocks_free(struct blocks *blocks)
{
	loops_free(blocks);
	uppers_free(blocks);
	map_free(&blocks->bios, NULL);
	free(blocks->parts);
	pool_free(&blocks->bio_pool);
	pool_free(&blocks->request_pool);
	pool_free(&blocks->piece_pool);
}
