// SPDX-License-Identifier: GPL-2.0
#include "trace/types.h"

#include "util/message.h"

const struct operation_traits operation_traits[OP_TYPES] = {
#define OPERATION(name, ...) { #name, sizeof(#name) - 1, __VA_ARGS__ },
#include "trace/operations.def"
};

int operation_type_by_name(const char *name, size_t length)
{
	for (int type = 0; type < OP_TYPES; type++)
		if (operation_traits[type].name_length == length &&
		    !strncasecmp(name, operation_traits[type].name, length))
			return type;
	return -1;
}

#define FIELD(member)                                                       \
	{                                                                   \
		.offset = offsetof(struct iotrace_record, member),          \
		.size = sizeof(((const struct iotrace_record *)0)->member), \
	}

const struct record_type record_types[UINT8_MAX + 1] = {
/* clang-format off */
#define RECORD(type, part, handler, ...) \
	[IOTRACE_##type] = { __VA_ARGS__ },
/* clang-format on */
#include "trace/records.def"
};

noinline int refuse_record(const struct iotrace_record *record)
{
	return fail(
		EPROTO,
		"a record has type %u, which this reader does not know; use a reader and a module of one version",
		record->type);
}
