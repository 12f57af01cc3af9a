// SPDX-License-Identifier: GPL-2.0
#include "analysis/heat.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/hash.h"
#include "util/message.h"

#define NARROWEST_BIN_NS (125 * NSEC_PER_USEC)
#define CULPRITS_MAX 4096
#define RUNNING_MAX 65536
#define BLAMES 16

/* A call's waits come before its end, and so before its cell is known. */
struct running {
	struct heat_call call;
	unsigned int blame_count;
	struct blame {
		uint64_t culprit, ns;
		enum wait_reason reason;
	} blames[BLAMES];
};

static uint64_t key_of(const struct heat_cell *cell)
{
	uint64_t place = key_with(0, cell->bin * HEAT_BUCKETS + cell->bucket);

	return key_with(key_with(key_with(place, cell->process), cell->file), cell->culprit);
}

static void merge_cell(struct heat_cell *sum, const struct heat_cell *part)
{
	sum->calls += part->calls;
	sum->ns += part->ns;
	for (int reason = 0; reason < REASONS; reason++)
		sum->reason_ns[reason] += part->reason_ns[reason];
	if (part->slowest.latency_ns > sum->slowest.latency_ns)
		sum->slowest = part->slowest;
}

/* Merges the cells that have come to have one key. */
static int regroup(struct heat *heat)
{
	size_t count = heat->count;
	int error = 0;

	map_free(&heat->by_key, NULL);
	heat->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct heat_cell *cell = heat->cells[i],
				 *same = map_get(&heat->by_key, key_of(cell));

		if (same) {
			merge_cell(same, cell);
			free(cell);
			continue;
		}
		heat->cells[heat->count++] = cell;
		error = error ?: map_put(&heat->by_key, key_of(cell), cell);
	}
	return error;
}

