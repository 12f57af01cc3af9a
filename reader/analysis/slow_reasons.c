// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow_reasons.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"

/* NULL means no memory, and is reported. */
static struct slow_reason *entry_for(struct slow_reasons *reasons, enum wait_reason reason)
{
	for (size_t i = 0; i < reasons->count; i++)
		if (reasons->list[i].reason == reason)
			return &reasons->list[i];
	if (ARRAY_RESERVE(reasons->list, reasons->capacity, reasons->count + 1))
		return NULL;
	reasons->list[reasons->count].reason = reason;
	return &reasons->list[reasons->count++];
}

static int add_culprit(struct slow_reason *entry, const struct culprit *by)
{
	struct slow_culprit *slot = entry->by;

	for (size_t i = 0; i < entry->by_count; i++) {
		if (entry->by[i].pid == by->task->pid) {
			entry->by[i].ns += by->ns;
			return 0;
		}
		if (entry->by[i].ns < slot->ns)
			slot = &entry->by[i];
	}
	if (entry->by_count < SLOW_CULPRITS_MAX) {
		if (ARRAY_RESERVE(entry->by, entry->by_capacity, entry->by_count + 1))
			return -ENOMEM;
		slot = &entry->by[entry->by_count++];
	} else if (slot->ns >= by->ns) {
		return 0;
	}
	free(slot->cgroup);
	*slot = (struct slow_culprit){ by->task->pid, "", strdup(by->task->cgroup), by->ns };
	memcpy(slot->comm, by->task->process_comm, sizeof(slot->comm));
	return slot->cgroup ? 0 : out_of_memory();
}

int slow_reasons_add(struct slow_reasons *reasons, const struct stall *stall)
{
	struct slow_reason *entry = entry_for(reasons, stall->reason);
	int error = entry ? 0 : -ENOMEM;

	if (!error && stall->duration_ns > entry->longest_ns && *stall->detail) {
		entry->longest_ns = stall->duration_ns;
		error = copy_text(&entry->detail, stall->detail);
	}
	for (unsigned int i = 0; !error && i < stall->by_count; i++)
		error = add_culprit(entry, &stall->by[i]);
	return error;
}

static int compare_culprits(const void *left, const void *right)
{
	const struct slow_culprit *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->pid, b->pid);
}

static int compare_reasons(const void *left, const void *right)
{
	const struct slow_reason *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->reason, b->reason);
}

static void free_entry(struct slow_reason *entry)
{
	for (size_t i = 0; i < entry->by_count; i++)
		free(entry->by[i].cgroup);
	free(entry->by);
	free(entry->detail);
}

int slow_reasons_finish(struct slow_reasons *reasons, const struct operation *call)
{
	for (int reason = 0; reason < REASONS; reason++) {
		struct slow_reason *entry;

		if (!call->reason_ns[reason])
			continue;
		entry = entry_for(reasons, reason);
		if (!entry)
			return -ENOMEM;
		entry->ns = call->reason_ns[reason];
		if (entry->by_count)
			qsort(entry->by, entry->by_count, sizeof(*entry->by), compare_culprits);
	}
	if (reasons->count)
		qsort(reasons->list, reasons->count, sizeof(*reasons->list), compare_reasons);
	/* The join withdraws a call's stalls if they do not fit into it. */
	while (reasons->count && !reasons->list[reasons->count - 1].ns)
		free_entry(&reasons->list[--reasons->count]);
	return 0;
}

void slow_reasons_free(struct slow_reasons *reasons)
{
	for (size_t i = 0; i < reasons->count; i++)
		free_entry(&reasons->list[i]);
	free(reasons->list);
}
