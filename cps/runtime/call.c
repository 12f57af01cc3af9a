// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path: entries, exits and messages become records, in any context.
 *
 * A plain call at level 3 is written straight into its CPU's ring. Anything more,
 * such as most options or a full buffer, takes the general path, which builds the
 * record aside. The plain path calls no function, so it has few registers to save.
 */

#include <linux/hardirq.h>
#include <linux/module.h>
#include <linux/ktime.h>

#include "buffer.h"
#include "call.h"
#include "depth.h"
#include "filter.h"
#include "function.h"
#include "held.h"
#include "level.h"
#include "log.h"
#include "options.h"
#include "text.h"

/*
 * A token is the time of entry, or this if the entry has no depth: its exit
 * then has none to give back.
 */
#define TOKEN_LOST U64_MAX

#define GENERAL_ENTRY (CPS_OPTION_STRINGS | CPS_OPTION_BELOW | CPS_OPTION_MIN_US)

static bool messages_enabled;

static noinline void count_loss(enum cps_counter cause)
{
	cps_count(cause);
	cps_count(CPS_COUNT_LOST);
}

/*
 * The reader orders by time, and the clock may stand still, or step back between
 * CPUs. Within a call tree it must not.
 */
static __always_inline void set_time(struct cps_slot *slot, u64 now)
{
	slot->time = max(now, slot->time + 1);
}

/* With interrupts off. Fails in an NMI, or in a traced function that the runtime itself called. */
static __always_inline bool claim_cpu(struct cps_cpu *cpu)
{
	if (unlikely(READ_ONCE(cpu->recording)))
		return false;
	WRITE_ONCE(cpu->recording, true);
	barrier();
	return true;
}

static __always_inline void release_cpu(struct cps_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->recording, false);
}

/* Claims the CPU and a slot. NULL if the event is lost, and has been counted. */
static struct cps_slot *begin_event(struct cps_cpu *cpu, enum cps_record_type type)
{
	struct cps_slot *slot;
	u64 now;

	if (!claim_cpu(cpu)) {
		cps_count(type);
		count_loss(CPS_COUNT_LOST_NESTED);
		return NULL;
	}
	slot = cps_slot_get(cps_current_holder());
	if (!slot) {
		cps_count(type);
		count_loss(CPS_COUNT_LOST_NO_SLOT);
		release_cpu(cpu);
		return NULL;
	}
	if (!cps_clock_estimate(&cpu->clock, &now))
		now = cps_clock_read(&cpu->clock);
	set_time(slot, now);
	return slot;
}

static void end_event(struct cps_cpu *cpu, struct cps_slot *slot)
{
	cps_slot_put(slot);
	release_cpu(cpu);
}

/* The same for the plain path. NULL, with nothing changed, if the event needs the general one. */
static __always_inline struct cps_slot *begin_plain_event(struct cps_cpu *cpu,
							  const struct cps_function *function,
							  size_t size)
{
	struct cps_slot *slot;
	u64 now;

	if (unlikely(function->level != CPS_LEVEL_BUFFER || !claim_cpu(cpu)))
		return NULL;
	if (likely(cpu->losses_marked == cpu->counters[CPS_COUNT_LOST] &&
		   cps_ring_has_room(&cpu->trace, size) && cps_clock_estimate(&cpu->clock, &now))) {
		slot = cps_slot_get_first(cps_current_holder());
		if (likely(slot && cps_slot_is_plain(slot))) {
			set_time(slot, now);
			return slot;
		}
	}
	release_cpu(cpu);
	return NULL;
}

static __always_inline void fill_record(struct cps_record *record, const struct cps_slot *slot,
					enum cps_record_type type, size_t size)
{
	struct task_struct *task = current;

	record->time = slot->time;
	record->pid = task->pid;
	record->depth = slot->depth;
	record->size = size;
	record->type = type;
	record->context = cps_slot_context(slot);
	memcpy(record->comm, task->comm, sizeof(record->comm));
}

static __always_inline void commit_plain(struct cps_cpu *cpu, enum cps_record_type type,
					 size_t size)
{
	cps_ring_commit(&cpu->trace, size);
	cps_count(type);
	cps_count(CPS_COUNT_WRITTEN);
}

/* Any losses are marked before the next record, so that needs room for both. */
static bool write_record(struct cps_cpu *cpu, const struct cps_record *record)
{
	u64 losses = READ_ONCE(cpu->counters[CPS_COUNT_LOST]);
	size_t mark_size = losses == cpu->losses_marked ? 0 : CPS_RECORD_SIZE(1);
	struct cps_ring *ring = &cpu->trace;

	if (READ_ONCE(cps_options.flags) & CPS_OPTION_OVERWRITE)
		cps_ring_overwrite(ring, mark_size + record->size);
	else if (!cps_ring_has_room(ring, mark_size + record->size))
		return false;
	if (mark_size) {
		struct cps_record *mark = cps_ring_head(ring);

		mark->time = record->time;
		mark->size = mark_size;
		mark->type = CPS_RECORD_LOSS;
		mark->values[0] = losses;
		cpu->losses_marked = losses;
		cps_ring_commit(ring, mark_size);
	}
	memcpy(cps_ring_head(ring), record, record->size);
	cps_ring_commit(ring, record->size);
	return true;
}

