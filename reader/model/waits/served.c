// SPDX-License-Identifier: GPL-2.0
/* Entries are numbered from 1, and threads, operations and CPUs keep the numbers of their latest. */
#include "model/waits/served.h"

#include "model/waits/contention.h"

#define SERVED_MAX 16384
/* How many requests may end on a CPU between a wake-up and the woken thread's return. */
#define SEARCH_MAX 256

static void release(struct served *entry)
{
	task_put(task_known(entry->view.origin));
	task_put(task_known(entry->view.submitter));
}

const struct served *served_by_number(const struct waits *waits, uint64_t number)
{
	if (!number || waits->served_count - number >= SERVED_MAX)
		return NULL;
	return &waits->served[number % SERVED_MAX];
}

static void add(struct waits *waits, const struct cpu_state *cpu, const struct request *request,
		const struct piece *piece)
{
	uint64_t number = ++waits->served_count;
	struct served *entry = &waits->served[number % SERVED_MAX];
	struct thread *thread = thread_of_task(waits->calls, piece->submitter);
	struct open_operation *operation = NULL;

	release(entry);
	*entry = (struct served){
		.view = {
			.id = request->id,
			.disk = request->disk,
			.op = request->op,
			.class = piece->class,
			.bytes = request->bytes,
			.top_dev = piece->top_dev,
			.origin = task_view(task_get(piece->origin)),
			.submitter = task_view(task_get(piece->submitter)),
			.queued_ns = piece->queued_ns,
			.issued_ns = request->issued_ns ?: request->completed_ns,
			.completed_ns = request->completed_ns,
		},
		.held_until_ns = piece->held_until_ns,
		.earlier_on_cpu = cpu->last_served,
		.on_selected_device = piece->passes == PASSES_BOTH,
	};
	if (thread)
		thread->served[thread->served_count++ % ARRAY_SIZE(thread->served)] = number;
	if (piece->waiter_id && waits->calls->operations_by_token.count)
		operation = map_get(&waits->calls->operations_by_id, piece->waiter_id);
	if (!operation)
		return;
	operation->last_served = number;
	operation->first_queued_ns = MIN(operation->first_queued_ns ?: UINT64_MAX,
					 piece->queued_ns);
}

void served_note(struct waits *waits, struct cpu_state *cpu, const struct request *request,
		 const struct pieces *pieces)
{
	const struct piece *previous = NULL;

	if (!waits->served)
		waits->served = join_allocate(waits->join, SERVED_MAX * sizeof(*waits->served));
	if (!waits->served || !pieces->count)
		return;
	pieces_for_each(piece, pieces) {
		if (!previous || piece->submitter != previous->submitter ||
		    piece->waiter_id != previous->waiter_id)
			add(waits, cpu, request, piece);
		previous = piece;
	}
	cpu->last_served = waits->served_count;
	if (waits->blame)
		contention_note(waits, &served_by_number(waits, cpu->last_served)->view);
}

static const struct served *if_within(const struct served *entry, struct span times)
{
	return entry && entry->view.completed_ns >= times.first ? entry : NULL;
}

const struct served *served_for_thread(const struct waits *waits, const struct thread *thread,
				       struct span times)
{
	for (unsigned int age = 1; age <= ARRAY_SIZE(thread->served); age++) {
		unsigned int index = (thread->served_count - age) % ARRAY_SIZE(thread->served);
		const struct served *entry = served_by_number(waits, thread->served[index]);

		if (!entry || entry->view.completed_ns <= times.end)
			return if_within(entry, times);
	}
	return NULL;
}

const struct served *served_for_operation(const struct waits *waits,
					  const struct open_operation *operation, struct span times)
{
	return if_within(served_by_number(waits, operation->last_served), times);
}

const struct served *served_on_cpu(const struct waits *waits, uint32_t number, struct span times)
{
	const struct join *join = waits->join;
	const struct cpu_state *cpu = number < join->cpu_capacity ? join->cpus[number] : NULL;
	const struct served *entry = cpu ? served_by_number(waits, cpu->last_served) : NULL;

	for (int i = 0; entry && i < SEARCH_MAX; i++) {
		if (entry->view.completed_ns <= times.end)
			return if_within(entry, times);
		entry = served_by_number(waits, entry->earlier_on_cpu);
	}
	return NULL;
}

static uint64_t end_of(const void *served, uint64_t number)
{
	return ((const struct served *)served)[number % SERVED_MAX].view.completed_ns;
}

struct sample served_since(const struct waits *waits, uint64_t time_ns)
{
	return sample_since(waits->served, waits->served_count, SERVED_MAX, end_of, time_ns);
}

void served_free(struct waits *waits)
{
	for (size_t i = 0; waits->served && i <= MIN(waits->served_count, SERVED_MAX - 1); i++)
		release(&waits->served[i]);
	free(waits->served);
}
