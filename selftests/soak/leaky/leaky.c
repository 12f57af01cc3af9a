// SPDX-License-Identifier: GPL-2.0
/* Leaks once in each way that leaks.sh looks for, to show that it can see them. */
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

static int __init leaky_init(void)
{
	void *leaked[] = {
		kmalloc(SZ_64, GFP_KERNEL),
		kasprintf(GFP_KERNEL, "%100s", "allocated by the kernel, for us"),
		kmalloc(SZ_128K, GFP_KERNEL),
		vmalloc(SZ_64K),
		get_pid(task_pid(current)),
	};

	for (int i = 0; i < ARRAY_SIZE(leaked); i++)
		if (!leaked[i])
			return -ENOMEM;
	return alloc_percpu(long) ? 0 : -ENOMEM;
}

static void __exit leaky_exit(void)
{
}

module_init(leaky_init);
module_exit(leaky_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Leaks memory, for the soak test");
