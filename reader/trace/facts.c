// SPDX-License-Identifier: GPL-2.0
#include "trace/facts.h"

#include <string.h>

const char *hook_failure(const struct iotrace_hook_state *hook)
{
	switch (-hook->error) {
	case EPROTO:
		return "its parameters in this kernel are not those that this iotrace knows";
	case ENODATA:
		return "there is no BTF to check its parameters against";
	case HOOK_BYPASSED:
		return "some calls bypass it";
	default:
		return strerror(-hook->error);
	}
}

bool hook_name_ends_with(const char *name, const char *end)
{
	return strlen(name) >= strlen(end) && !strcmp(name + strlen(name) - strlen(end), end);
}

#define FOR_RING "Record again with a larger buffer (-b) or fewer events (-d, -p, -l)."
#define FOR_SLOTS \
	"The table of threads filled: raise /sys/module/iotrace/parameters/task_slots, and record again."
#define FOR_KPROBES \
	"Kprobes missed calls made inside other kprobes: record again with --attach ftrace."

const char *loss_remedy(unsigned int causes)
{
	static const char *const remedies[IOTRACE_LOST_CAUSES + 1] = {
		[0] = FOR_RING,
		[IOTRACE_LOST_RING_FULL] = FOR_RING,
		[IOTRACE_LOST_NO_SLOT] = FOR_SLOTS,
		[IOTRACE_LOST_NESTED] = FOR_KPROBES,
		[IOTRACE_LOST_RING_FULL | IOTRACE_LOST_NO_SLOT] = FOR_RING " " FOR_SLOTS,
		[IOTRACE_LOST_RING_FULL | IOTRACE_LOST_NESTED] = FOR_RING " " FOR_KPROBES,
		[IOTRACE_LOST_NO_SLOT | IOTRACE_LOST_NESTED] = FOR_SLOTS " " FOR_KPROBES,
		[IOTRACE_LOST_CAUSES] = FOR_RING " " FOR_SLOTS " " FOR_KPROBES,
	};

	return remedies[causes & IOTRACE_LOST_CAUSES];
}
