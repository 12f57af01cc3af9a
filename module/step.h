/* SPDX-License-Identifier: GPL-2.0 */
/* Writing down one step of a bio or request: in a record of its own, or in its bio's held STEPS. */
#ifndef _IOTRACE_STEP_H
#define _IOTRACE_STEP_H

#include <linux/blk_types.h>

#include "filter.h"
#include "tasks.h"

/* The record's flags are the kernel's, shifted. */
#define FLAG_SHIFT __REQ_SYNC
#define FLAG_IS(ours, kernels) ((ours) << FLAG_SHIFT == (__force u32)(kernels))

static_assert(FLAG_IS(IOTRACE_BLOCK_META, REQ_META) && FLAG_IS(IOTRACE_BLOCK_PRIO, REQ_PRIO) &&
	      FLAG_IS(IOTRACE_BLOCK_IDLE, REQ_IDLE) && FLAG_IS(IOTRACE_BLOCK_FUA, REQ_FUA) &&
	      FLAG_IS(IOTRACE_BLOCK_PREFLUSH, REQ_PREFLUSH) &&
	      FLAG_IS(IOTRACE_BLOCK_READAHEAD, REQ_RAHEAD) &&
	      FLAG_IS(IOTRACE_BLOCK_KERNEL_FLAGS, REQ_SYNC | REQ_META | REQ_PRIO | REQ_IDLE |
							  REQ_FUA | REQ_PREFLUSH | REQ_RAHEAD));

static const u8 operations[1 << REQ_OP_BITS] = {
	[(__force u32)REQ_OP_READ] = IOTRACE_OP_READ,
	[(__force u32) REQ_OP_WRITE] = IOTRACE_OP_WRITE,
	[(__force u32) REQ_OP_FLUSH] = IOTRACE_OP_FLUSH,
	[(__force u32) REQ_OP_DISCARD] = IOTRACE_OP_DISCARD,
	[(__force u32) REQ_OP_SECURE_ERASE] = IOTRACE_OP_SECURE_ERASE,
	[(__force u32) REQ_OP_WRITE_ZEROES] = IOTRACE_OP_WRITE_ZEROES,
	[(__force u32) REQ_OP_ZONE_OPEN] = IOTRACE_OP_ZONE_OPEN,
	[(__force u32) REQ_OP_ZONE_CLOSE] = IOTRACE_OP_ZONE_CLOSE,
	[(__force u32) REQ_OP_ZONE_FINISH] = IOTRACE_OP_ZONE_FINISH,
	[(__force u32) REQ_OP_ZONE_APPEND] = IOTRACE_OP_ZONE_APPEND,
	[(__force u32) REQ_OP_ZONE_RESET] = IOTRACE_OP_ZONE_RESET,
	[(__force u32) REQ_OP_ZONE_RESET_ALL] = IOTRACE_OP_ZONE_RESET_ALL,
	[(__force u32) REQ_OP_DRV_IN] = IOTRACE_OP_DRV_IN,
	[(__force u32) REQ_OP_DRV_OUT] = IOTRACE_OP_DRV_OUT,
};

/* Passed by value, so that it lives in registers: one in memory is zeroed first. */
struct step {
	u8 type;
	u16 flags;
	blk_opf_t operation;
	dev_t disk, dev, from_dev;
	u32 bytes, queue;
	int error;
	u64 id, sector, link;
};

static __always_inline enum iotrace_counter counter_of(u8 type)
{
	if (type == IOTRACE_HOLD || type == IOTRACE_PREPARE || type == IOTRACE_EXECUTE ||
	    (type != IOTRACE_ISSUE && unlikely(iotrace_is_classic())))
		return IOTRACE_COUNT_LINKS;
	return IOTRACE_COUNT_BLOCK;
}

static __always_inline u8 kind_of(const struct step step)
{
	return operations[(__force u32)(step.operation & REQ_OP_MASK)];
}

static __always_inline u16 flags_of(const struct step step)
{
	return step.flags |
	       ((__force u32)step.operation >> FLAG_SHIFT & IOTRACE_BLOCK_KERNEL_FLAGS);
}

