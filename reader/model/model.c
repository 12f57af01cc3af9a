// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"

#include "model/block/bios.h"
#include "model/block/requests.h"
#include "model/calls/cache.h"
#include "model/calls/dirty.h"
#include "model/calls/memory.h"
#include "util/message.h"

/* No bio has more pages, and no request more bios. */
#define AHEAD_BYTES_MAX (1U << 20)

static void *checked(struct model *model, void *memory)
{
	if (unlikely(!memory) && !model->error)
		model->error = out_of_memory();
	return memory;
}

void *model_allocate(struct model *model, size_t size)
{
	return checked(model, calloc(1, size));
}

void *model_take(struct model *model, struct pool *pool)
{
	return checked(model, pool_take(pool));
}

bool model_put(struct model *model, struct map *map, uint64_t key, void *value)
{
	int error = map_put(map, key, value);

	model->error = model->error ?: error;
	return !error;
}

static uint64_t resolve_bound(const struct trace_info *info, const struct time_bound *bound,
			      uint64_t otherwise)
{
	uint64_t since_start = bound->ns, time;

	if (bound->kind == BOUND_NONE)
		return otherwise;
	if (bound->kind == BOUND_WALL_CLOCK) {
		if (bound->ns < info->wall_start_ns)
			return 0;
		since_start -= info->wall_start_ns;
	}
	return __builtin_add_overflow(info->start_ns, since_start, &time) ? UINT64_MAX : time;
}

/* blktrace data is often wanted only for its steps, and the join is most of the work. */
static bool needs_join(const struct model *model)
{
	const struct selection *selection = model->selection;
	bool needed = !model->info.imported || selection->pid_count || selection->comm_count ||
		      selection->device_count;

	for (const struct observer *each = model->observers; each != model->observers_end; each++)
		needed |= each->request_issue || each->request_end;
	return needed;
}

int model_new(struct model **result, const struct trace_info *info,
	      const struct selection *selection, const struct observer *observers,
	      unsigned int observer_count)
{
	static const struct selection everything;
	struct model *model;

	selection = selection ?: &everything;
	if (!info->wall_start_ns &&
	    (selection->from.kind == BOUND_WALL_CLOCK || selection->to.kind == BOUND_WALL_CLOCK))
		return fail(
			EINVAL,
			"this trace has no time of day; give --from and --to as seconds from its start");
	model = calloc(1, sizeof(*model));
	if (!model)
		return out_of_memory();
	model->info = *info;
	model->selection = selection;
	model->observers = observers;
	model->observers_end = observer_count ? observers + observer_count : observers;
	model->classic = info->options & IOTRACE_OPTION_CLASSIC;
	model->has_results = !(info->options &
			       (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS));
	model->joins_requests = needs_join(model);
	model->page_shift = __builtin_ctzll(info->page_size ?: 4096);
	model->limit = MIN(MAX(info->join_limit ?: JOIN_LIMIT_DEFAULT, JOIN_LIMIT_MIN),
			   JOIN_LIMIT_MAX);
	model->now = info->start_ns;
	model->from_ns = resolve_bound(info, &selection->from, 0);
	model->to_ns = resolve_bound(info, &selection->to, UINT64_MAX);
	model->operation_pool.size = sizeof(struct open_operation);
	model->bio_pool.size = sizeof(struct bio);
	model->request_pool.size = open_request_size;
	list_init(&model->operations);
	list_init(&model->syncing);
	list_init(&model->inodes_with_ranges);
	list_init(&model->bios_by_age);
	list_init(&model->requests_by_age);
	*result = model;
	TELL(model, begin, &model->info);
	return model->error;
}

static void drop_what_was_sent_ahead(struct cpu_state *cpu)
{
	cpu->text.length = 0;
	cpu->extents.length = 0;
	cpu->bios.length = 0;
}

static void send_ahead(struct model *model, struct buffer *buffer, const void *data, size_t length)
{
	if (buffer->length < AHEAD_BYTES_MAX)
		buffer_add(buffer, data, length);
	if (buffer->failed && !model->error)
		model->error = out_of_memory();
}

