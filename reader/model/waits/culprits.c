// SPDX-License-Identifier: GPL-2.0
#include "model/waits/culprits.h"

#include <stdlib.h>

void culprits_add(struct culprits *culprits, const struct task *task, const struct device *disk,
		  uint64_t ns)
{
	struct culprit *culprit = culprits->list, *end = culprit + culprits->count;

	if (!task || !ns)
		return;
	while (culprit < end && culprit->task->pid != task->pid)
		culprit++;
	if (culprit < end)
		culprit->ns += ns;
	else if (culprits->count < CULPRITS_MAX)
		culprits->list[culprits->count++] = (struct culprit){ task, ns, disk };
}

void culprits_share(struct culprits *culprits, const struct culprits *weights, uint64_t total,
		    uint64_t ns)
{
	for (unsigned int i = 0; i < weights->count; i++)
		culprits_add(culprits, weights->list[i].task, weights->list[i].disk,
			     scaled(ns, weights->list[i].ns, total));
}

uint64_t culprits_total(const struct culprits *culprits)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < culprits->count; i++)
		total += culprits->list[i].ns;
	return total;
}

void culprits_remove(struct culprits *culprits, uint32_t pid)
{
	for (unsigned int i = 0; i < culprits->count; i++)
		if (culprits->list[i].task->pid == pid)
			culprits->list[i] = culprits->list[--culprits->count];
}

static int largest_first(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->task->pid, b->task->pid);
}

void culprits_rank(struct culprits *culprits, uint64_t limit_ns)
{
	uint64_t total = culprits_total(culprits);

	for (unsigned int i = 0; total > limit_ns && i < culprits->count; i++)
		culprits->list[i].ns = scaled(culprits->list[i].ns, limit_ns, total);
	if (culprits->count > 1)
		qsort(culprits->list, culprits->count, sizeof(*culprits->list), largest_first);
}
