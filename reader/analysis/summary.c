// SPDX-License-Identifier: GPL-2.0
#include "analysis/summary.h"

#include <stdlib.h>

#include "util/message.h"

static int find_rows(struct summary *summary, const struct task *task, const struct file *file,
		     struct usage *rows[USAGE_KINDS])
{
	rows[USAGE_PROCESSES] = usage_of_process(&summary->usage[USAGE_PROCESSES], task);
	rows[USAGE_CGROUPS] = usage_of_cgroup(&summary->usage[USAGE_CGROUPS], task);
	rows[USAGE_FILES] = usage_of_file(&summary->usage[USAGE_FILES], file);
	return rows[USAGE_PROCESSES] && rows[USAGE_CGROUPS] && rows[USAGE_FILES] ? 0 : -ENOMEM;
}

static void charge(struct usage *rows[USAGE_KINDS], enum usage_counter counter, uint64_t amount)
{
	for (int kind = 0; kind < USAGE_KINDS; kind++)
		rows[kind]->counters[counter] += amount;
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct summary *summary = context;

	summary->info = *info;
	return 0;
}

static int on_operation_begin(void *context, const struct operation *call)
{
	struct summary *summary = context;
	enum call_order order = calls_begin(&summary->calls, call);
	struct usage *rows[USAGE_KINDS];

	if (order == CALL_FIRST)
		return 0;
	if (find_rows(summary, call->task, call->file, rows))
		return -ENOMEM;
	charge(rows, USAGE_FOLLOWING_CALLS, 1);
	charge(rows, USAGE_SEQUENTIAL_CALLS, order == CALL_SEQUENTIAL);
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
	uint64_t latency_ns = call->has_latency ? call->latency_ns : 0, bytes = call_bytes(call);
	struct summary *summary = context;
	struct usage *rows[USAGE_KINDS];

	if (find_rows(summary, call->task, call->file, rows))
		return -ENOMEM;
	calls_end(&summary->calls, call);
	charge(rows, USAGE_CALLS, call->type != OP_FAULT);
	charge(rows, USAGE_WAIT_NS, latency_ns);
	for (int kind = 0; kind < USAGE_KINDS; kind++) {
		rows[kind]->first_ns = MIN(rows[kind]->first_ns ?: UINT64_MAX, call->start_ns);
		rows[kind]->last_ns = MAX(rows[kind]->last_ns, call->start_ns + latency_ns);
	}
	if (call->type == OP_FSYNC) {
		charge(rows, USAGE_FSYNCS, 1);
		charge(rows, USAGE_FSYNC_NS, latency_ns);
		vote(rows[USAGE_PROCESSES], rows[USAGE_FILES]->key, latency_ns);
	} else if (call->type == OP_WRITE) {
		charge(rows, USAGE_WRITES, 1);
		charge(rows, USAGE_WRITE_BYTES, bytes);
	} else if (call->type == OP_READ) {
		charge(rows, USAGE_READ_BYTES, bytes);
	} else if (call->type == OP_FAULT) {
		bytes = (call->hit_pages + call->miss_pages) * summary->info.page_size;
	}
	amplification_add_call(&summary->amplification, call->file,
			       call->type == OP_WRITE ? DIRECTION_WRITE : DIRECTION_READ, bytes);
	return 0;
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct summary *summary = context;
	struct usage *rows[USAGE_KINDS];

	summary->cache_pages[run->outcome] += run->pages;
	if (run->incomplete && run->outcome == CACHE_HIT)
		summary->doubtful_hit_pages += run->pages;
	if (find_rows(summary, run->task, run->file, rows))
		return -ENOMEM;
	if (run->outcome == CACHE_READAHEAD_UNUSED) {
		charge(rows, USAGE_UNUSED_PAGES, run->pages);
		return 0;
	}
	if (run->outcome != CACHE_WRITE)
		charge(rows, run->outcome == CACHE_HIT ? USAGE_HIT_PAGES : USAGE_MISS_PAGES,
		       run->pages);
	if (!run->file)
		return 0;
	return miss_curve_add(&summary->miss_curve, &run->file->key, run->page, run->pages,
			      run->outcome == CACHE_WRITE);
}

static enum direction direction_of(enum iotrace_op op)
{
	if (op == IOTRACE_OP_WRITE || op == IOTRACE_OP_ZONE_APPEND)
		return DIRECTION_WRITE;
	return op == IOTRACE_OP_READ ? DIRECTION_READ : DIRECTIONS;
}

static enum usage_counter disk_counter(enum direction direction)
{
	return direction == DIRECTION_READ ? USAGE_DISK_READ_BYTES : USAGE_DISK_WRITE_BYTES;
}

