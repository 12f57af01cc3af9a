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

/* A record on its way, from begin_event() to end_event(). */
struct event {
	struct cps_cpu *cpu;
	struct cps_slot *slot;
	struct cps_record *record;
	unsigned long irq_flags;
	u64 time;
	enum cps_context context;
	bool buffered, logged;
};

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

/* False if the event is lost, and has been counted. */
static __always_inline bool begin_event(struct event *event)
{
	local_irq_save(event->irq_flags);
	event->cpu = this_cpu_ptr(&cps_cpu);
	/* An NMI, or a traced function that the runtime itself called. */
	if (unlikely(READ_ONCE(event->cpu->recording))) {
		count_loss(CPS_COUNT_LOST_NESTED);
		goto lost;
	}
	WRITE_ONCE(event->cpu->recording, true);
	barrier();

	event->context = current_context();
	event->slot = cps_slot_get(event->context);
	if (unlikely(!event->slot)) {
		count_loss(CPS_COUNT_LOST_NO_SLOT);
		WRITE_ONCE(event->cpu->recording, false);
		goto lost;
	}

	/*
	 * The reader orders by time, and the clock may stand still, or step
	 * back between CPUs. Within a call tree it must not.
	 */
	event->time = ktime_get_mono_fast_ns();
	if (unlikely(event->time <= event->slot->last_time))
		event->time = event->slot->last_time + 1;
	event->slot->last_time = event->time;
	return true;

lost:
	local_irq_restore(event->irq_flags);
	return false;
}

/* Puts a mark before the next record, if there is room for both. */
static noinline bool mark_losses(struct cps_cpu *cpu, u64 time, size_t next)
{
	const size_t size = CPS_RECORD_SIZE(1);
	struct cps_record *record = cps_ring_reserve(&cpu->trace, size + next);

	if (!record)
		return false;
	cpu->losses_marked = READ_ONCE(cpu->counters[CPS_COUNT_LOST]);
	record->time = time;
	record->size = size;
	record->type = CPS_RECORD_LOSS;
	record->values[0] = cpu->losses_marked;
	cps_ring_commit(&cpu->trace, size);
	return true;
}

static __always_inline struct cps_record *reserve_in_trace(struct event *event,
							   size_t size)
{
	struct cps_cpu *cpu = event->cpu;

	if (unlikely(cpu->losses_marked != cpu->counters[CPS_COUNT_LOST]) &&
	    !mark_losses(cpu, event->time, size))
		return NULL;
	return cps_ring_reserve(&cpu->trace, size);
}

/* Returns where the values go, or NULL if nothing will keep the record. */
static __always_inline u64 *open_record(struct event *event,
					enum cps_record_type type, size_t size,
					const struct cps_function *function,
					enum cps_level level)
{
	struct cps_record *record = reserve_in_trace(event, size);

	event->buffered = record;
	event->logged = level == CPS_LEVEL_LOG || level == CPS_LEVEL_CONSOLE;
	if (unlikely(!record)) {
		count_loss(CPS_COUNT_LOST_BUFFER_FULL);
		/* The log goes on though nobody drains the buffer. */
		if (event->logged)
			record = cps_log_reserve(size);
	}
	event->record = record;
	if (unlikely(!record))
		return NULL;

	record->time = event->time;
	record->function = function;
	record->pid = current->pid;
	record->depth = event->slot->depth;
	record->size = size;
	record->type = type;
	record->context = event->context;
	record->log_level = level;
	memcpy(record->comm, current->comm, sizeof(record->comm));
	return record->values;
}

static __always_inline void end_event(struct event *event)
{
	if (likely(event->record)) {
		if (unlikely(event->logged))
			cps_log_submit(event->record);
		if (likely(event->buffered)) {
			cps_ring_commit(&event->cpu->trace,
					event->record->size);
			cps_count(CPS_COUNT_WRITTEN);
		}
	}
	cps_slot_put(event->slot);
	barrier();
	WRITE_ONCE(event->cpu->recording, false);
	local_irq_restore(event->irq_flags);
}

u64 cps_enter(struct cps_site *site, ...)
{
	const struct cps_function *function = site->cps_function;
	enum cps_level level = READ_ONCE(function->level);
	unsigned int count = function->argument_count;
	struct event event;
	va_list arguments;
	u64 *values;

	/* The level changes just before the branch is patched. */
	if (unlikely(level == CPS_LEVEL_OFF))
		return 0;
	this_cpu_inc(*function->calls);
	cps_count(CPS_COUNT_ENTRIES);
	if (!begin_event(&event))
		return TOKEN_LOST;

	values = open_record(&event, CPS_RECORD_ENTRY, CPS_RECORD_SIZE(count),
			     function, level);
	if (likely(values)) {
		va_start(arguments, site);
		while (count--)
			*values++ = va_arg(arguments, u64);
		va_end(arguments);
	}
	event.slot->depth++;
	end_event(&event);
	return event.time;
}
EXPORT_SYMBOL_GPL(cps_enter);

/*
 * The buffer gets the exit of every call whose entry it was offered, whatever
 * the level has become. The kernel log follows the level of the moment.
 */
void cps_exit(struct cps_site *site, u64 token)
{
	const struct cps_function *function = site->cps_function;
	struct event event;
	u64 *values;

	cps_count(CPS_COUNT_EXITS);
	if (unlikely(token == TOKEN_LOST)) {
		count_loss(READ_ONCE(raw_cpu_ptr(&cps_cpu)->recording) ?
				   CPS_COUNT_LOST_NESTED :
				   CPS_COUNT_LOST_NO_SLOT);
		return;
	}
	if (!begin_event(&event))
		return;

	/* It is 0 if the call changed context, as irq_enter() does. */
	if (likely(event.slot->depth))
		event.slot->depth--;
	values = open_record(&event, CPS_RECORD_EXIT, CPS_RECORD_SIZE(1),
			     function, READ_ONCE(function->level));
	if (likely(values))
		values[0] = event.time - token;
	end_event(&event);
}
EXPORT_SYMBOL_GPL(cps_exit);

void cps_message(const char *format, ...)
{
	char text[CPS_MAX_MESSAGE];
	struct event event;
	va_list arguments;
	size_t length;
	u64 *values;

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
	if (!smp_load_acquire(&messages_enabled)) {
		pr_info_ratelimited("%s\n", text);
		return;
	}
	cps_count(CPS_COUNT_MESSAGES);
	if (!begin_event(&event))
		return;
	values = open_record(&event, CPS_RECORD_MESSAGE,
			     CPS_RECORD_SIZE(length / sizeof(u64) + 1), NULL,
			     cps_level_get() == CPS_LEVEL_CONSOLE ?
				     CPS_LEVEL_CONSOLE :
				     CPS_LEVEL_LOG);
	if (values)
		memcpy(values, text, length + 1);
	end_event(&event);
}
EXPORT_SYMBOL_GPL(cps_message);

void cps_messages_enable(void)
{
	BUILD_BUG_ON(CPS_RECORD_SIZE(CPS_MAX_ARGUMENTS) > CPS_MAX_RECORD);
	/* Whoever sees this sees the buffers. */
	smp_store_release(&messages_enabled, true);
}
