/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_FUNCTION_H
#define _CPS_FUNCTION_H

#include <linux/bitops.h>
#include <linux/err.h>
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
	bool is_root; /* below= names it */
	unsigned int loaded_sites;
	struct list_head list;
	struct hlist_node hash;
	const char *module, *path, *name, *argument_names;
	u32 argument_types[];
};

static inline enum cps_kind cps_kind_of(u32 type)
{
	return type & (BIT(CPS_KIND_BITS) - 1);
}

static inline size_t cps_size_of(u32 type)
{
	return type >> CPS_KIND_BITS;
}

static inline bool cps_is_pointer(u32 type)
{
	return cps_kind_of(type) == CPS_KIND_POINTER || cps_kind_of(type) == CPS_KIND_STRING;
}

/* The negative errno that a signed integer or an ERR_PTR() holds, or 0. */
static inline long cps_error_in(u32 type, u64 bits)
{
	s64 value;

	if (cps_kind_of(type) != CPS_KIND_SIGNED && !cps_is_pointer(type))
		return 0;
	value = sign_extend64(bits, cps_size_of(type) * 8 - 1);
	return value < 0 && value >= -MAX_ERRNO ? value : 0;
}

/* In the order of loading. All of this is under cps_level_lock. */
extern struct list_head cps_functions;

struct cps_function *cps_function_get(const struct cps_site *site, const char *module);
u64 cps_function_calls(const struct cps_function *function);
void cps_functions_free(void);

#endif /* _CPS_FUNCTION_H */
