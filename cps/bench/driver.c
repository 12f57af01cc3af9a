// SPDX-License-Identifier: GPL-2.0
/* Reading a parameter times its loop, and gives hundredths of a nanosecond for each call. */

#include <linux/module.h>
#include <linux/ktime.h>

#include "subject.h"

#define CALLS 2000

noinline long bench_callee(long *counter, int step)
{
	return *counter += step;
}

static long print(long *counter, int step)
{
	pr_info("bench(counter=%p, step=%d)\n", counter, step);
	return *counter += step;
}

static int measure(char *buffer, const struct kernel_param *parameter)
{
	long (*const *call)(long *counter, int step) = parameter->arg;
	u64 best = U64_MAX;
	long counter = 0;

	/* A timer interrupt can only add. */
	for (int round = 0; round < 5; round++) {
		u64 start = ktime_get_ns();

		for (int i = 0; i < CALLS; i++)
			(*call)(&counter, i);
		best = min(best, ktime_get_ns() - start);
	}
	return sprintf(buffer, "%llu\n", div_u64(best * 100, CALLS));
}

static const struct kernel_param_ops timer = { .get = measure };
static long (*const printer)(long *counter, int step) = print;

module_param_cb(plain_leaf, &timer, (void *)&plain_subjects.call[SUBJECT_LEAF], 0400);
module_param_cb(plain_caller, &timer, (void *)&plain_subjects.call[SUBJECT_CALLER], 0400);
module_param_cb(traced_leaf, &timer, (void *)&traced_subjects.call[SUBJECT_LEAF], 0400);
module_param_cb(traced_caller, &timer, (void *)&traced_subjects.call[SUBJECT_CALLER], 0400);
module_param_cb(printk_leaf, &timer, (void *)&printer, 0400);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Times calls for the benchmark of CPS");
