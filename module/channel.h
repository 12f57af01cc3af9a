/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each CPU's ring of records. A hook owns its CPU's ring from iotrace_enter() to iotrace_leave():
 * interrupts are off, no hooked function is called from a hook or an NMI, and so nothing can come
 * between. That stretch is also an RCU read-side section.
 */
#ifndef _IOTRACE_CHANNEL_H
#define _IOTRACE_CHANNEL_H

#include <linux/irqflags.h>
#include <linux/percpu.h>

#include "clock.h"
#include "uapi/iotrace.h"

/* The kernel is built to keep every test for NULL, even of a pointer that has just been followed. */
#define known_not_null(pointer)                   \
	({                                        \
		typeof(pointer) known_ = pointer; \
		if (!known_)                      \
			__builtin_unreachable();  \
		known_;                           \
	})

struct dentry;
struct file;
struct iotrace_names;
struct iotrace_ring;
struct iotrace_task;

struct iotrace_cpu {
	struct iotrace_record *next; /* to be written */
	struct iotrace_record *limit; /* reaching it takes the slow path */
	struct iotrace_record *head; /* the reader may have all before it */
	struct iotrace_task *task; /* the last one seen here; never NULL in a run */
	struct iotrace_names *names;
	struct iotrace_clock clock;
	struct iotrace_ring *ring;
	u64 own_calls;
	const void *completed_aio;
	u64 named_cgroup; /* the id of that in this CPU's slot for cgroups */
	u64 calls_until_sample; /* of a user stack */
	const struct file *held_read; /* of a held READ that awaits no result; only compared */
	/* While a STEPS is held: the time of its last step, and the first that it can still take. */
	u64 last_step_ns;
	enum iotrace_folded next_folded;
};

DECLARE_PER_CPU_ALIGNED(struct iotrace_cpu, iotrace_cpus);

struct iotrace_progress {
	u64 time, lost, own_calls;
	u32 channels, loss_causes;
};

int iotrace_channel_create(struct dentry *directory, u32 size);
/* Until this, hooks run and record nothing. Returns the time. */
u64 iotrace_channel_start(void);
void iotrace_channel_sync(struct iotrace_progress *progress);
/* @missed are events that never reached a hook. */
void iotrace_channel_stop(const u64 missed[IOTRACE_COUNTERS], struct iotrace_progress *progress);
/* After the hooks are gone. */
void iotrace_channel_destroy(void);

struct iotrace_record *iotrace_make_room(struct iotrace_cpu *cpu, enum iotrace_counter counter);
/* @cause is an IOTRACE_LOST_*. */
void iotrace_lose_for(struct iotrace_cpu *cpu, enum iotrace_counter counter, u16 cause);

static inline void iotrace_lose(struct iotrace_cpu *cpu, enum iotrace_counter counter)
{
	iotrace_lose_for(cpu, counter, IOTRACE_LOST_RING_FULL);
}

static __always_inline struct iotrace_cpu *iotrace_enter(unsigned long *interrupts)
{
	local_irq_save(*interrupts);
	return this_cpu_ptr(&iotrace_cpus);
}

static __always_inline void iotrace_leave(unsigned long interrupts)
{
	local_irq_restore(interrupts);
}

/*
 * The next record, with its header filled and its payload still stale; or NULL, having added one to
 * @counter's losses.
 */
static __always_inline struct iotrace_record *iotrace_reserve(struct iotrace_cpu *cpu,
							      enum iotrace_counter counter, u8 type,
							      u8 kind, u16 flags, u32 task)
{
	struct iotrace_record *record = cpu->next;

	if (unlikely(record >= cpu->limit)) {
		record = iotrace_make_room(cpu, counter);
		if (!record)
			return NULL;
	}
	record = known_not_null(record);
	record->time = iotrace_clock_now(&cpu->clock);
	record->type = type;
	record->kind = kind;
	record->flags = flags;
	record->task = task;
	return record;
}

/* The compiler drops those of these stores that the caller goes on to overwrite. */
static __always_inline void iotrace_clear_payload(struct iotrace_record *record)
{
	record->bios[0] = 0;
	record->bios[1] = 0;
	record->bios[2] = 0;
	record->bios[3] = 0;
	record->bios[4] = 0;
	record->bios[5] = 0;
}

static __always_inline void iotrace_publish(struct iotrace_cpu *cpu, struct iotrace_record *head)
{
	/* Pairs with channel_read(), which must see the records filled. */
	smp_store_release(&cpu->head, head);
}

static __always_inline void iotrace_commit(struct iotrace_cpu *cpu, struct iotrace_record *record)
{
	WRITE_ONCE(cpu->next, record + 1);
	iotrace_publish(cpu, record + 1);
}

/*
 * Commits @record but keeps it from the reader, so that it can still be amended. The next record on
 * this CPU, or the next sync, lets it go.
 */
static __always_inline void iotrace_hold(struct iotrace_cpu *cpu, struct iotrace_record *record)
{
	iotrace_publish(cpu, record);
	WRITE_ONCE(cpu->next, record + 1);
}

static __always_inline struct iotrace_record *iotrace_held(struct iotrace_cpu *cpu)
{
	return likely(cpu->head != cpu->next) ? known_not_null(cpu->head) : NULL;
}

/* Sends the name for the TASK or FILE that follows. On failure, @counter has lost one. */
bool iotrace_send_flagged_text(struct iotrace_cpu *cpu, enum iotrace_counter counter,
			       const char *text, size_t length, u16 flags);

static inline bool iotrace_send_text(struct iotrace_cpu *cpu, enum iotrace_counter counter,
				     const char *text, size_t length)
{
	return iotrace_send_flagged_text(cpu, counter, text, length, 0);
}

#endif
