// SPDX-License-Identifier: GPL-2.0
/* The hot path: entries, exits and messages become records, in any context. */

#include <linux/hardirq.h>
#include <linux/module.h>
#include <linux/ktime.h>

#include "buffer.h"
#include "call.h"
#include "depth.h"
#include "function.h"
#include "level.h"
#include "log.h"

/*
 * A token is the time of entry, or this if the entry has no depth: its exit
 * then has none to give back.
 */
#define TOKEN_LOST U64_MAX

static bool messages_enabled;

static __always_inline enum cps_context current_context(void)
{
	if (likely(in_task()))
		return CPS_CONTEXT_TASK;
	if (in_nmi())
		return CPS_CONTEXT_NMI;
	return hardirq_count() ? CPS_CONTEXT_IRQ : CPS_CONTEXT_SOFTIRQ;
}

static noinline void count_loss(enum cps_counter cause)
{
	cps_count(cause);
	cps_count(CPS_COUNT_LOST);
}

/* With interrupts off. NULL if the event is lost, and has been counted. */
static __always_inline struct cps_slot *begin_event(struct cps_cpu *cpu)
{
	struct cps_slot *slot;
	u64 now;

	/* An NMI, or a traced function that the runtime itself called. */
	if (unlikely(READ_ONCE(cpu->recording))) {
		count_loss(CPS_COUNT_LOST_NESTED);
		return NULL;
	}
	WRITE_ONCE(cpu->recording, true);
	barrier();

	now = ktime_get_mono_fast_ns();
	slot = cps_slot_get(current_context());
	if (unlikely(!slot)) {
		count_loss(CPS_COUNT_LOST_NO_SLOT);
		WRITE_ONCE(cpu->recording, false);
		return NULL;
	}
	/*
	 * The reader orders by time, and the clock may stand still, or step
	 * back between CPUs. Within a call tree it must not.
	 */
	slot->time = max(now, slot->time + 1);
	return slot;
}

/*
 * The buffer is full, or was. The losses are marked before the next record if
 * there is room for both. Else that is built aside, for the kernel log's sake.
 */
static noinline struct cps_record *reserve_after_loss(struct cps_cpu *cpu, u64 time, size_t size)
{
	const size_t mark_size = CPS_RECORD_SIZE(1);
	struct cps_record *mark = cps_ring_head(&cpu->trace);

	if (!cps_ring_has_room(&cpu->trace, mark_size + size)) {
		count_loss(CPS_COUNT_LOST_BUFFER_FULL);
		return (void *)cpu->aside;
	}
	cpu->losses_marked = READ_ONCE(cpu->counters[CPS_COUNT_LOST]);
	mark->time = time;
	mark->size = mark_size;
	mark->type = CPS_RECORD_LOSS;
	mark->values[0] = cpu->losses_marked;
	cps_ring_commit(&cpu->trace, mark_size);
	return cps_ring_head(&cpu->trace);
}

static __always_inline struct cps_record *open_record(struct cps_cpu *cpu,
						      const struct cps_slot *slot,
						      enum cps_record_type type, size_t size)
{
	struct task_struct *task = current;
	struct cps_record *record;

	if (likely(cpu->losses_marked == cpu->counters[CPS_COUNT_LOST] &&
		   cps_ring_has_room(&cpu->trace, size)))
		record = cps_ring_head(&cpu->trace);
	else
		record = reserve_after_loss(cpu, slot->time, size);

	record->time = slot->time;
	record->pid = task->pid;
	record->depth = slot->depth;
	record->size = size;
	record->type = type;
	record->context = cps_slot_context(slot);
	memcpy(record->comm, task->comm, sizeof(record->comm));
	return record;
}

static __always_inline void end_event(struct cps_cpu *cpu, struct cps_slot *slot,
				      struct cps_record *record, enum cps_level level)
{
	cps_slot_put(slot);
	if (likely(record != (void *)cpu->aside)) {
		cps_ring_commit(&cpu->trace, record->size);
		cps_count(CPS_COUNT_WRITTEN);
	}
	if (unlikely(level == CPS_LEVEL_LOG || level == CPS_LEVEL_CONSOLE))
		cps_log_submit(record, level);
	barrier();
	WRITE_ONCE(cpu->recording, false);
}

