// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/slowest.h"
#include "cmd/input.h"
#include "output/slow/slow.h"
#include "util/units.h"

#define LIMIT_DEFAULT 10

struct settings {
	struct slowest_query query;
	bool json;
};

static const struct option_values limits = { "-n %s: give a whole number from 1 to 1000000",
					     parse_count, 1, 1000000 };

static int add_types(void *target, const char *value)
{
	const char *word = value;

	do {
		size_t length = strcspn(word, ",");
		int type = operation_type_by_name(word, length);

		if (type < 0)
			return fail(
				EINVAL,
				"--op %s: choose among read, write, fsync, open, close, fault, stat, readdir, readlink, unlink, rename, mkdir, rmdir, link, symlink, truncate, fallocate, setattr, xattr, lock, advise, sync and other",
				value);
		*(unsigned int *)target |= 1U << type;
		word += length;
	} while (*word++);
	return 0;
}

static const struct option_spec options[] = {
	{ 'n', "count", "N", "How many to show (default 10)", NULL,
	  offsetof(struct settings, query.limit), &limits },
	{ 0, "op", "OP,...", "Only such as read, fsync, open, fault, stat or sync", add_types,
	  offsetof(struct settings, query.types) },
	{ 0, "json", NULL, "Print JSON", option_flag, offsetof(struct settings, json) },
	{ 0 },
};

int cmd_slow(int argc, char **argv)
{
	struct settings settings = { .query.limit = LIMIT_DEFAULT };
	struct input input = { 0 };
	struct command_line line = {
		.usage = "slow TRACE [-n N] [--op OP] [--path GLOB]",
		.about =
			"Shows the slowest operations, unfinished ones too: why each took its time, who it\n"
			"waited for, its cache misses and its requests.",
		.groups = { { options, &settings }, { input_options, &input } },
		.needs_trace = true,
	};
	struct observer observer;
	struct slowest *slowest;
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	slowest = slowest_create(&settings.query);
	if (!slowest)
		return STATUS_ERROR;
	observer = slowest_observer(slowest);
	status = input_replay(&input, line.operands, line.operand_count, &observer, 1);
	if (is_done(status) && !settings.json)
		slow_print_text(slowest, stdout);
	else if (is_done(status) && slow_print_json(slowest, stdout))
		status = STATUS_ERROR;
	slowest_destroy(slowest);
	return status;
}
