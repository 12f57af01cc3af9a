// SPDX-License-Identifier: GPL-2.0
/* lightnvm's core could only be built in, so it never declared its licence. */

#include <linux/module.h>

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("The core of lightnvm, as a module");