static void on_gap(struct model *model, struct cpu_state *cpu)
{
	drop_what_was_sent_ahead(cpu);
	if (cpu->gap_start_ns)
		return;
	cpu->gap_start_ns = model->now ?: 1;
	model->open_gaps++;
	model->totals.gaps++;
}

static void on_lost(struct model *model, unsigned int cpu_number,
		    const struct iotrace_record *record)
{
	struct cpu_state *cpu = model->cpus[cpu_number];
	struct gap gap = { .cpu = cpu_number,
			   .first_ns = cpu->gap_start_ns ?: model->info.start_ns };

	/* With no GAP, a kprobe missed them at some unknown time. */
	if (cpu->gap_start_ns) {
		model->open_gaps--;
		model->last_loss_ns = MAX(model->last_loss_ns, record->lost.last_time);
	} else {
		model->totals.gaps++;
	}
	cpu->gap_start_ns = 0;
	gap.last_ns = MAX(record->lost.last_time, gap.first_ns);
	for (int counter = 0; counter < IOTRACE_COUNTERS; counter++) {
		gap.lost[counter] = record->lost.count[counter];
		model->totals.lost[counter] += gap.lost[counter];
		if (counter < IOTRACE_COUNT_RESULTS)
			cpu->tally.lost += gap.lost[counter];
	}
	TELL(model, gap, &gap);
}

static void on_step(struct model *model, unsigned int cpu_number,
		    const struct iotrace_record *record)
{
	struct cpu_state *cpu = model->cpus[cpu_number];
	const struct thread *thread = thread_of(model, record);
	const struct known_device *disk = device_of(model, record->block.disk);
	bool is_event = model->classic ? record->type == IOTRACE_ISSUE :
					 record->type != IOTRACE_HOLD;
	bool kept = true;

	if (!disk)
		return;
	if (model->joins_requests) {
		if (record->type <= IOTRACE_BIO_COMPLETE)
			kept = bios_on_step(model, cpu_number, record);
		else if (record->type <= IOTRACE_REQUEST_REMAP)
			kept = requests_on_step(model, cpu_number, record);
		else
			kept = step_is_kept(model, record);
	}
	cpu->extents.length = 0;
	cpu->bios.length = 0;
	if (!is_event)
		return;
	count_event(model, cpu, IOTRACE_COUNT_BLOCK);
	if (kept && in_time_range(model, model->now)) {
		const struct block_step step = { record, cpu_number, &disk->device,
						 thread ? &thread->task->task : NULL };

		TELL(model, step, &step);
	}
}

static void on_forget(struct model *model, const struct iotrace_record *record)
{
	struct file_key key = extent_key(record);

	dirty_forget(model, inode_find(model, &key));
}

static void dispatch(struct model *model, unsigned int cpu_number, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	switch (record->type) {
	case IOTRACE_TEXT:
		names_on_text(cpu, record);
		break;
	case IOTRACE_TASK:
		names_on_task(model, cpu, record);
		break;
	case IOTRACE_EXIT:
		thread_end(model, record->task);
		break;
	case IOTRACE_FILE:
		names_on_file(model, cpu, record);
		break;
	case IOTRACE_GAP:
		on_gap(model, cpu);
		break;
	case IOTRACE_LOST:
		on_lost(model, cpu_number, record);
		break;
	case IOTRACE_OPEN ... IOTRACE_FSYNC:
		operations_on_call(model, cpu, record);
		break;
	case IOTRACE_RESULT:
		operations_on_result(model, cpu, record);
		break;
	case IOTRACE_DEMAND ... IOTRACE_MAP:
		cache_on_pages(model, cpu, record);
		break;
	case IOTRACE_CLASSIC_HIT ... IOTRACE_CLASSIC_MISS:
		cache_on_classic(model, cpu, record);
		break;
	case IOTRACE_DIRTY:
		dirty_on_folio(model, record);
		break;
	case IOTRACE_EXTENT:
		send_ahead(model, &cpu->extents, record, sizeof(*record));
		break;
	case IOTRACE_FORGET:
		on_forget(model, record);
		break;
	case IOTRACE_BIOS:
		send_ahead(model, &cpu->bios, record->bios,
			   MIN(record->kind, IOTRACE_BIOS_PER_RECORD) * sizeof(record->bios[0]));
		break;
	case IOTRACE_HOLD:
	case IOTRACE_QUEUE ... IOTRACE_BIO_COMPLETE:
	case IOTRACE_INSERT ... IOTRACE_UNPLUG:
		on_step(model, cpu_number, record);
		break;
	case IOTRACE_DEVICE:
		names_on_device(model, record);
		break;
	case IOTRACE_OWN_FILE:
		names_on_own_file(model, record);
		break;
	case IOTRACE_END:
		model->totals.stopped_cleanly = true;
		break;
	default:
		model->error = refuse_record(record);
	}
}