/* The others need fields that a STEPS has no room for, or are never followed by a request. */
static __always_inline bool begins_steps(const struct step step)
{
	return step.type == IOTRACE_QUEUE && step.bytes && !(step.operation & REQ_PREFLUSH) &&
	       !(step.flags & (IOTRACE_BLOCK_NO_QUEUE | IOTRACE_BLOCK_CLONE)) &&
	       !iotrace_is_classic();
}

/* @task is NULL for a completion, which has nothing to do with the task that it interrupts. */
static __always_inline void record_step(struct iotrace_cpu *cpu, struct iotrace_task *task,
					const struct step step)
{
	struct iotrace_record *record;

	record = iotrace_reserve(cpu, counter_of(step.type), step.type, kind_of(step),
				 flags_of(step), task ? task->slot : 0);
	if (unlikely(!record))
		return;
	iotrace_clear_payload(record);
	record->block.id = step.id;
	record->block.sector = step.sector;
	record->block.link = step.link;
	record->block.disk = step.disk;
	record->block.bytes = step.bytes;
	record->block.dev = step.dev;
	record->block.from_dev = step.from_dev;
	record->block.error = step.error;
	record->block.queue = step.queue;
	if (!begins_steps(step)) {
		iotrace_commit(cpu, record);
		return;
	}
	record->type = IOTRACE_STEPS;
	cpu->last_step_ns = record->time;
	cpu->next_folded = 0;
	iotrace_hold(cpu, record);
}

static __always_inline enum iotrace_folded folded_as(u8 type)
{
	switch (type) {
	case IOTRACE_GET_REQUEST:
		return IOTRACE_FOLDED_GET_REQUEST;
	case IOTRACE_PLUG:
		return IOTRACE_FOLDED_PLUG;
	case IOTRACE_UNPLUG:
		return IOTRACE_FOLDED_UNPLUG;
	case IOTRACE_INSERT:
		return IOTRACE_FOLDED_INSERT;
	case IOTRACE_ISSUE:
		return IOTRACE_FOLDED_ISSUE;
	case IOTRACE_COMPLETE:
		return IOTRACE_FOLDED_COMPLETE;
	default:
		return IOTRACE_FOLDED_STEPS;
	}
}

/* Whether the reader would make exactly @step out of @held. See enum iotrace_folded. */
static __always_inline bool is_implied(const struct iotrace_cpu *cpu,
				       const struct iotrace_record *held, const struct step step)
{
	const struct iotrace_task *task = cpu->task;

	if (held->steps.disk != step.disk)
		return false;
	if (step.type != IOTRACE_COMPLETE &&
	    (READ_ONCE(task->owner) != current || held->task != task->slot))
		return false;
	if (step.type == IOTRACE_PLUG || step.type == IOTRACE_UNPLUG)
		return step.bytes == (step.type == IOTRACE_UNPLUG) && !step.flags;
	if (held->kind != kind_of(step) ||
	    (held->flags & IOTRACE_BLOCK_KERNEL_FLAGS) != flags_of(step) ||
	    held->steps.sector != step.sector || held->steps.bytes != step.bytes ||
	    held->steps.dev != step.dev || step.error || step.queue)
		return false;
	if (step.type == IOTRACE_GET_REQUEST)
		return held->steps.bio == step.id;
	return held->steps.bio == step.link && (held->steps.request ?: step.id) == step.id;
}

/* Returns true if @step needs no record, since the time was all that was new in it. */
static __always_inline bool fold_step(struct iotrace_cpu *cpu, const struct step step)
{
	enum iotrace_folded place = folded_as(step.type);
	struct iotrace_record *held = iotrace_held(cpu);
	u64 now;

	if (place == IOTRACE_FOLDED_STEPS || !held || held->type != IOTRACE_STEPS ||
	    cpu->next_folded > place || !is_implied(cpu, held, step))
		return false;
	now = iotrace_clock_now(&cpu->clock);
	if (unlikely(now - cpu->last_step_ns >= U16_MAX))
		return false;
	held->steps.after[place] = now - cpu->last_step_ns + 1;
	if (place >= IOTRACE_FOLDED_INSERT)
		held->steps.request = step.id;
	cpu->last_step_ns = now;
	cpu->next_folded = place + 1;
	return true;
}

#endif
