// SPDX-License-Identifier: GPL-2.0
/* Any text as a rule of --trigger. One that is accepted must have a condition, and be usable. */
#include <errno.h>
#include <stdlib.h>

#include "run/flight/trigger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct file file = { .path = "/var/lib/db/wal.log" };
	const struct operation quick = { .file = &file, .has_result = true, .has_latency = true };
	char *text = strndup((const char *)data, size);
	struct trigger_rules rules = { 0 };

	if (text && !option_trigger(&rules, text)) {
		struct operation failed = quick;

		failed.result = -(rules.list[0].error ?: EIO);
		failed.latency_ns = UINT64_MAX;
		if (rule_for_call(&rules, &quick) || (!rule_for_call(&rules, &failed) &&
						      !rules.list[0].types && !rules.list[0].glob))
			abort();
	}
	free(text);
	return 0;
}