u64 cps_enter(struct cps_site *site, ...)
{
	const struct cps_function *function = site->cps_function;
	struct cps_record *record;
	u64 token = TOKEN_LOST;
	struct cps_slot *slot;
	struct cps_cpu *cpu;
	unsigned long flags;
	va_list arguments;

	this_cpu_inc(*function->calls);
	cps_count(CPS_COUNT_ENTRIES);
	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	slot = begin_event(cpu);
	if (likely(slot)) {
		unsigned int count = function->argument_count;

		record = open_record(cpu, slot, CPS_RECORD_ENTRY, CPS_RECORD_SIZE(count));
		record->function = function;
		va_start(arguments, site);
		/* Unrolled, the compiler knows where each argument is. */
#pragma GCC unroll 24
		for (unsigned int i = 0; i < CPS_MAX_ARGUMENTS; i++) {
			if (i == count)
				break;
			record->values[i] = va_arg(arguments, u64);
		}
		va_end(arguments);
		token = slot->time;
		slot->depth++;
		end_event(cpu, slot, record, READ_ONCE(function->level));
	}
	local_irq_restore(flags);
	return token;
}
EXPORT_SYMBOL_GPL(cps_enter);

/*
 * The buffer gets the exit of every call whose entry it was offered, whatever
 * the level has become. The kernel log follows the level of the moment.
 */
void cps_exit(struct cps_site *site, u64 token)
{
	const struct cps_function *function = site->cps_function;
	struct cps_record *record;
	struct cps_slot *slot;
	struct cps_cpu *cpu;
	unsigned long flags;

	cps_count(CPS_COUNT_EXITS);
	if (unlikely(token == TOKEN_LOST)) {
		count_loss(this_cpu_read(cps_cpu.recording) ? CPS_COUNT_LOST_NESTED :
							      CPS_COUNT_LOST_NO_SLOT);
		return;
	}
	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	slot = begin_event(cpu);
	if (likely(slot)) {
		/* It is 0 if the call changed context, as irq_enter() does. */
		if (likely(slot->depth))
			slot->depth--;
		record = open_record(cpu, slot, CPS_RECORD_EXIT, CPS_RECORD_SIZE(1));
		record->function = function;
		record->values[0] = slot->time - token;
		end_event(cpu, slot, record, READ_ONCE(function->level));
	}
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(cps_exit);

static void record_message(const char *text, size_t length)
{
	bool to_console = cps_level_get() == CPS_LEVEL_CONSOLE;
	struct cps_record *record;
	struct cps_slot *slot;
	struct cps_cpu *cpu;
	unsigned long flags;

	cps_count(CPS_COUNT_MESSAGES);
	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	slot = begin_event(cpu);
	if (slot) {
		record = open_record(cpu, slot, CPS_RECORD_MESSAGE,
				     CPS_RECORD_SIZE(length / sizeof(u64) + 1));
		memcpy(record->values, text, length + 1);
		end_event(cpu, slot, record, to_console ? CPS_LEVEL_CONSOLE : CPS_LEVEL_LOG);
	}
	local_irq_restore(flags);
}

void cps_message(const char *format, ...)
{
	char text[CPS_MAX_MESSAGE];
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	length = vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (length >= sizeof(text)) {
		length = sizeof(text) - 1;
		memset(text + length - 3, '.', 3);
	}
	if (length && text[length - 1] == '\n')
		text[--length] = '\0';

	/* Pairs with cps_messages_enable(). */
	if (smp_load_acquire(&messages_enabled))
		record_message(text, length);
	else
		pr_info_ratelimited("%s\n", text);
}
EXPORT_SYMBOL_GPL(cps_message);

void cps_messages_enable(void)
{
	BUILD_BUG_ON(CPS_RECORD_SIZE(CPS_MAX_ARGUMENTS) > CPS_MAX_RECORD);
	/* Whoever sees this sees the buffers. */
	smp_store_release(&messages_enabled, true);
}
