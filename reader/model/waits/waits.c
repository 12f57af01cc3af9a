// SPDX-License-Identifier: GPL-2.0
/* The names that sleeps refer to, and the other facts that the wait layer records. */
#include <stdio.h>
#include <string.h>

#include "model/waits/blame.h"
#include "model/waits/stacks.h"
#include "model/waits/stalls.h"

/* The module has fewer stacks than this, and a kernel fewer system calls. */
#define NUMBER_MAX 65536

static void store(struct waits *waits, struct map *map, uint32_t number, void *value)
{
	if (!join_check(waits->join, value) || number >= NUMBER_MAX || map_get(map, number) ||
	    !join_put(waits->join, map, number, value))
		free(value);
}

void waits_on_stack(struct waits *waits, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const char *functions = names_take_text(waits->calls->names, cpu);
	uint32_t number = record->symbol.number;

	if (!map_get(&waits->stacks, number))
		store(waits, &waits->stacks, number, stack_classify(functions));
}

void waits_on_syscall(struct waits *waits, struct cpu_state *cpu,
		      const struct iotrace_record *record)
{
	store(waits, &waits->syscalls, record->symbol.number,
	      strndup(record->symbol.name, sizeof(record->symbol.name)));
}

static void free_freezer(void *pointer)
{
	struct freezer *freezer = pointer;

	if (freezer)
		task_put(freezer->task);
	free(freezer);
}

void waits_note_freezer(struct waits *waits, uint32_t dev, struct known_task *task)
{
	struct freezer *freezer = task ? join_allocate(waits->join, sizeof(*freezer)) : NULL;

	if (!freezer)
		return;
	*freezer = (struct freezer){ dev, task_get(task) };
	free_freezer(map_remove(&waits->freezers, dev));
	if (!join_put(waits->join, &waits->freezers, dev, freezer))
		free_freezer(freezer);
}

void waits_on_freeze(struct waits *waits, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(waits->calls, record);

	if (thread)
		waits_note_freezer(waits, record->extent.dev, thread->task);
}

/* Cuts the last @levels names off a cgroup's @path. */
static void climb(char *path, uint32_t levels)
{
	char *slash;

	for (; levels && (slash = strrchr(path, '/')) && slash[1]; levels--)
		slash[slash == path] = '\0';
}

void waits_on_refault(struct waits *waits, struct cpu_state *cpu,
		      const struct iotrace_record *record)
{
	const struct thread *thread = thread_of(waits->calls, record);
	struct open_operation *operation = thread ? thread_activity(thread, false) : NULL;
	char cgroup[IOTRACE_TEXT_MAX];
	struct refault refault = {
		.time_ns = waits->join->now,
		.operation = operation ? &operation->view : NULL,
		.pages = MIN(record->refault.pages, UINT32_MAX),
		.limit_bytes = record->refault.limit,
		.cgroup = cgroup,
	};

	if (!thread || !in_time_range(waits->join, waits->join->now))
		return;
	refault.task = &thread->task->task;
	snprintf(cgroup, sizeof(cgroup), "%s", refault.limit_bytes ? refault.task->cgroup : "");
	climb(cgroup, record->refault.levels_up);
	if (operation)
		operation->view.refault_pages += refault.pages;
	if (operation ? operation->selected :
			thread->task->selected && !selection_names_files(waits->join->selection))
		NOTIFY(waits->join, refault, &refault);
}

void waits_init(struct waits *waits, struct blocks *blocks)
{
	waits->join = blocks->join;
	waits->calls = blocks->calls;
	if (!waits->join->has_waits)
		return;
	/* A sleep also shows when a thread left its call, which matters to any observer. */
	waits->explains = blocks->shows_ends;
	for (const struct observer *each = waits->join->observers;
	     each != waits->join->observers_end; each++)
		waits->explains |= each->operation_end || each->stall;
	if (!waits->explains)
		return;
	blame_init(waits);
	waits->calls->waits = waits;
	waits->calls->on_retry = stalls_on_retry;
	waits->calls->on_operation_end = stalls_settle;
	waits->calls->on_request_end = served_note;
}

void waits_free(struct waits *waits)
{
	blame_free(waits);
	served_free(waits);
	map_free(&waits->stacks, free);
	map_free(&waits->syscalls, free);
	map_free(&waits->freezers, free_freezer);
}
