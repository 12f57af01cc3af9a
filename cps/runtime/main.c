// SPDX-License-Identifier: GPL-2.0

#include <linux/capability.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "call.h"
#include "control.h"
#include "depth.h"
#include "format.h"
#include "function.h"
#include "held.h"
#include "level.h"
#include "log.h"
#include "options.h"

static unsigned int buffer_kb;
module_param(buffer_kb, uint, 0400);
MODULE_PARM_DESC(buffer_kb, "Buffer for each CPU, in KiB (default: up to 4096)");

/*
 * The parameters wait here for cps_init(): built in, they are parsed before
 * anything can be allocated. Afterwards they act at once, which serves under
 * lockdown, where debugfs takes no writes.
 */
static char *first_level, *first_targets, *first_options;
static bool started;

static int set_targets(const char *value)
{
	char *text;
	int ret;

	text = kstrdup(value, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	if (text[0] == '/') {
		ret = cps_read_target_file(strim(text));
	} else {
		/* Command lines have no newlines, and are hard on spaces. */
		strreplace(text, ';', '\n');
		strreplace(text, ',', ' ');
		ret = cps_targets_set(text, strlen(text), "targets parameter");
	}
	kfree(text);
	return ret;
}

static int set_parameter(const char *value, const struct kernel_param *parameter)
{
	if (!started)
		return param_set_charp(value, parameter);
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (parameter->arg == &first_options)
		return cps_options_set(value);
	return parameter->arg == &first_level ? cps_level_set(value) : set_targets(value);
}

static int get_level(char *buffer, const struct kernel_param *parameter)
{
	return cps_level_show(buffer, PAGE_SIZE);
}

static const struct kernel_param_ops level_operations = {
	.set = set_parameter,
	.get = get_level,
	.free = param_free_charp,
};
module_param_cb(level, &level_operations, &first_level, 0600);
MODULE_PARM_DESC(level, "Level of every function, 0 to 3 (default: 2)");

static const struct kernel_param_ops targets_operations = {
	.set = set_parameter,
	.free = param_free_charp,
};
module_param_cb(targets, &targets_operations, &first_targets, 0200);
MODULE_PARM_DESC(targets, "A target file's absolute path, or its rules, as in LEVEL,3;inode.c,*");

static int show_options(char *buffer, const struct kernel_param *parameter)
{
	return cps_options_show(buffer);
}

static const struct kernel_param_ops options_operations = {
	.set = set_parameter,
	.get = show_options,
	.free = param_free_charp,
};
module_param_cb(options, &options_operations, &first_options, 0600);
MODULE_PARM_DESC(options, "What to record, as in returns,below=my_ioctl,stop_on_error");

static int apply_parameters(void)
{
	int ret = 0;

	kernel_param_lock(THIS_MODULE);
	if (first_level && first_targets) {
		pr_err("give level or targets, not both: each ends the other\n");
		ret = -EINVAL;
	} else if (first_level) {
		ret = cps_level_set(first_level);
	} else if (first_targets) {
		ret = set_targets(first_targets);
	}
	if (!ret && first_options)
		ret = cps_options_set(first_options);
	started = !ret;
	kernel_param_unlock(THIS_MODULE);
	return ret;
}

/* sysfs keeps the parameters until after the module's exit. */
static void stop_parameters(void)
{
	kernel_param_lock(THIS_MODULE);
	started = false;
	kernel_param_unlock(THIS_MODULE);
}

static int __init cps_init(void)
{
	int ret;

	ret = security_locked_down(LOCKDOWN_TRACEFS);
	if (ret) {
		pr_err("arguments would reveal kernel memory, which confidentiality lockdown forbids\n");
		return ret;
	}
	ret = cps_buffer_init(buffer_kb);
	if (ret)
		return ret;
	ret = cps_depth_init();
	if (ret)
		goto free_buffer;
	ret = apply_parameters();
	if (ret)
		goto free_depth;
	cps_format_init();
	cps_log_init();
	ret = cps_level_init();
	if (ret)
		goto free_level;
	cps_messages_enable();
	cps_control_init();
	return 0;

free_level:
	stop_parameters();
	cps_level_exit();
free_depth:
	cps_depth_exit();
	cps_held_exit();
free_buffer:
	cps_buffer_exit();
	return ret;
}

static void __exit cps_cleanup(void)
{
	cps_control_exit();
	stop_parameters();
	cps_level_exit();
	cps_log_exit();
	cps_depth_exit();
	cps_held_exit();
	cps_buffer_exit();
	cps_functions_free();
}

/* Built in: after debugfs, and before the subsystems and drivers. */
postcore_initcall(cps_init);
module_exit(cps_cleanup);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Call trees of code that cps_tracer has instrumented");
