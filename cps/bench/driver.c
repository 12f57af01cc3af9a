// SPDX-License-Identifier: GPL-2.0
/* Reading a parameter times its loop, and gives hundredths of a nanosecond for each call. */

#include <linux/module.h>
#include <linux/ktime.h>

#include "subject.h"

#define CALLS 2000
#define ROUNDS 5

static bool nest;
module_param(nest, bool, 0600);
MODULE_PARM_DESC(nest, "Run each loop inside a traced call");

noinline long bench_callee(long *counter, int step)
{
	return *counter += step;
}

static long print(long *counter, int step)
{
	pr_info("bench(counter=%p, step=%d)\n", counter, step);
	return *counter += step;
}

/* Calls @wide if it is set, else @leaf. */
static u64 time_loop(const struct subjects *only)
{
	u64 start = ktime_get_ns();
	long counter = 0;

	for (int i = 0; i < CALLS; i++) {
		if (only->wide)
			only->wide(&counter, i, i, i, i, i);
		else
			only->leaf(&counter, i);
	}
	return ktime_get_ns() - start;
}

u64 bench_best_time(const struct subjects *only)
{
	u64 best = U64_MAX;

	/* A timer interrupt can only add. */
	for (int round = 0; round < ROUNDS; round++)
		best = min(best, time_loop(only));
	return best;
}

static int measure(char *buffer, const struct kernel_param *parameter)
{
	const struct subjects *all = parameter->arg;
	struct subjects only = { .leaf = all->leaf };
	u64 best;

	if (strstr(parameter->name, "caller"))
		only.leaf = all->caller;
	else if (strstr(parameter->name, "wide"))
		only = (struct subjects){ .wide = all->wide };

	best = nest ? traced_subjects.nested(&only) : bench_best_time(&only);
	return sprintf(buffer, "%llu\n", div_u64(best * 100, CALLS));
}

static const struct kernel_param_ops timer = { .get = measure };
static const struct subjects printk_subjects = { .leaf = print };

module_param_cb(plain_leaf, &timer, (void *)&plain_subjects, 0400);
module_param_cb(plain_caller, &timer, (void *)&plain_subjects, 0400);
module_param_cb(plain_wide, &timer, (void *)&plain_subjects, 0400);
module_param_cb(traced_leaf, &timer, (void *)&traced_subjects, 0400);
module_param_cb(traced_caller, &timer, (void *)&traced_subjects, 0400);
module_param_cb(traced_wide, &timer, (void *)&traced_subjects, 0400);
module_param_cb(printk_leaf, &timer, (void *)&printk_subjects, 0400);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Times calls for the benchmark of CPS");
