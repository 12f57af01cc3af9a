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