static void submit(struct cps_cpu *cpu, const struct cps_record *record, enum cps_level level)
{
	cps_count(record->type);
	if (write_record(cpu, record))
		cps_count(CPS_COUNT_WRITTEN);
	else
		count_loss(CPS_COUNT_LOST_BUFFER_FULL);
	if (level == CPS_LEVEL_LOG || level == CPS_LEVEL_CONSOLE)
		cps_log_submit(record, level);
}

/* A record needs the entries of the calls around it to come first. */
static void submit_held(struct cps_cpu *cpu, struct cps_slot *slot)
{
	const struct cps_record *record = NULL;

	if (!slot->held)
		return;
	while ((record = cps_held_next(slot, record)))
		submit(cpu, record, READ_ONCE(record->function->level));
	cps_held_clear(slot);
}

static __always_inline void fill_entry(struct cps_record *record, const struct cps_slot *slot,
				       const struct cps_function *function, const u64 *arguments)
{
	unsigned int count = function->argument_count;

	record->function = function;
	fill_record(record, slot, CPS_RECORD_ENTRY, CPS_RECORD_SIZE(count));
	/* READ_ONCE() keeps the compiler from making this a call of memcpy(). */
	for (size_t i = count; i--;)
		record->values[i] = READ_ONCE(arguments[i]);
}

/* Returns the token. */
static u64 add_entry(struct cps_cpu *cpu, struct cps_slot *slot,
		     const struct cps_function *function, const u64 *arguments)
{
	struct cps_record *record = (void *)cpu->aside;
	u32 options = READ_ONCE(cps_options.flags);

	fill_entry(record, slot, function, arguments);
	if (options & CPS_OPTION_STRINGS)
		cps_text_add(record);
	if (!(options & CPS_OPTION_MIN_US)) {
		submit_held(cpu, slot);
		submit(cpu, record, READ_ONCE(function->level));
	} else if (!cps_held_push(slot, record)) {
		cps_count(CPS_COUNT_ENTRIES);
		count_loss(CPS_COUNT_LOST_NO_SLOT);
		return TOKEN_LOST;
	}
	if (options & CPS_OPTION_BELOW)
		cps_filter_enter(slot, function);
	slot->depth++;
	return slot->time;
}

/* Called with interrupts off, and restores them. */
static noinline u64 enter_generally(const struct cps_function *function, const u64 *arguments,
				    unsigned long flags)
{
	struct cps_cpu *cpu = this_cpu_ptr(&cps_cpu);
	struct cps_slot *slot = begin_event(cpu, CPS_RECORD_ENTRY);
	u64 token = TOKEN_LOST;

	if (slot) {
		token = add_entry(cpu, slot, function, arguments);
		end_event(cpu, slot);
	}
	local_irq_restore(flags);
	return token;
}

static noinline u64 record_entry(const struct cps_function *function, const u64 *arguments)
{
	size_t size = CPS_RECORD_SIZE(function->argument_count);
	struct cps_slot *slot = NULL;
	struct cps_cpu *cpu;
	unsigned long flags;
	u64 token;

	this_cpu_inc(*function->calls);
	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	if (likely(!(cps_options.flags & GENERAL_ENTRY)))
		slot = begin_plain_event(cpu, function, size);
	if (unlikely(!slot))
		return enter_generally(function, arguments, flags);

	token = slot->time;
	fill_entry(cps_ring_head(&cpu->trace), slot, function, arguments);
	commit_plain(cpu, CPS_RECORD_ENTRY, size);
	slot->depth++;
	release_cpu(cpu);
	local_irq_restore(flags);
	return token;
}

u64 cps_enter_array(struct cps_site *site, const u64 *arguments)
{
	const struct cps_function *function = site->cps_function;

	return cps_filter_rejects(function) ? 0 : record_entry(function, arguments);
}
EXPORT_SYMBOL_GPL(cps_enter_array);

u64 cps_enter(struct cps_site *site, ...)
{
	const struct cps_function *function = site->cps_function;
	u64 arguments[CPS_MAX_ARGUMENTS];
	va_list list;

	if (cps_filter_rejects(function))
		return 0;
	va_start(list, site);
	for (unsigned int i = 0; i < function->argument_count; i++)
		arguments[i] = va_arg(list, u64);
	va_end(list);
	return record_entry(function, arguments);
}
EXPORT_SYMBOL_GPL(cps_enter);

static __always_inline size_t exit_size(u64 type_and_line)
{
	bool has_result = type_and_line && (READ_ONCE(cps_options.flags) & CPS_OPTION_RETURNS);

	return CPS_RECORD_SIZE(has_result ? CPS_EXIT_VALUES : 1);
}

