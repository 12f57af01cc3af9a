/* SPDX-License-Identifier: GPL-2.0 */
/* One end of the period that the user asks about. */
#ifndef TRACE_BOUND_H
#define TRACE_BOUND_H

#include "trace/info.h"

enum bound_kind {
	BOUND_NONE,
	BOUND_SINCE_START,
	BOUND_WALL_CLOCK
};

struct time_bound {
	enum bound_kind kind;
	uint64_t ns;
	const char *text; /* as it was given */
};

/* On the records' clock. */
static inline uint64_t resolve_bound(const struct trace_info *info, const struct time_bound *bound,
				     uint64_t otherwise)
{
	uint64_t since_start = bound->ns, time;

	if (bound->kind == BOUND_NONE)
		return otherwise;
	if (bound->kind == BOUND_WALL_CLOCK) {
		if (bound->ns < info->wall_start_ns)
			return 0;
		since_start -= info->wall_start_ns;
	}
	return __builtin_add_overflow(info->start_ns, since_start, &time) ? UINT64_MAX : time;
}

#endif
