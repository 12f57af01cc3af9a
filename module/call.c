// SPDX-License-Identifier: GPL-2.0
#include "call.h"

#include <trace/events/syscalls.h>

#include "hook.h"
#include "meta.h"
#include "snapshots.h"

bool iotrace_record_rare_call(struct iotrace_cpu *cpu, struct iotrace_task *task,
			      const struct iotrace_call *call)
{
	return iotrace_record_call(cpu, task, call);
}

void iotrace_record_completion(struct iotrace_cpu *cpu, const void *request, long result, u16 flags)
{
	struct iotrace_record *record;

	if (!iotrace_filter.results)
		flags |= IOTRACE_CALL_NO_VALUE;
	record = iotrace_reserve(cpu, IOTRACE_COUNT_RESULTS, IOTRACE_RESULT, 0, flags, 0);
	if (!record)
		return;
	iotrace_clear_payload(record);
	record->call.token = iotrace_id(request);
	record->call.result = flags & IOTRACE_CALL_NO_VALUE ? 0 : result;
	iotrace_commit(cpu, record);
}

static noinline void record_return(struct iotrace_cpu *cpu, struct iotrace_task *task, long result)
{
	bool left = task->calling == CALLING_ASYNC;
	struct iotrace_record *record;

	record = iotrace_reserve(cpu,
				 task->calling == CALLING_SYNC ? IOTRACE_COUNT_RESULTS :
								 IOTRACE_COUNT_LINKS,
				 IOTRACE_RESULT, 0, left ? IOTRACE_CALL_LEFT : task->result_flags,
				 task->slot);
	if (record) {
		iotrace_clear_payload(record);
		record->call.result = left ? 0 : result;
		iotrace_commit(cpu, record);
	} else if (!left && (task->result_flags & IOTRACE_CALL_CACHED)) {
		iotrace_lose(cpu, IOTRACE_COUNT_CACHE);
	}
}

/*
 * Puts the result in the call's own record, if that is still held. A thread that was never switched
 * out has waited for nothing, so no other CPU's record belongs between the two; except for an
 * append, whose offset is in doubt if another overlaps it. @now is NULL unless the caller has read
 * the clock.
 */
static __always_inline bool fold_return(struct iotrace_cpu *cpu, struct iotrace_task *task,
					long result, const u64 *now)
{
	struct iotrace_record *record = iotrace_held(cpu);

	if (!record || unlikely(record->task != task->slot) ||
	    unlikely(record->type > IOTRACE_META) ||
	    unlikely(record->flags & IOTRACE_CALL_APPEND) ||
	    unlikely(task->switches != iotrace_context_switches()))
		return false;
	record->flags |= IOTRACE_CALL_ENDED | task->result_flags;
	record->call.result = result;
	record->call.latency =
		max_t(s64, (now ? *now : iotrace_clock_now(&cpu->clock)) - record->time, 0);
	iotrace_publish(cpu, record + 1);
	return true;
}

static __always_inline bool needs_result(struct iotrace_cpu *cpu, struct iotrace_task *task,
					 long result)
{
	return likely(task->calling != CALLING_META) || iotrace_meta_will_return(cpu, task, result);
}

static __always_inline void end_call(long result, bool with_stacks)
{
	struct iotrace_pending_snapshot *snapshot = NULL;
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_slot(cpu);

	if (likely(task && task->calling)) {
		if (likely(needs_result(cpu, task, result))) {
			u64 now = with_stacks ? iotrace_clock_now(&cpu->clock) : 0;

			if (with_stacks && iotrace_wants_stack(cpu, task, now))
				snapshot = iotrace_snapshot_reserve(cpu, task, now);
			if (unlikely(!fold_return(cpu, task, result, with_stacks ? &now : NULL)))
				record_return(cpu, task, result);
		}
		task->calling = CALLING_NONE;
		task->file = NULL;
	}
	if (unlikely(task && task->in_other))
		iotrace_record_return(cpu, task, result);
	iotrace_leave(interrupts);
	/* The copy comes after the result, so that it is no part of the call's latency. */
	if (unlikely(snapshot))
		iotrace_snapshot_fill(snapshot);
}

/* There are two of each, so that a run without user stacks pays nothing for them. */
static noinline void end_plain_call(long result)
{
	end_call(result, false);
}

static noinline void end_call_with_stacks(long result)
{
	end_call(result, true);
}

/* Every system call on the machine pays for this. */
static __always_inline bool may_be_in_call(void)
{
	const struct iotrace_task *task = this_cpu_read(iotrace_cpus.task);

	return READ_ONCE(task->owner) == current ? task->calling || task->in_other :
						   !iotrace_is_current_stranger(task);
}

static void on_syscall_exit(void *unused, struct pt_regs *regs, long result)
{
	if (may_be_in_call())
		end_plain_call(result);
}

static void on_syscall_exit_with_stacks(void *unused, struct pt_regs *regs, long result)
{
	if (may_be_in_call())
		end_call_with_stacks(result);
}

#define CALL_LAYERS (IOTRACE_LAYER_WAIT | IOTRACE_LAYER_VFS | IOTRACE_LAYER_META)
#define ENDS_CALLS (HOOK_FULL | HOOK_FOR_RESULTS | HOOK_BOOKS)

const struct iotrace_hook iotrace_call_hooks[] = {
	TRACEPOINT_HOOK(sys_exit, on_syscall_exit, CALL_LAYERS, ENDS_CALLS | HOOK_WITHOUT_STACKS),
	TRACEPOINT_HOOK(sys_exit, on_syscall_exit_with_stacks, CALL_LAYERS,
			ENDS_CALLS | HOOK_WITH_STACKS),
	{}
};
