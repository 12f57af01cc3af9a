// SPDX-License-Identifier: GPL-2.0
/* Gives calls their user stacks. */
#include "model/calls/state.h"

void calls_on_user_stack(struct calls *calls, struct cpu_state *cpu,
			 const struct iotrace_record *record)
{
	const char *text = names_take_text(calls->names, cpu);
	struct user_stack **slot;

	if (!calls->user_stacks)
		calls->user_stacks = join_allocate(calls->join, USER_STACK_SLOTS * sizeof(void *));
	if (!calls->user_stacks || record->symbol.number >= USER_STACK_SLOTS)
		return;
	slot = &calls->user_stacks[record->symbol.number];
	user_stack_put(*slot);
	*slot = user_stack_parse(text, record->flags & IOTRACE_USER_STACK_CUT);
	join_check(calls->join, *slot);
}

static void give(struct open_operation *call, const struct user_stack *stack, uint8_t skipped)
{
	for (; call; call = call->pair) {
		struct user_stack *earlier = call->stack;

		call->stack = user_stack_get(stack);
		call->has_extras = true;
		user_stack_put(earlier);
		call->view.stack = stack;
		call->view.stack_skipped = skipped;
	}
}

void calls_on_call_stack(struct calls *calls, struct cpu_state *cpu,
			 const struct iotrace_record *record)
{
	struct thread *thread = thread_of(calls, record);
	struct model_totals *totals = &calls->join->totals;
	const struct user_stack *stack = NULL;
	struct open_operation *call;

	if (record->kind >= IOTRACE_STACK_OUTCOMES)
		return;
	if (record->kind == IOTRACE_STACK_TAKEN && calls->user_stacks &&
	    record->symbol.number < USER_STACK_SLOTS)
		stack = calls->user_stacks[record->symbol.number];
	totals->stacks[record->kind]++;
	totals->cut_stacks += stack && stack->cut;
	if (!thread)
		return;
	/* This is the call that the thread's RESULT will end. */
	call = thread->operation;
	give(call && call->awaits && !call->token ? call : thread->meta, stack, record->kind);
}