static int longest_first(const void *left, const void *right)
{
	const struct heat_cell *a = *(struct heat_cell *const *)left,
			       *b = *(struct heat_cell *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(key_of(a), key_of(b));
}

static void sort_cells(struct heat *heat)
{
	if (heat->count)
		qsort(heat->cells, heat->count, sizeof(struct heat_cell *), longest_first);
}

static int fold_lighter_cells(struct heat *heat)
{
	sort_cells(heat);
	for (size_t i = heat->count / 4; i < heat->count; i++) {
		struct heat_cell *cell = heat->cells[i];

		cell->process = HEAT_OTHERS;
		cell->file = HEAT_OTHERS;
		cell->culprit = cell->culprit ? HEAT_OTHERS : 0;
	}
	return regroup(heat);
}

/* Doubles the bins' width until they reach @time_ns. */
static int cover(struct heat *heat, uint64_t time_ns)
{
	uint64_t bin = time_ns / heat->bin_ns;
	unsigned int shift = 0;

	heat->first_bin = heat->count ? MIN(heat->first_bin, bin) : bin;
	heat->last_bin = heat->count ? MAX(heat->last_bin, bin) : bin;
	while ((heat->last_bin >> shift) - (heat->first_bin >> shift) >= HEAT_BINS)
		shift++;
	if (!shift)
		return 0;
	heat->bin_ns <<= shift;
	heat->first_bin >>= shift;
	heat->last_bin >>= shift;
	for (size_t i = 0; i < heat->count; i++)
		heat->cells[i]->bin >>= shift;
	return regroup(heat);
}

static int add_cell(struct heat *heat, const struct heat_cell *part)
{
	struct heat_cell *cell = map_get(&heat->by_key, key_of(part));

	if (cell) {
		merge_cell(cell, part);
		return 0;
	}
	if (ARRAY_RESERVE(heat->cells, heat->capacity, heat->count + 1))
		return -ENOMEM;
	cell = malloc(sizeof(*cell));
	if (!cell)
		return out_of_memory();
	*cell = *part;
	heat->cells[heat->count++] = cell;
	if (heat->count == HEAT_CELLS_MAX)
		return fold_lighter_cells(heat);
	return map_put(&heat->by_key, key_of(cell), cell);
}

static int add_blames(struct heat *heat, const struct heat_cell *place,
		      const struct running *running)
{
	int error = 0;

	for (unsigned int i = 0; !error && i < running->blame_count; i++) {
		const struct blame *blame = &running->blames[i];
		struct heat_cell cell = { place->bin, place->bucket, place->process,
					  .culprit = blame->culprit, .ns = blame->ns };

		cell.reason_ns[blame->reason] = blame->ns;
		error = add_cell(heat, &cell);
	}
	return error;
}

/* The one who caused most of the call's time, if that is a third of it or more; else 0. */
static uint64_t main_culprit(const struct running *running, uint64_t latency_ns)
{
	const struct blame *end = running->blames + running->blame_count;
	uint64_t culprit = 0, most_ns = latency_ns / 3;

	for (const struct blame *each = running->blames; each < end; each++) {
		uint64_t ns = 0;

		for (const struct blame *same = each; same < end; same++)
			ns += same->culprit == each->culprit ? same->ns : 0;
		if (ns > most_ns) {
			most_ns = ns;
			culprit = each->culprit;
		}
	}
	return culprit;
}

static int add_call(struct heat *heat, const struct operation *call, const struct running *running)
{
	const struct subject subject = { call->task, call->file };
	uint64_t start_ns = call->start_ns - MIN(call->start_ns, heat->start_ns);
	uint64_t scaled = call->latency_ns >> HEAT_FIRST_BITS;
	struct heat_cell cell = {
		.bucket = MIN(scaled ? 64 - __builtin_clzll(scaled) : 0, HEAT_BUCKETS - 1),
		.process = groupings[GROUP_PROCESS].identify(&subject).key,
		.file = groupings[GROUP_FILE].identify(&subject).key,
		.calls = 1,
		.ns = call->latency_ns,
		.slowest = running->call,
	};

	if (cover(heat, start_ns))
		return -ENOMEM;
	cell.bin = start_ns / heat->bin_ns;
	memcpy(cell.reason_ns, call->reason_ns, sizeof(cell.reason_ns));
	cell.slowest.start_ns = start_ns;
	cell.slowest.latency_ns = call->latency_ns;
	cell.slowest.process = cell.process;
	cell.slowest.file = cell.file;
	cell.slowest.culprit = main_culprit(running, call->latency_ns);
	cell.slowest.type = call->type;
	cell.slowest.unfinished = call->unfinished;
	return add_cell(heat, &cell) ?: add_blames(heat, &cell, running);
}

static int on_operation_end(void *context, const struct operation *call)
{
	static const struct running never_waited;
	struct heat *heat = context;
	struct running *running = map_remove(&heat->running, call->id);
	int error = call->has_latency ? add_call(heat, call, running ?: &never_waited) : 0;

	free(running);
	return error;
}

/* A culprit may have made no call that the filters keep, so no other table need have its name. */
static int name_culprit(struct heat *heat, const struct task *task, uint64_t *key)
{
	size_t length = strlen(task->cgroup);
	struct heat_culprit *culprit;

	*key = key_with_bytes(groupings[GROUP_PROCESS].identify(&(struct subject){ task }).key,
			      task->cgroup, length);
	if (map_get(&heat->culprits, *key))
		return 0;
	if (heat->culprits.count == CULPRITS_MAX) {
		*key = HEAT_OTHERS;
		return 0;
	}
	culprit = malloc(sizeof(*culprit) + length + 1);
	if (!culprit)
		return out_of_memory();
	culprit->pid = task->pid;
	memcpy(culprit->comm, task->process_comm, sizeof(culprit->comm));
	memcpy(culprit->cgroup, task->cgroup, length + 1);
	if (!map_put(&heat->culprits, *key, culprit))
		return 0;
	free(culprit);
	return -ENOMEM;
}

/* With no room left, a longer one takes the place of the shortest. */
static void note_blame(struct running *running, struct blame blame)
{
	struct blame *each = running->blames, *shortest = each;

	for (; each < running->blames + running->blame_count; each++) {
		if (each->culprit == blame.culprit && each->reason == blame.reason) {
			each->ns += blame.ns;
			return;
		}
		if (each->ns < shortest->ns)
			shortest = each;
	}
	if (running->blame_count < BLAMES)
		running->blames[running->blame_count++] = blame;
	else if (blame.ns > shortest->ns)
		*shortest = blame;
}

/* Waits of one reason make one span if the time between them is short beside the later one. */
static void note_span(struct heat_call *call, struct heat_span span)
{
	struct heat_span *shortest = call->spans;

	for (struct heat_span *each = call->spans; each < call->spans + call->span_count; each++) {
		uint64_t end_ns = each->offset_ns + each->duration_ns;

		if (each->reason == span.reason && end_ns <= span.offset_ns &&
		    span.offset_ns - end_ns <= span.duration_ns / 4) {
			each->duration_ns = span.offset_ns + span.duration_ns - each->offset_ns;
			return;
		}
		if (each->duration_ns < shortest->duration_ns)
			shortest = each;
	}
	if (call->span_count < HEAT_SPANS)
		call->spans[call->span_count++] = span;
	else if (span.duration_ns > shortest->duration_ns)
		*shortest = span;
}

static int on_stall(void *context, const struct stall *stall)
{
	const struct operation *call = stall->operation;
	struct heat *heat = context;
	struct running *running = call ? map_get(&heat->running, call->id) : NULL;
	uint64_t culprit;

	if (!call || (!running && heat->running.count == RUNNING_MAX))
		return 0;
	running = running ?: map_find_or_add(&heat->running, call->id, sizeof(*running));
	if (!running)
		return -ENOMEM;
	note_span(&running->call,
		  (struct heat_span){ stall->start_ns - MIN(stall->start_ns, call->start_ns),
				      stall->duration_ns, stall->reason });
	for (unsigned int i = 0; !stall->repeated && i < stall->by_count; i++) {
		if (name_culprit(heat, stall->by[i].task, &culprit))
			return -ENOMEM;
		note_blame(running, (struct blame){ culprit, stall->by[i].ns, stall->reason });
	}
	return 0;
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct heat *heat = context;

	heat->start_ns = info->start_ns;
	heat->bin_ns = NARROWEST_BIN_NS;
	heat->has_reasons = info->layers & IOTRACE_LAYER_WAIT;
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	sort_cells(context);
	return 0;
}

struct observer heat_observer(struct heat *heat)
{
	return (struct observer){
		.context = heat,
		.begin = on_begin,
		.operation_end = on_operation_end,
		.stall = on_stall,
		.end = on_end,
	};
}

void heat_free(struct heat *heat)
{
	for (size_t i = 0; i < heat->count; i++)
		free(heat->cells[i]);
	free(heat->cells);
	map_free(&heat->by_key, NULL);
	map_free(&heat->running, free);
	map_free(&heat->culprits, free);
}