/* The result is stored in any case, so @record needs room for it. @size says if it counts. */
static __always_inline void fill_exit(struct cps_record *record, const struct cps_slot *slot,
				      const struct cps_function *function, u64 token, u64 result,
				      u64 type_and_line, size_t size)
{
	record->function = function;
	record->values[CPS_EXIT_DURATION] = slot->time - token;
	record->values[CPS_EXIT_RESULT] = result;
	record->values[CPS_EXIT_TYPE_AND_LINE] = type_and_line;
	fill_record(record, slot, CPS_RECORD_EXIT, size);
}

static void add_exit(struct cps_cpu *cpu, struct cps_slot *slot,
		     const struct cps_function *function, u64 token, u64 result, u64 type_and_line)
{
	struct cps_record *record = (void *)cpu->aside;
	bool is_outermost = cps_filter_exit(slot);
	bool stops = is_outermost && cps_error_in(type_and_line >> 32, result) &&
		     cps_options_stop();

	/* The call that stops the recording is shown, however short it was. */
	if (slot->held && !stops && slot->time - token < cps_options.min_ns) {
		cps_held_pop(slot);
		return;
	}
	submit_held(cpu, slot);
	fill_exit(record, slot, function, token, result, type_and_line, exit_size(type_and_line));
	submit(cpu, record, READ_ONCE(function->level));
	if (stops) {
		fill_record(record, slot, CPS_RECORD_STOP, CPS_RECORD_SIZE(0));
		write_record(cpu, record);
	}
}

/* The depth is 0 already if the call changed context, as irq_enter() does. */
static __always_inline void leave_level(struct cps_slot *slot)
{
	if (likely(slot->depth))
		slot->depth--;
}

/* Called with interrupts off, and restores them. */
static noinline void exit_generally(const struct cps_function *function, u64 token, u64 result,
				    u64 type_and_line, unsigned long flags)
{
	struct cps_cpu *cpu = this_cpu_ptr(&cps_cpu);
	struct cps_slot *slot = begin_event(cpu, CPS_RECORD_EXIT);

	if (slot) {
		leave_level(slot);
		add_exit(cpu, slot, function, token, result, type_and_line);
		end_event(cpu, slot);
	}
	local_irq_restore(flags);
}

/*
 * The buffer gets the exit of every call whose entry it was offered, whatever
 * the level and the options have become. The kernel log follows the level of
 * the moment.
 */
void cps_return(struct cps_site *site, u64 token, u64 result, u64 type_and_line)
{
	const struct cps_function *function = site->cps_function;
	struct cps_slot *slot = NULL;
	struct cps_cpu *cpu;
	unsigned long flags;
	size_t size;

	if (unlikely(token == TOKEN_LOST)) {
		cps_count(CPS_COUNT_EXITS);
		count_loss(this_cpu_read(cps_cpu.recording) ? CPS_COUNT_LOST_NESTED :
							      CPS_COUNT_LOST_NO_SLOT);
		return;
	}
	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	if (likely(!(cps_options.flags & CPS_OPTION_STOP_ON_ERROR)))
		slot = begin_plain_event(cpu, function, CPS_RECORD_SIZE(CPS_EXIT_VALUES));
	if (unlikely(!slot)) {
		exit_generally(function, token, result, type_and_line, flags);
		return;
	}

	leave_level(slot);
	size = exit_size(type_and_line);
	fill_exit(cps_ring_head(&cpu->trace), slot, function, token, result, type_and_line, size);
	commit_plain(cpu, CPS_RECORD_EXIT, size);
	cps_slot_put_first(slot);
	release_cpu(cpu);
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(cps_return);

/* What copies of the header from before CPS_RETURN() call. */
void cps_exit(struct cps_site *site, u64 token)
{
	cps_return(site, token, 0, 0);
}
EXPORT_SYMBOL_GPL(cps_exit);

static void record_message(const char *text, size_t length)
{
	enum cps_level level = cps_level_get() == CPS_LEVEL_CONSOLE ? CPS_LEVEL_CONSOLE :
								      CPS_LEVEL_LOG;
	struct cps_slot *slot;
	struct cps_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&cps_cpu);
	slot = begin_event(cpu, CPS_RECORD_MESSAGE);
	if (slot) {
		struct cps_record *record = (void *)cpu->aside;

		fill_record(record, slot, CPS_RECORD_MESSAGE,
			    CPS_RECORD_SIZE(length / sizeof(u64) + 1));
		memcpy(record->values, text, length + 1);
		/* Once stopped, nothing new may push the error out of the buffer. */
		if (READ_ONCE(cps_options.flags) & CPS_STOPPED) {
			cps_log_submit(record, level);
		} else {
			submit_held(cpu, slot);
			submit(cpu, record, level);
		}
		end_event(cpu, slot);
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
	BUILD_BUG_ON(CPS_RECORD_SIZE(0) + CPS_MAX_MESSAGE > CPS_MAX_RECORD);
	BUILD_BUG_ON(sizeof(struct cps_bucket) != 256);
	/* Whoever sees this sees the buffers. */
	smp_store_release(&messages_enabled, true);
}
