// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/stringhash.h>

#include "function.h"

LIST_HEAD(cps_functions);
static DEFINE_HASHTABLE(functions_by_name, 10);

static unsigned int count_arguments(const struct cps_site *site)
{
	unsigned int count = 0;

	while (site->cps_argument_types[count])
		count++;
	return count;
}

static bool describes(const struct cps_function *function, const struct cps_site *site,
		      const char *module)
{
	return !strcmp(function->name, site->cps_name) && !strcmp(function->path, site->cps_path) &&
	       !strcmp(function->module, module) &&
	       !strcmp(function->argument_names, site->cps_argument_names) &&
	       !memcmp(function->argument_types, site->cps_argument_types,
		       function->argument_count * sizeof(u32));
}

static void free_function(struct cps_function *function)
{
	free_percpu(function->calls);
	kfree(function->module);
	kfree(function->path);
	kfree(function->name);
	kfree(function->argument_names);
	kfree(function);
}

static struct cps_function *copy_site(const struct cps_site *site, const char *module)
{
	unsigned int count = count_arguments(site);
	struct cps_function *function;

	function = kzalloc(struct_size(function, argument_types, count), GFP_KERNEL);
	if (!function)
		return NULL;

	function->argument_count = count;
	memcpy(function->argument_types, site->cps_argument_types, count * sizeof(u32));
	function->calls = alloc_percpu(u64);
	function->module = kstrdup(module, GFP_KERNEL);
	function->path = kstrdup(site->cps_path, GFP_KERNEL);
	function->name = kstrdup(site->cps_name, GFP_KERNEL);
	function->argument_names = kstrdup(site->cps_argument_names, GFP_KERNEL);
	if (!function->calls || !function->module || !function->path || !function->name ||
	    !function->argument_names) {
		free_function(function);
		return NULL;
	}
	return function;
}

struct cps_function *cps_function_get(const struct cps_site *site, const char *module)
{
	u32 key = full_name_hash(NULL, site->cps_name, strlen(site->cps_name));
	struct cps_function *function;

	hash_for_each_possible(functions_by_name, function, hash, key)
		if (describes(function, site, module))
			return function;

	function = copy_site(site, module);
	if (function) {
		hash_add(functions_by_name, &function->hash, key);
		list_add_tail(&function->list, &cps_functions);
	}
	return function;
}

u64 cps_function_calls(const struct cps_function *function)
{
	u64 calls = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		calls += READ_ONCE(*per_cpu_ptr(function->calls, cpu));
	return calls;
}

void cps_functions_free(void)
{
	struct cps_function *function, *next;

	list_for_each_entry_safe(function, next, &cps_functions, list)
		free_function(function);
}