static void blame(struct disk *disk, const struct usage *process, const struct usage *file,
		  uint64_t bytes)
{
	if (disk && process && process->key)
		heaviest_add(&disk->processes, process->key, bytes);
	if (disk && file && file->key && file->name)
		heaviest_add(&disk->files, file->key, bytes);
}

/* A journal serves every process, so it stands apart, under the thread that writes it. */
static const struct task *task_to_charge(const struct request_part *part)
{
	if (!part->origin && part->class == CLASS_JOURNAL && part->submitter &&
	    part->submitter->kernel_thread)
		return part->submitter;
	return part->origin;
}

static int add_part(struct summary *summary, const struct request *request,
		    const struct request_part *part)
{
	enum direction direction = direction_of(request->op);
	struct usage *rows[USAGE_KINDS], *cause;

	amplification_add_part(&summary->amplification, part, direction);
	if (direction == DIRECTIONS)
		return 0;
	if (find_rows(summary, task_to_charge(part), part->file, rows))
		return -ENOMEM;
	charge(rows, disk_counter(direction), part->bytes);
	if (direction == DIRECTION_WRITE &&
	    (part->class == CLASS_DATA || part->class == CLASS_WRITEBACK))
		charge(rows, USAGE_DATA_WRITE_BYTES, part->bytes);
	/* A finding names a program, and never the journal that works for it. */
	cause = part->origin ? rows[USAGE_PROCESSES] : NULL;
	blame(disks_find(&summary->disks, request->disk->dev), cause, rows[USAGE_FILES],
	      part->bytes);
	if (part->top_dev != request->disk->dev)
		blame(disks_find(&summary->disks, part->top_dev), cause, rows[USAGE_FILES],
		      part->bytes);
	return 0;
}

static int on_request_end(void *context, const struct request *request)
{
	struct summary *summary = context;
	int error = 0;

	for (unsigned int i = 0; !summary->info.imported && !error && i < request->part_count; i++)
		error = add_part(summary, request, &request->parts[i]);
	return error;
}

/* All that blktrace knows of a bio's cause is who queued it, on the topmost traced device. */
static int charge_submitter(struct summary *summary, const struct block_step *step)
{
	enum direction direction = direction_of(step->record->kind);
	uint32_t bytes = step->record->block.bytes;
	struct usage *process;

	if (direction == DIRECTIONS || !bytes)
		return 0;
	process = usage_of_process(&summary->usage[USAGE_PROCESSES], step->task);
	if (!process)
		return -ENOMEM;
	if (!summary->disks.passed_down)
		process->counters[disk_counter(direction)] += bytes;
	blame(disks_find(&summary->disks, step->disk->dev), process, NULL, bytes);
	return 0;
}

static __flatten int on_step(void *context, const struct block_step *step)
{
	struct summary *summary = context;
	int error = disks_step(&summary->disks, step);

	if (!error && step->record->type == IOTRACE_QUEUE && summary->info.imported)
		error = charge_submitter(summary, step);
	return error;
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

/* Nanoseconds from the start of the trace, and within its @length. */
static uint64_t place_of(const struct summary *summary, const struct time_bound *bound,
			 uint64_t length, uint64_t otherwise)
{
	uint64_t zero = bound->kind == BOUND_WALL_CLOCK ? summary->info.wall_start_ns : 0;

	return bound->kind == BOUND_NONE ? otherwise : MIN(MAX(bound->ns, zero) - zero, length);
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct summary *summary = context;
	uint64_t length = MAX(totals->end_ns, summary->info.start_ns) - summary->info.start_ns;
	uint64_t from = place_of(summary, &summary->selection->from, length, 0);
	uint64_t to = place_of(summary, &summary->selection->to, length, length);

	summary->totals = *totals;
	summary->duration_ns = MAX(to, from) - from;
	amplification_finish(&summary->amplification, &summary->usage[USAGE_FILES]);
	return disks_finish(&summary->disks);
}

struct summary *summary_create(const struct selection *selection)
{
	struct summary *summary = calloc(1, sizeof(*summary));

	if (summary)
		summary->selection = selection;
	else
		out_of_memory();
	return summary;
}

struct observer summary_observer(struct summary *summary, bool imported)
{
	return (struct observer){
		.context = summary,
		.begin = on_begin,
		.operation_begin = on_operation_begin,
		.operation_end = on_operation_end,
		.cache = on_cache,
		.step = on_step,
		.request_end = imported ? NULL : on_request_end,
		.gap = on_gap,
		.end = on_end,
	};
}

void summary_destroy(struct summary *summary)
{
	if (!summary)
		return;
	for (int kind = 0; kind < USAGE_KINDS; kind++)
		usage_free(&summary->usage[kind]);
	miss_curve_free(&summary->miss_curve);
	disks_free(&summary->disks);
	free(summary);
}
