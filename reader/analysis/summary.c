// SPDX-License-Identifier: GPL-2.0
#include "analysis/summary.h"

#include <stdlib.h>

#include "util/buffer.h"
#include "util/message.h"

static struct usage *charged(const struct summary *summary, unsigned int grouping)
{
	return summary->usage.tables[grouping].charged;
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct summary *summary = context;

	summary->info = *info;
	summary->disks.only_selected = info->device_filter || summary->selection->devices.count;
	return 0;
}

static int on_operation_begin(void *context, const struct operation *call)
{
	struct summary *summary = context;
	enum call_order order = calls_begin(&summary->calls, call);

	if (order == CALL_FIRST)
		return 0;
	if (usage_find_rows(&summary->usage, &(struct subject){ call->task, call->file }))
		return -ENOMEM;
	usage_charge(&summary->usage, USAGE_FOLLOWING_CALLS, 1);
	usage_charge(&summary->usage, USAGE_SEQUENTIAL_CALLS, order == CALL_SEQUENTIAL);
	return 0;
}

/* Boyer and Moore's vote, which finds the file that has over half of the time, if one has. */
static void vote(struct usage *process, uint64_t file, uint64_t latency_ns)
{
	if (process->synced_file == file) {
		process->synced_lead_ns += latency_ns;
	} else if (process->synced_lead_ns >= latency_ns) {
		process->synced_lead_ns -= latency_ns;
	} else {
		process->synced_file = file;
		process->synced_lead_ns = latency_ns - process->synced_lead_ns;
	}
}

static int on_operation_end(void *context, const struct operation *call)
{
	struct summary *summary = context;
	uint64_t bytes = call_bytes(call);

	if (usage_add_call(&summary->usage, call) ||
	    (summary_has_waits(summary) && waiting_add_call(&summary->waiting, call)) ||
	    (call->stack && stack_times_add(&summary->stack_times, call)))
		return -ENOMEM;
	calls_end(&summary->calls, call);
	if (call->type == OP_FSYNC && call->has_latency)
		vote(charged(summary, GROUP_PROCESS), charged(summary, GROUP_FILE)->group.key,
		     call->latency_ns);
	if (call->type == OP_FAULT)
		bytes = (call->hit_pages + call->miss_pages) * summary->info.page_size;
	if (call->stores || call->cloned)
		return 0;
	amplification_add_call(&summary->amplification, call->file,
			       call->type == OP_WRITE ? DIRECTION_WRITE : DIRECTION_READ, bytes);
	return 0;
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct summary *summary = context;

	summary->cache_pages[run->outcome] += run->pages;
	if (run->incomplete && run->outcome == CACHE_HIT)
		summary->doubtful_hit_pages += run->pages;
	if (usage_add_pages(&summary->usage, run))
		return -ENOMEM;
	if (!run->file || run->outcome == CACHE_READAHEAD_UNUSED)
		return 0;
	return miss_curve_add(&summary->miss_curve, &run->file->key, run->page, run->pages,
			      run->outcome == CACHE_WRITE);
}

/* Stands for whatever a filtered recording does not name. No row has it. */
#define UNNAMED_KEY 1

static void blame(struct disk *disk, uint64_t process, uint64_t file, uint64_t bytes)
{
	if (disk && process)
		heaviest_add(&disk->processes, process, bytes);
	if (disk && file)
		heaviest_add(&disk->files, file, bytes);
}

const struct usage *summary_heaviest(const struct summary *summary, unsigned int grouping,
				     const struct heaviest *heaviest)
{
	uint64_t key = heaviest_key(heaviest);

	return map_get(&summary->usage.tables[grouping].rows, key) ?:
		       map_get(&summary->left_out.tables[grouping].rows, key);
}

static bool is_shared(const struct request_part *part)
{
	return !part->origin && class_is_shared(part->class);
}

/* It is data of a file that they wrote to, or nothing at all is known of it. */
static bool may_be_of_selected(const struct summary *summary, const struct request_part *part)
{
	const struct usage *file;

	if (!part->file)
		return part->class == CLASS_OTHER;
	file = map_get(&summary->usage.tables[GROUP_FILE].rows,
		       groupings[GROUP_FILE].identify(&(struct subject){ .file = part->file }).key);
	return file && file->counters[USAGE_WRITE_BYTES];
}

static void count_origin(const struct summary *summary, struct origins *origins,
			 const struct request_part *part)
{
	origins->bytes += part->bytes;
	origins->selected_bytes += part->selected ? part->bytes : 0;
	if (is_shared(part)) {
		origins->shared_bytes += part->bytes;
	} else if (!part->origin) {
		origins->unknown_bytes += part->bytes;
		origins->unclaimed_bytes += may_be_of_selected(summary, part) ? part->bytes : 0;
	}
}

