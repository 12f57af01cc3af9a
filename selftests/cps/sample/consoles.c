// SPDX-License-Identifier: GPL-2.0
/* Scenarios with a console as slow as a serial line, whose driver is itself traced. */

#include <linux/console.h>
#include <linux/delay.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/version.h>

#include "sample.h"

/* So that a test fails where the machine would have hung. */
#define MAX_WRITES 1000

static atomic_t writes;

/* By the clock: a guest that boots on a busy host can miscalibrate mdelay(). */
static void slow_write(void)
{
	u64 end = ktime_get_mono_fast_ns() + 10 * NSEC_PER_MSEC;

	while (ktime_get_mono_fast_ns() < end)
		cpu_relax();
}

static notrace void write_line(struct console *console, const char *text, unsigned int length)
{
	if (atomic_inc_return(&writes) <= MAX_WRITES)
		slow_write();
}

static struct console slow_console;

/* Calls leaf() @count times, and prints a line that is not CPS's. Fails if that has no end. */
static notrace int use_console(int count)
{
	int seen, ret;

	atomic_set(&writes, 0);
	register_console(&slow_console);
	while (count--)
		leaf(count);
	pr_alert("a line for the slow console\n");
	do {
		seen = atomic_read(&writes);
		msleep(500);
	} while (atomic_read(&writes) != seen);
	ret = unregister_console(&slow_console);
	return seen > MAX_WRITES ? -ELOOP : ret;
}

notrace int run_slow_console(int count)
{
	slow_console =
		(struct console){ .name = "slow", .write = write_line, .flags = CON_ENABLED };
	return use_console(count);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
static notrace void write_in_thread(struct console *console, struct nbcon_write_context *context)
{
	write_line(console, context->outbuf, context->len);
}

static notrace void lock_device(struct console *console, unsigned long *flags)
{
	migrate_disable();
}

static notrace void unlock_device(struct console *console, unsigned long flags)
{
	migrate_enable();
}

/* The newer kind has a thread of its own, which does not take the console lock. */
notrace int run_nbcon(int count)
{
	slow_console = (struct console){ .name = "slow",
					 .write_thread = write_in_thread,
					 .device_lock = lock_device,
					 .device_unlock = unlock_device,
					 .flags = CON_ENABLED | CON_NBCON };
	return use_console(count);
}
#else
notrace int run_nbcon(int count)
{
	return -EOPNOTSUPP;
}
#endif
