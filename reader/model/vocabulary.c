// SPDX-License-Identifier: GPL-2.0
/* The words that logs, tables and reports use for the model's enums. */
#include "model/observer.h"

const char *cache_outcome_name(enum cache_outcome outcome)
{
	static const char *const names[CACHE_OUTCOMES] = { "hit", "miss", "readahead_used",
							   "readahead_unused", "write" };

	return names[outcome];
}

const char *request_class_name(enum request_class class)
{
	static const char *const names[CLASSES] = { "data",	"readahead", "writeback",
						    "metadata", "journal",   "swap",
						    "flush",	"discard",   "other" };

	return names[class];
}

static const struct {
	const char *name, *meaning;
} reasons[REASONS] = {
#define REASON(constant, name, meaning) { name, meaning },
#include "model/waits/reasons.def"
#undef REASON
};

const char *wait_reason_name(enum wait_reason reason)
{
	return reasons[reason].name;
}

const char *wait_reason_meaning(enum wait_reason reason)
{
	return reasons[reason].meaning;
}

bool operation_changes_metadata(const struct operation *operation)
{
	if (!operation->has_result || operation->result < 0)
		return false;
	return operation_traits[operation->type].changes ||
	       (operation->type == OP_OPEN && (operation->open_flags & OPEN_FLAG_CREAT));
}