static int add_part(struct summary *summary, const struct request *request,
		    const struct request_part *part)
{
	struct usage_set *usage = part->selected ? &summary->usage : &summary->left_out;
	struct disk *disk = disks_find(&summary->disks, request->disk->dev);
	enum direction direction = direction_of(request->op);
	uint64_t process, file;

	if (part->selected)
		amplification_add_part(&summary->amplification, part, direction);
	if (usage_add_part(usage, &summary->info, request, part))
		return -ENOMEM;
	if (direction == DIRECTIONS)
		return 0;
	if (disk)
		count_origin(summary, &disk->origins, part);
	/* A finding names a program, and never the journal that works for it. */
	process = part->origin ? usage->tables[GROUP_PROCESS].charged->group.key : 0;
	file = part->file && part->file->path ? usage->tables[GROUP_FILE].charged->group.key : 0;
	/* A program must not be named because the recording left out a heavier one. */
	if (summary->info.process_filter && !part->selected && !is_shared(part)) {
		process = process ?: UNNAMED_KEY;
		file = file ?: UNNAMED_KEY;
	}
	blame(disk, process, file, part->bytes);
	if (part->top_dev != request->disk->dev)
		blame(disks_find(&summary->disks, part->top_dev), process, file, part->bytes);
	return 0;
}

static int on_request_end(void *context, const struct request *request)
{
	struct summary *summary = context;
	int error = summary_has_waits(summary) ? waiting_add_request(&summary->waiting, request) :
						 0;

	for (unsigned int i = 0; !error && i < request->all_part_count; i++)
		error = add_part(summary, request, &request->parts[i]);
	return error;
}

/* All that blktrace knows of a bio's cause is who queued it, on the topmost traced device. */
static int charge_submitter(struct summary *summary, const struct block_step *step)
{
	enum direction direction = direction_of(step->record->kind);
	struct usage_set *usage = step->selected ? &summary->usage : &summary->left_out;
	uint32_t bytes = step->record->block.bytes;

	if (direction == DIRECTIONS || !bytes)
		return 0;
	if (usage_find_task_rows(usage, step->task))
		return -ENOMEM;
	if (!summary->disks.passed_down)
		usage_charge(usage,
			     direction == DIRECTION_READ ? USAGE_DISK_READ_BYTES :
							   USAGE_DISK_WRITE_BYTES,
			     bytes);
	blame(disks_find(&summary->disks, step->disk->dev),
	      usage->tables[GROUP_PROCESS].charged->group.key, 0, bytes);
	return 0;
}

static __flatten int on_step(void *context, const struct block_step *step)
{
	struct summary *summary = context;
	int error = disks_step(&summary->disks, step);

	if (!error && step->record->type == IOTRACE_QUEUE && summary->steps_only)
		error = charge_submitter(summary, step);
	return error;
}

static int on_stall(void *context, const struct stall *stall)
{
	return waiting_add_stall(&((struct summary *)context)->waiting, stall);
}

static int on_refault(void *context, const struct refault *refault)
{
	return waiting_add_refault(&((struct summary *)context)->waiting, refault);
}

/* The module's losses are counted, so there only a stuck request needs saying. */
static int on_no_completion(void *context, const struct request *request, uint64_t age_ns)
{
	struct summary *summary = context;
	struct disk *disk = disks_find(&summary->disks, request->disk->dev);

	if (disk)
		service_add_unfinished(&disk->service, request->op, request->bytes, age_ns,
				       summary->info.imported ? 10 * NSEC_PER_MSEC : NSEC_PER_SEC);
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct summary *summary = context;

	if (summary->gap_count < SUMMARY_GAPS_MAX)
		summary->gaps[summary->gap_count++] = *gap;
	if (gap->lost[IOTRACE_COUNT_BLOCK])
		disks_gap(&summary->disks);
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct summary *summary = context;
	const struct trace_info *info = &summary->info;
	uint64_t from = MAX(resolve_bound(info, &summary->selection->from, 0), info->start_ns);
	uint64_t to = MIN(resolve_bound(info, &summary->selection->to, UINT64_MAX), totals->end_ns);

	summary->totals = *totals;
	summary->duration_ns = MAX(to, from) - from;
	amplification_finish(&summary->amplification, &summary->usage.tables[GROUP_FILE]);
	return waiting_finish(&summary->waiting) ?: disks_finish(&summary->disks);
}

struct summary *summary_create(const struct selection *selection, unsigned int grouping)
{
	struct summary *summary = allocate(1, sizeof(*summary));

	if (!summary)
		return NULL;
	summary->selection = selection;
	summary->grouping = grouping;
	summary->left_out.wanted = 1 << GROUP_PROCESS | 1 << GROUP_FILE;
	summary->usage.wanted = 1 << GROUP_PROCESS | 1 << GROUP_FILE | 1 << GROUP_CGROUP |
				1 << grouping;
	return summary;
}

struct observer summary_observer(struct summary *summary, bool imported)
{
	summary->steps_only = imported && summary->grouping != GROUP_DEVICE;
	if (summary->steps_only)
		summary->usage.wanted = 1 << GROUP_PROCESS | 1 << summary->grouping;
	return (struct observer){
		.context = summary,
		.begin = on_begin,
		.operation_begin = on_operation_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.step = on_step,
		.request_end = summary->steps_only ? NULL : on_request_end,
		.stall = on_stall,
		.refault = on_refault,
		.no_completion = on_no_completion,
		.gap = on_gap,
		.end = on_end,
		.sees_all = true,
	};
}

void summary_destroy(struct summary *summary)
{
	if (!summary)
		return;
	usage_free(&summary->usage);
	usage_free(&summary->left_out);
	waiting_free(&summary->waiting);
	stack_times_free(&summary->stack_times);
	miss_curve_free(&summary->miss_curve);
	disks_free(&summary->disks);
	free(summary);
}