static struct cpu_state *add_cpu(struct model *model, unsigned int number)
{
	if (ARRAY_RESERVE(model->cpus, model->cpu_capacity, number + 1)) {
		model->error = -ENOMEM;
		return NULL;
	}
	model->cpus[number] = model_allocate(model, sizeof(struct cpu_state));
	return model->cpus[number];
}

int model_record(struct model *model, unsigned int cpu_number, const struct iotrace_record *record)
{
	struct cpu_state *cpu = cpu_number < model->cpu_capacity ? model->cpus[cpu_number] : NULL;

	if (unlikely(!cpu)) {
		cpu = add_cpu(model, cpu_number);
		if (!cpu)
			return model->error;
	}
	model->now = record->time;
	cpu->tally.records++;
	dispatch(model, cpu_number, cpu, record);
	if (unlikely(model->range_count > model->limit))
		memory_enforce_limit(model);
	return model->error;
}

/* Requests go first, while the operations that wait for them are still open. */
static void end_everything(struct model *model)
{
	requests_finish(model);
	bios_finish(model);
	operations_finish(model);
	for (size_t slot = 0; slot < model->thread_capacity; slot++)
		thread_end(model, slot);
	while (!list_is_empty(&model->inodes_with_ranges))
		dirty_forget(model, container_of(model->inodes_with_ranges.next, struct inode,
						 with_ranges));
}

int model_finish(struct model *model)
{
	/* The trace was cut inside these gaps, so what they lost is not known. */
	for (size_t number = 0; model->open_gaps && number < model->cpu_capacity; number++)
		if (model->cpus[number] && model->cpus[number]->gap_start_ns)
			on_lost(model, number,
				&(struct iotrace_record){ .lost.last_time = model->now });
	end_everything(model);
	model->totals.end_ns = model->now;
	TELL(model, end, &model->totals);
	return model->error;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	model->observers_end = model->observers;
	end_everything(model);
	names_free(model);
	for (size_t number = 0; number < model->cpu_capacity; number++) {
		struct cpu_state *cpu = model->cpus[number];

		if (!cpu)
			continue;
		buffer_free(&cpu->text);
		buffer_free(&cpu->extents);
		buffer_free(&cpu->bios);
		free(cpu);
	}
	free(model->cpus);
	free(model->parts);
	map_free(&model->operations_by_token, NULL);
	map_free(&model->operations_by_id, NULL);
	pool_free(&model->operation_pool);
	pool_free(&model->bio_pool);
	pool_free(&model->request_pool);
	free(model);
}

const struct model_totals *model_totals(const struct model *model)
{
	return &model->totals;
}

const struct cpu_tally *model_cpu_tally(const struct model *model, unsigned int cpu)
{
	return cpu < model->cpu_capacity && model->cpus[cpu] ? &model->cpus[cpu]->tally : NULL;
}

const struct disk_audit *model_next_audit(const struct model *model, size_t *cursor)
{
	const struct known_device *disk = map_next(&model->devices, cursor);

	return disk ? &disk->audit : NULL;
}

const char *model_unknown_device(const struct model *model)
{
	for (unsigned int i = 0; i < model->selection->device_count; i++)
		if (!model->device_matched[i])
			return model->selection->devices[i];
	return NULL;
}
