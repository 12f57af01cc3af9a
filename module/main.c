// SPDX-License-Identifier: GPL-2.0
/* Loading attaches nothing: hooks exist only while a reader has a session open. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/module.h>

#include "netlink.h"
#include "session.h"

static int __init iotrace_init(void)
{
	int error;

	/* Naming a file or a cgroup takes locks that sleep there, and our hooks cannot. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		pr_err("PREEMPT_RT kernels are not supported\n");
		return -EOPNOTSUPP;
	}
	error = iotrace_session_init();
	if (error) {
		pr_err("cannot create files in debugfs (%d): was the kernel booted with debugfs=off?\n",
		       error);
		return error;
	}
	error = iotrace_netlink_init();
	if (error)
		iotrace_session_exit();
	return error;
}

static void __exit iotrace_exit(void)
{
	iotrace_netlink_exit();
	iotrace_session_exit();
}

module_init(iotrace_init);
module_exit(iotrace_exit);

MODULE_DESCRIPTION("Traces I/O through the VFS, the page cache and the block layer");
MODULE_LICENSE("GPL");
MODULE_VERSION(IOTRACE_VERSION);
