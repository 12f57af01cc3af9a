/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_FUNCTION_H
#define _CPS_FUNCTION_H

#include <linux/list.h>

#include "../cps-tracer.h"

/*
 * The runtime's copy of a site. Records point here, so it outlives the traced
 * module, and serves again when that module is loaded again.
 */
struct cps_function {
	u64 __percpu *calls;
	int level;
	unsigned int argument_count;
	unsigned int loaded_sites;
	struct list_head list;
	struct hlist_node hash;
	const char *module, *path, *name, *argument_names;
	u32 argument_types[];
};

/* In the order of loading. All of this is under cps_level_lock. */
extern struct list_head cps_functions;

struct cps_function *cps_function_get(const struct cps_site *site, const char *module);
u64 cps_function_calls(const struct cps_function *function);
void cps_functions_free(void);

#endif /* _CPS_FUNCTION_H */
