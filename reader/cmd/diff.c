// SPDX-License-Identifier: GPL-2.0
#include "cmd/input.h"
#include "output/diff/diff.h"

#define TEXT_GROUPS 10

struct settings {
	bool json;
	unsigned int grouping;
	uint64_t rows; /* 0 for each form's default */
};

static const struct option_spec options[] = {
	{ 0, "by", "KEY", "Compare each process (the default), cgroup, path, directory...",
	  option_grouping, offsetof(struct settings, grouping) },
	{ 'n', "count", "N", "Groups to list (text 10, JSON all)", NULL,
	  offsetof(struct settings, rows), &row_counts },
	{ 0, "json", NULL, "Print JSON in place of text", option_flag,
	  offsetof(struct settings, json) },
	{ 0 },
};

static int run(const struct settings *settings, const struct input *input, char *const *paths,
	       struct diff *diff)
{
	int status = STATUS_OK, error;

	for (int side = 0; side < SIDES; side++) {
		struct observer observer;

		diff->summaries[side] = summary_create(&input->selection, settings->grouping);
		if (!diff->summaries[side])
			return STATUS_ERROR;
		observer = summary_observer(diff->summaries[side], false);
		status = input_replay(input, &paths[side], 1, &observer, 1) ?: status;
		if (!is_done(status))
			return status;
	}
	error = diff_build(diff);
	if (!error && settings->json)
		error = diff_print_json(diff, settings->rows ?: SIZE_MAX, stdout);
	else if (!error)
		error = diff_print_text(diff, settings->rows ?: TEXT_GROUPS, stdout);
	return error ? STATUS_ERROR : status;
}

int cmd_diff(int argc, char **argv)
{
	struct settings settings = { 0 };
	struct input input = { 0 };
	struct diff diff = { 0 };
	struct command_line line = {
		.usage = "diff BEFORE AFTER [--by KEY] [--json]",
		.about =
			"Says what changed from one trace to another, largest first: calls, bytes, hit ratio,\n"
			"latency and findings. Rows are matched by name, and filters apply to both traces.",
		.groups = { { options, &settings }, { input_options, &input } },
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (line.operand_count != SIDES) {
		error_line(
			"diff needs two traces, and blktrace data by its prefix; try 'iotrace-reader %s'",
			line.usage);
		return STATUS_USAGE;
	}
	status = run(&settings, &input, line.operands, &diff);
	diff_free(&diff);
	for (int side = 0; side < SIDES; side++)
		summary_destroy(diff.summaries[side]);
	return status;
}
