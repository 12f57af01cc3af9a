// SPDX-License-Identifier: GPL-2.0

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "function.h"
#include "level.h"
#include "options.h"

#define MAX_LOGGED_WARNINGS 20

/* A module with sites, or the kernel itself. */
struct traced_unit {
	struct list_head list;
	const struct kernel_param *parameters;
	unsigned int count;
};

struct targets {
	char *text;
	unsigned int count;
	struct cps_rule rules[];
};

DEFINE_MUTEX(cps_level_lock);
static LIST_HEAD(units);
static enum cps_level common_level = CPS_LEVEL_CONSOLE;
/* Set before common_level becomes CPS_LEVEL_TARGET, and kept after. */
static struct targets __rcu *current_targets;

static struct targets *locked_targets(void)
{
	return rcu_dereference_protected(current_targets, lockdep_is_held(&cps_level_lock));
}

enum cps_level cps_level_get(void)
{
	/* Pairs with the release in switch_to_level(). */
	return smp_load_acquire(&common_level);
}

int cps_get_target_level(const char *path, const char *function)
{
	struct cps_rule wanted = cps_rule_for(path, function);
	enum cps_level level = cps_level_get();
	const struct targets *targets;
	const struct cps_rule *rule;

	if (level != CPS_LEVEL_TARGET)
		return level;

	rcu_read_lock();
	targets = rcu_dereference(current_targets);
	rule = cps_rules_find(targets->rules, targets->count, &wanted);
	level = rule ? rule->level : CPS_LEVEL_OFF;
	rcu_read_unlock();
	return level;
}
EXPORT_SYMBOL_GPL(cps_get_target_level);

static struct cps_site *site_of(const struct kernel_param *parameter)
{
	return strcmp(parameter->name, CPS_SITE_PARAMETER) ? NULL : parameter->arg;
}

static void apply_levels(const struct traced_unit *unit)
{
	for (unsigned int i = 0; i < unit->count; i++) {
		struct cps_site *site = site_of(&unit->parameters[i]);
		int level;

		if (!site)
			continue;
		level = cps_get_target_level(site->cps_path, site->cps_name);
		WRITE_ONCE(site->cps_function->level, level);
		if (level == CPS_LEVEL_OFF)
			static_branch_disable(&site->cps_key);
		else
			static_branch_enable(&site->cps_key);
		cond_resched();
	}
}

static void switch_to_level(enum cps_level level)
{
	struct traced_unit *unit;

	/* Whoever sees target mode sees its rules. */
	smp_store_release(&common_level, level);
	list_for_each_entry(unit, &units, list)
		apply_levels(unit);
}

int cps_level_set(const char *number)
{
	unsigned int level;

	if (kstrtouint(number, 10, &level) || level > CPS_MAX_LEVEL) {
		pr_err("the level must be 0, 1, 2 or 3; for target mode, write rules to \"targets\"\n");
		return -EINVAL;
	}
	mutex_lock(&cps_level_lock);
	switch_to_level(level);
	mutex_unlock(&cps_level_lock);
	return 0;
}

int cps_level_show(char *buffer, size_t size)
{
	enum cps_level level = cps_level_get();

	if (level == CPS_LEVEL_TARGET)
		return scnprintf(buffer, size, "target\n");
	return scnprintf(buffer, size, "%d\n", level);
}

static bool matches_loaded_function(const struct cps_rule *rule)
{
	const struct cps_function *function;

	list_for_each_entry(function, &cps_functions, list) {
		struct cps_rule name = cps_rule_for(function->path, function->name);

		if (function->loaded_sites && cps_rule_covers(rule, &name))
			return true;
	}
	return false;
}

/* Why a rule has no effect, or NULL. The text lasts while the lock is held. */
static const char *warning_for(const struct targets *targets, unsigned int index)
{
	const struct cps_rule *rule = &targets->rules[index], *earlier;
	static char warning[CPS_MAX_WARNING];

	cond_resched();
	earlier = cps_rules_find(targets->rules, index, rule);
	/* Rules may come before any driver does. Its loading checks them. */
	if (!earlier && (list_empty(&units) || matches_loaded_function(rule)))
		return NULL;
	cps_rule_warning(warning, rule, earlier);
	return warning;
}

