// SPDX-License-Identifier: GPL-2.0

#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/ktime.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "format.h"
#include "options.h"
#include "reader.h"

/* A traced function may hold the scheduler's locks, so no writer can wake a reader. */
#define POLL_JIFFIES (HZ / 50)

static DEFINE_MUTEX(reader_lock);
/* Shared, so that a line which did not fit outlives the reader who made it. */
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

/* Says so where the records are missing: before the oldest that is left. */
static size_t format_overwritten(int cpu)
{
	struct cps_cpu *state = per_cpu_ptr(&cps_cpu, cpu);
	u64 count = READ_ONCE(state->counters[CPS_COUNT_OVERWRITTEN]) - state->overwritten_shown;

	state->overwritten_shown += count;
	return count ? sprintf(line, "# lost %llu older records on CPU %d\n", count, cpu) : 0;
}

/* The last losses have no later record to carry their mark. Each CPU takes two steps. */
static size_t format_last_losses(struct cps_pass *pass)
{
	size_t length = 0;

	while (!length && pass->last_steps < 2 * nr_cpu_ids) {
		int cpu = pass->last_steps / 2;
		bool is_second = pass->last_steps++ % 2;
		const u64 *counters;

		if (!cpu_possible(cpu))
			continue;
		counters = per_cpu_ptr(&cps_cpu, cpu)->counters;
		length = is_second ? format_losses(cpu, READ_ONCE(counters[CPS_COUNT_LOST])) :
				     format_overwritten(cpu);
	}
	return length;
}

/* Returns the line's length, or 0 when drained. */
static size_t format_next_line(struct cps_pass *pass)
{
	static u64 copy[CPS_MAX_RECORD / sizeof(u64)];
	struct cps_record *record = (void *)copy;
	size_t length = 0;

	while (!length) {
		int cpu = cpu_with_oldest_record(pass->until);

		if (cpu < 0)
			return format_last_losses(pass);
		/* Once for each record, or a fast writer would leave the reader nothing else. */
		if (!pass->told_overwritten) {
			pass->told_overwritten = true;
			length = format_overwritten(cpu);
			continue;
		}
		if (!cps_ring_take(&per_cpu_ptr(&cps_cpu, cpu)->trace, record, pass->until))
			continue;
		pass->told_overwritten = false;
		if (record->type == CPS_RECORD_LOSS)
			length = format_losses(cpu, record->values[0]);
		else if (record->type == CPS_RECORD_STOP)
			length = sprintf(line, CPS_STOP_NOTE);
		else
			length = cps_format_record(line, record, cpu);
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
		/* Only a reader with less room than one line gets a part of one. */
		if (done && size - done < line_length - line_copied)
			break;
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

ssize_t cps_reader_follow(char __user *buffer, size_t size, struct cps_pass *pass, bool may_wait)
{
	for (;;) {
		bool was_fresh = !READ_ONCE(pass->until);
		ssize_t ret = cps_reader_read(buffer, size, pass);

		if (ret || !size)
			return ret;
		if (!was_fresh)
			continue;
		if (!may_wait)
			return -EAGAIN;
		schedule_timeout_interruptible(POLL_JIFFIES);
		if (signal_pending(current))
			return -ERESTARTSYS;
	}
}

static DECLARE_WAIT_QUEUE_HEAD(pollers);

static void wake_pollers(struct work_struct *work)
{
	wake_up_interruptible(&pollers);
}

static DECLARE_DELAYED_WORK(poll_work, wake_pollers);

__poll_t cps_reader_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &pollers, table);
	if (READ_ONCE(line_copied) != READ_ONCE(line_length) ||
	    cpu_with_oldest_record(U64_MAX) >= 0)
		return EPOLLIN | EPOLLRDNORM;
	schedule_delayed_work(&poll_work, POLL_JIFFIES);
	return 0;
}

void cps_reader_exit(void)
{
	cancel_delayed_work_sync(&poll_work);
}
