// SPDX-License-Identifier: GPL-2.0
/* A driver for the tests to inject. `echo SCENARIO COUNT >.../parameters/run` makes it work. */

#include <linux/err.h>
#include <linux/module.h>
#include <linux/sched.h>

#include "cps-tracer.h"
#include "sample.h"

static char *target_file;
module_param(target_file, charp, 0);

int leaf(int value)
{
	return value + 1;
}

static __always_inline int inlined(int value)
{
	return leaf(value) * 2;
}

static noinline int tail_caller(int value)
{
	return inlined(value + 1);
}

static int run_tree(int count)
{
	if (!count)
		return 0;
	return tail_caller(count) + leaf(0);
}

static noinline int run_recursion(int count)
{
	return count ? run_recursion(count - 1) + 1 : 0;
}

static int run_flood(int count)
{
	while (count--) {
		leaf(count);
		cond_resched();
	}
	return 0;
}

static int run_message(int count)
{
	CPS_MSG("message %d,\nleaf at level %d\n", count, CPS_GET_TARGET_LEVEL(__FILE__, "leaf"));
	return 0;
}

static int run_long_message(int count)
{
	CPS_MSG("%*d", count, count);
	return 0;
}

static const struct {
	const char *name;
	int (*run)(int count);
} scenarios[] = {
	{ "tree", run_tree },
	{ "recursion", run_recursion },
	{ "flood", run_flood },
	{ "message", run_message },
	{ "long_message", run_long_message },
	{ "migrate", run_migrate },
	{ "interrupts", run_interrupts },
	{ "dying_threads", run_dying_threads },
	{ "crowd", run_crowd },
	{ "slow_console", run_slow_console },
	{ "nbcon", run_nbcon },
	{ "hard_cases", run_hard_cases },
	{ "request", run_request },
	{ "strings", run_strings },
	{ "pauses", run_pauses },
	{ "poller", run_poller },
	{ "write", run_write },
	{ "release", run_release },
};

/* notrace keeps cps_tracer out, so that each scenario is the root of its tree. */
static notrace int run(const char *text, const struct kernel_param *parameter)
{
	int count, ret = -EINVAL;
	char name[16];
	size_t i;

	if (sscanf(text, "%15s %d", name, &count) != 2)
		return ret;
	/* Lets scenarios run side by side. */
	kernel_param_unlock(THIS_MODULE);
	for (i = 0; i < ARRAY_SIZE(scenarios); i++)
		if (!strcmp(name, scenarios[i].name))
			ret = scenarios[i].run(count);
	kernel_param_lock(THIS_MODULE);
	return min(ret, 0);
}

static const struct kernel_param_ops run_operations = { .set = run };
module_param_cb(run, &run_operations, NULL, 0200);

static int __init sample_init(void)
{
	int ret = target_file ? CPS_READ_TARGET_FILE(target_file) : 0;

	leaf(ret);
	return ret;
}

static void __exit sample_exit(void)
{
	run_poller(0);
}

module_init(sample_init);
module_exit(sample_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("A driver for the tests of CPS");