static void log_warnings(void)
{
	const struct targets *targets = locked_targets();
	unsigned int logged = 0;

	if (common_level != CPS_LEVEL_TARGET)
		return;
	for (unsigned int i = 0; i < targets->count; i++) {
		const char *warning = warning_for(targets, i);

		if (!warning)
			continue;
		pr_warn("targets: %s\n", warning);
		if (++logged == MAX_LOGGED_WARNINGS) {
			pr_warn("targets: read the file for any further warnings\n");
			break;
		}
	}
}

void cps_targets_show(struct seq_file *file)
{
	const struct targets *targets;

	mutex_lock(&cps_level_lock);
	targets = locked_targets();
	if (targets && common_level != CPS_LEVEL_TARGET)
		seq_printf(file, "# not in force: the level is %d\n", common_level);
	for (unsigned int i = 0; targets && i < targets->count; i++) {
		const struct cps_rule *rule = &targets->rules[i];
		const char *warning;

		/* seq_file will come again with a larger buffer. */
		if (seq_has_overflowed(file))
			break;
		if (!i || rule->level != rule[-1].level)
			seq_printf(file, "LEVEL %d\n", rule->level);
		warning = warning_for(targets, i);
		if (warning)
			seq_printf(file, "# warning: %s\n", warning);
		seq_printf(file, "%.*s %.*s\n", rule->file.length, rule->file.text,
			   rule->function.length, rule->function.text);
	}
	mutex_unlock(&cps_level_lock);
}

void cps_targets_refuse(const struct cps_rule_parser *parser, const char *origin)
{
	pr_err("%s: line %u: %s. The rules are unchanged.\n", origin, parser->line, parser->error);
}

static void free_targets(struct targets *targets)
{
	if (targets)
		kvfree(targets->text);
	kvfree(targets);
}

static struct targets *parse_targets(const char *text, size_t size, const char *origin)
{
	struct cps_rule_parser parser = {};
	struct targets *targets;

	if (cps_rules_parse(&parser, text, size)) {
		cps_targets_refuse(&parser, origin);
		return ERR_PTR(-EINVAL);
	}

	targets = kvmalloc(struct_size(targets, rules, parser.count), GFP_KERNEL);
	if (!targets)
		return ERR_PTR(-ENOMEM);
	targets->count = parser.count;
	targets->text = kvmalloc(size, GFP_KERNEL);
	if (!targets->text) {
		free_targets(targets);
		return ERR_PTR(-ENOMEM);
	}
	memcpy(targets->text, text, size);
	parser = (struct cps_rule_parser){ .rules = targets->rules };
	cps_rules_parse(&parser, targets->text, size);
	return targets;
}

int cps_targets_set(const char *text, size_t size, const char *origin)
{
	struct targets *old, *targets = parse_targets(text, size, origin);

	if (IS_ERR(targets))
		return PTR_ERR(targets);

	mutex_lock(&cps_level_lock);
	old = locked_targets();
	rcu_assign_pointer(current_targets, targets);
	switch_to_level(CPS_LEVEL_TARGET);
	log_warnings();
	mutex_unlock(&cps_level_lock);

	if (old)
		synchronize_rcu();
	free_targets(old);
	return 0;
}

static int read_targets(struct file *file, const char *path)
{
	/* One byte past the limit, so that the parser refuses it. */
	const size_t room = CPS_MAX_RULES_TEXT + 1;
	char *text = kvmalloc(room, GFP_KERNEL);
	loff_t size = 0;
	ssize_t ret;

	if (!text)
		return -ENOMEM;
	do {
		ret = kernel_read(file, text + size, room - size, &size);
	} while (ret > 0 && size < room);
	if (ret < 0)
		pr_err("%s: cannot read it (error %zd)\n", path, ret);
	else
		ret = cps_targets_set(text, size, path);
	kvfree(text);
	return ret;
}

