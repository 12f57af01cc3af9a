// SPDX-License-Identifier: GPL-2.0

#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "held.h"

#define STACK_BITS 10
#define STACKS BIT(STACK_BITS)
/* How many stacks a task tries, so that the search is short when all are taken. */
#define MAX_TRIES 64

/* Each record is followed by its size, so that the last one can be found. */
struct held_stack {
	u32 is_taken, size;
	u8 data[SZ_8K - 2 * sizeof(u32)];
};

static struct held_stack *stacks;

static struct held_stack *stack_of(const struct cps_slot *slot)
{
	return &stacks[slot->held - 1];
}

static bool claim_stack(struct cps_slot *slot)
{
	/* Pairs with cps_held_init(). */
	struct held_stack *all = smp_load_acquire(&stacks);
	unsigned int first = hash_long(slot->holder, STACK_BITS);

	for (unsigned int i = 0; all && i < MAX_TRIES; i++) {
		unsigned int index = (first + i) % STACKS;

		if (READ_ONCE(all[index].is_taken) || cmpxchg(&all[index].is_taken, 0, 1))
			continue;
		all[index].size = 0;
		slot->held = index + 1;
		return true;
	}
	return false;
}

bool cps_held_push(struct cps_slot *slot, const struct cps_record *record)
{
	u64 size = record->size;
	struct held_stack *stack;

	if (!slot->held && !claim_stack(slot))
		return false;
	stack = stack_of(slot);
	if (stack->size + size + sizeof(size) > sizeof(stack->data))
		return false;
	memcpy(stack->data + stack->size, record, size);
	memcpy(stack->data + stack->size + size, &size, sizeof(size));
	stack->size += size + sizeof(size);
	return true;
}

void cps_held_pop(struct cps_slot *slot)
{
	struct held_stack *stack = stack_of(slot);
	u64 size;

	memcpy(&size, stack->data + stack->size - sizeof(size), sizeof(size));
	stack->size -= size + sizeof(size);
	if (!stack->size)
		cps_held_clear(slot);
}

const struct cps_record *cps_held_next(const struct cps_slot *slot,
				       const struct cps_record *previous)
{
	const struct held_stack *stack = stack_of(slot);
	const u8 *next = previous ? (u8 *)previous + previous->size + sizeof(u64) : stack->data;

	return next < stack->data + stack->size ? (const void *)next : NULL;
}

void cps_held_clear(struct cps_slot *slot)
{
	/* Pairs with the cmpxchg() of the next task to take it. */
	smp_store_release(&stack_of(slot)->is_taken, 0);
	slot->held = 0;
}

int cps_held_init(void)
{
	struct held_stack *all = stacks ?: vzalloc(STACKS * sizeof(*stacks));

	/* Whoever sees the stacks sees that they are free. */
	smp_store_release(&stacks, all);
	return all ? 0 : -ENOMEM;
}

void cps_held_exit(void)
{
	vfree(stacks);
}
