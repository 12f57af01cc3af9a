// SPDX-License-Identifier: GPL-2.0
/*
 * Records reach the kernel log from an irq_work, as soon as interrupts are on
 * again. A traced function may hold a lock that printk() needs: a console's,
 * or the scheduler's.
 */

#include <linux/console.h>
#include <linux/irq_work.h>
#include <linux/sched/clock.h>
#include <linux/ktime.h>

#include "format.h"
#include "log.h"

/*
 * The budget of all CPUs together. Counting lines is not enough: a thousand
 * take a serial console ten seconds.
 */
#define WINDOW_NS (5ULL * NSEC_PER_SEC)
#define LINES_PER_WINDOW 1000
#define PRINTING_NS_PER_WINDOW NSEC_PER_SEC
/* About a second of a serial console. */
#define LINES_BEHIND_CONSOLE 100

static atomic64_t window_end, printing_ns;
static atomic_t lines_left;
static atomic_t lines_behind_console;
static atomic64_t drops_reported;

struct printer {
	struct irq_work work;
	char line[CPS_MAX_LINE];
};

static DEFINE_PER_CPU(struct printer, printer);

static bool take_budget(void)
{
	s64 now = ktime_get_mono_fast_ns(), end = atomic64_read(&window_end);

	if (now >= end && atomic64_cmpxchg(&window_end, end, now + WINDOW_NS) == end) {
		atomic64_set(&printing_ns, 0);
		atomic_set(&lines_left, LINES_PER_WINDOW);
	}
	return atomic_dec_if_positive(&lines_left) >= 0;
}

static bool has_time_to_print(void)
{
	return atomic64_read(&printing_ns) < PRINTING_NS_PER_WINDOW;
}

/*
 * A traced console driver would feed on its own lines. printk exports no way to
 * tell its threads but their names: "pr/legacy" and "pr/CONSOLE".
 */
static bool is_printing(const struct cps_cpu *cpu)
{
	return READ_ONCE(cpu->printing) ||
	       (in_task() && (current->flags & PF_KTHREAD) && !strncmp(current->comm, "pr/", 3));
}

/*
 * Whoever holds the console lock prints our lines too, in time that we cannot
 * measure, and cannot leave while more keep coming. It may be making them.
 */
static bool console_keeps_up(void)
{
	if (is_console_locked())
		return atomic_add_unless(&lines_behind_console, 1, LINES_BEHIND_CONSOLE);
	atomic_set(&lines_behind_console, 0);
	return true;
}

void cps_log_submit(const struct cps_record *record, enum cps_level level)
{
	struct cps_cpu *cpu = this_cpu_ptr(&cps_cpu);
	struct cps_record *copy = cps_ring_head(&cpu->log);

	if (is_printing(cpu) || !cps_ring_has_room(&cpu->log, record->size) ||
	    !console_keeps_up() || !take_budget() || !has_time_to_print()) {
		cps_count(CPS_COUNT_LOG_DROPPED);
		return;
	}
	memcpy(copy, record, record->size);
	copy->log_level = level;
	cps_ring_commit(&cpu->log, record->size);
	irq_work_queue(this_cpu_ptr(&printer.work));
}

static void report_drops(void)
{
	s64 dropped = cps_counter_total(CPS_COUNT_LOG_DROPPED);
	s64 reported = atomic64_read(&drops_reported);

	if (dropped > reported && atomic64_cmpxchg(&drops_reported, reported, dropped) == reported)
		pr_info("%lld lines dropped by the log's rate limit; \"trace\" has no such limit\n",
			dropped - reported);
}

static void print_record(const struct cps_record *record, char *line)
{
	static s64 window_reported;
	u64 start = local_clock();
	s64 window = atomic64_read(&window_end);

	if (READ_ONCE(window_reported) != window) {
		WRITE_ONCE(window_reported, window);
		report_drops();
	}
	cps_format_record(line, record, smp_processor_id());
	if (record->log_level == CPS_LEVEL_CONSOLE)
		pr_alert("%s", line);
	else
		pr_info("%s", line);
	cps_count(CPS_COUNT_LOG_PRINTED);
	atomic64_add(local_clock() - start, &printing_ns);
}

static void print_records(struct irq_work *work)
{
	struct printer *own = container_of(work, struct printer, work);
	struct cps_cpu *cpu = this_cpu_ptr(&cps_cpu);
	const struct cps_record *record;

	WRITE_ONCE(cpu->printing, true);
	while ((record = cps_ring_peek(&cpu->log))) {
		if (has_time_to_print())
			print_record(record, own->line);
		else
			cps_count(CPS_COUNT_LOG_DROPPED);
		cps_ring_consume(&cpu->log);
	}
	WRITE_ONCE(cpu->printing, false);
}

void cps_log_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(per_cpu_ptr(&printer.work, cpu), print_records);
}

void cps_log_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&printer.work, cpu));
	report_drops();
}