int cps_read_target_file(const char *path)
{
	/* O_NONBLOCK: a FIFO must be refused, not waited for. */
	struct file *file = filp_open(path, O_RDONLY | O_NONBLOCK, 0);
	int ret = -EINVAL;

	if (IS_ERR(file)) {
		pr_err("%s: cannot open it (error %ld); give the target file's absolute path\n",
		       path, PTR_ERR(file));
		return PTR_ERR(file);
	}
	if (S_ISREG(file_inode(file)->i_mode))
		ret = read_targets(file, path);
	else
		pr_err("%s: a target file must be a regular file\n", path);
	filp_close(file, NULL);
	return ret;
}
EXPORT_SYMBOL_GPL(cps_read_target_file);

static void release_sites(const struct kernel_param *parameters, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct cps_site *site = site_of(&parameters[i]);

		if (site)
			site->cps_function->loaded_sites--;
	}
}

/* Returns the number of sites, or -ENOMEM. */
static int adopt_sites(const struct kernel_param *parameters, unsigned int count,
		       const char *module)
{
	int sites = 0;

	/* The compiler emits a file's statics last to first. */
	for (unsigned int i = count; i--;) {
		struct cps_site *site = site_of(&parameters[i]);

		if (!site)
			continue;
		site->cps_function = cps_function_get(site, module);
		if (!site->cps_function) {
			release_sites(&parameters[i + 1], count - i - 1);
			return -ENOMEM;
		}
		site->cps_function->loaded_sites++;
		sites++;
	}
	return sites;
}

static int add_unit(const struct kernel_param *parameters, unsigned int count, const char *module)
{
	struct traced_unit *unit;
	int ret;

	mutex_lock(&cps_level_lock);
	ret = adopt_sites(parameters, count, module);
	if (ret <= 0)
		goto unlock;

	unit = kmalloc(sizeof(*unit), GFP_KERNEL);
	if (!unit) {
		release_sites(parameters, count);
		ret = -ENOMEM;
		goto unlock;
	}
	unit->parameters = parameters;
	unit->count = count;
	list_add_tail(&unit->list, &units);
	cps_options_mark_functions();
	apply_levels(unit);
	log_warnings();
unlock:
	mutex_unlock(&cps_level_lock);
	return min(ret, 0);
}

#ifdef CONFIG_MODULES
static void remove_unit(const struct kernel_param *parameters)
{
	struct traced_unit *unit;

	mutex_lock(&cps_level_lock);
	list_for_each_entry(unit, &units, list) {
		if (unit->parameters != parameters)
			continue;
		release_sites(parameters, unit->count);
		list_del(&unit->list);
		kfree(unit);
		break;
	}
	mutex_unlock(&cps_level_lock);
}
#endif

/*
 * A module is COMING before its init runs, and GOING after its exit. The jump
 * labels' own notifier has a higher priority, so the keys are ready.
 */
static int module_event(struct notifier_block *block, unsigned long state, void *data)
{
#ifdef CONFIG_MODULES
	struct module *module = data;

	if (state == MODULE_STATE_COMING)
		return notifier_from_errno(add_unit(module->kp, module->num_kp, module->name));
	if (state == MODULE_STATE_GOING)
		remove_unit(module->kp);
#endif
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = {
	.notifier_call = module_event,
};

int cps_level_init(void)
{
	int ret = register_module_notifier(&module_notifier);

#ifndef MODULE
	if (!ret)
		ret = add_unit(__start___param, __stop___param - __start___param, "vmlinux");
#endif
	return ret;
}

/* Every traced module holds this one, so none is left. */
void cps_level_exit(void)
{
	unregister_module_notifier(&module_notifier);
	common_level = CPS_LEVEL_OFF;
	free_targets(rcu_replace_pointer(current_targets, NULL, true));
}
