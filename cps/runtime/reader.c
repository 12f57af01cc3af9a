// SPDX-License-Identifier: GPL-2.0

#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/ktime.h>
#include <linux/uaccess.h>

#include "format.h"
#include "reader.h"

static DEFINE_MUTEX(reader_lock);
/* Shared, so that the rest of a line outlives the reader who began it. */
static char line[CPS_MAX_LINE];
static size_t line_length, line_copied;

/*
 * Looking no further than @until also keeps a migrating task in order: what it
 * wrote on its last CPU was committed before that time, so it cannot be missed.
 */
static int cpu_with_oldest_record(u64 until)
{
	int cpu, oldest = -1;

	for_each_possible_cpu(cpu) {
		const struct cps_record *record = cps_ring_peek(&per_cpu_ptr(&cps_cpu, cpu)->trace);

		if (record && record->time < until) {
			until = record->time;
			oldest = cpu;
		}
	}
	return oldest;
}

static size_t format_losses(int cpu, u64 total)
{
	struct cps_cpu *state = per_cpu_ptr(&cps_cpu, cpu);
	u64 shown = state->losses_shown;

	if (total <= shown)
		return 0;
	state->losses_shown = total;
	return sprintf(line, "# lost %llu records on CPU %d\n", total - shown, cpu);
}

/* The last losses have no later record to carry their mark. */
static size_t format_last_losses(struct cps_pass *pass)
{
	size_t length = 0;

	while (!length && pass->next_cpu < nr_cpu_ids) {
		int cpu = pass->next_cpu++;
		const u64 *counters;

		if (!cpu_possible(cpu))
			continue;
		counters = per_cpu_ptr(&cps_cpu, cpu)->counters;
		length = format_losses(cpu, READ_ONCE(counters[CPS_COUNT_LOST]));
	}
	return length;
}

/* Returns the line's length, or 0 when drained. */
static size_t format_next_line(struct cps_pass *pass)
{
	size_t length = 0;

	while (!length) {
		int cpu = cpu_with_oldest_record(pass->until);
		const struct cps_record *record;
		struct cps_ring *ring;

		if (cpu < 0)
			return format_last_losses(pass);
		ring = &per_cpu_ptr(&cps_cpu, cpu)->trace;
		record = cps_ring_peek(ring);
		if (record->type == CPS_RECORD_LOSS)
			length = format_losses(cpu, record->values[0]);
		else
			length = cps_format_record(line, record, cpu);
		cps_ring_consume(ring);
	}
	return length;
}

static ssize_t copy_lines(char __user *buffer, size_t size, struct cps_pass *pass)
{
	size_t done = 0;

	while (done < size) {
		size_t part;

		if (line_copied == line_length) {
			line_length = format_next_line(pass);
			line_copied = 0;
			if (!line_length)
				break;
		}
		part = min(size - done, line_length - line_copied);
		if (copy_to_user(buffer + done, line + line_copied, part))
			return done ?: -EFAULT;
		line_copied += part;
		done += part;
		if (signal_pending(current))
			break;
		cond_resched();
	}
	return done;
}

ssize_t cps_reader_read(char __user *buffer, size_t size, struct cps_pass *pass)
{
	ssize_t ret;

	if (mutex_lock_interruptible(&reader_lock))
		return -ERESTARTSYS;
	if (!pass->until) {
		pass->until = ktime_get_mono_fast_ns() + 1;
		/* The rings are looked at after the clock. */
		smp_mb();
	}
	ret = copy_lines(buffer, size, pass);
	if (!ret && size)
		*pass = (struct cps_pass){};
	mutex_unlock(&reader_lock);
	return ret;
}
