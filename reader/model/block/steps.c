// SPDX-License-Identifier: GPL-2.0
/* Takes the records of the block layer, and shows observers each step. */
#include "model/block/bio_steps.h"
#include "model/block/bios.h"
#include "model/block/requests.h"

/* blktrace data is often wanted only for its steps, and finding causes is most of the work. */
static bool needs_causes(const struct join *join)
{
	bool needed = !join->info.imported || selection_names_processes(join->selection) ||
		      join->selection->device_count;

	for (const struct observer *each = join->observers; each != join->observers_end; each++)
		needed |= each->request_issue || each->request_end;
	return needed;
}

void blocks_init(struct blocks *blocks, struct calls *calls)
{
	blocks->join = calls->join;
	blocks->names = calls->names;
	blocks->calls = calls;
	blocks->finds_causes = needs_causes(calls->join);
	blocks->bio_pool.size = sizeof(struct bio);
	blocks->request_pool.size = open_request_size;
	list_init(&blocks->bios_by_age);
	list_init(&blocks->requests_by_age);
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

void blocks_on_step(struct blocks *blocks, struct cpu_state *cpu,
		    const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(blocks->calls, record);
	const struct known_device *disk = device_of(blocks->names, record->block.disk);
	const struct record_type *type = type_of(record);
	struct join *join = blocks->join;
	bool kept = true;

	if (!disk)
		return;
	if (!blocks->finds_causes)
		kept = true;
	else if (type->class == RECORD_BIO)
		kept = follow_bio(blocks, cpu, record);
	else if (type->class == RECORD_REQUEST)
		kept = follow_request(blocks, cpu, record);
	else
		kept = step_is_kept(blocks, record);
	cpu->extents.length = 0;
	cpu->bios.length = 0;
	/* Classic probes count only issues, and have the other steps for a process filter's sake. */
	if (join->classic ? record->type != IOTRACE_ISSUE : type->counter != IOTRACE_COUNT_BLOCK)
		return;
	count_event(join, cpu, IOTRACE_COUNT_BLOCK);
	if (kept && in_time_range(join, join->now)) {
		const struct block_step step = { record, cpu->number, &disk->device,
						 thread ? &thread->task->task : NULL };

		NOTIFY(join, step, &step);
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
	map_free(&blocks->bios, NULL);
	free(blocks->parts);
	pool_free(&blocks->bio_pool);
	pool_free(&blocks->request_pool);
}
