// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/input.h"
#include "run/directory.h"
#include "run/logs.h"

struct remaking {
	const char *directory;
	int directory_fd;
	struct logs *logs;
	/* The first opens the files, once their names are known, and fills in the second. */
	struct observer observer;
};

static int open_logs(void *context, const struct trace_info *info)
{
	struct remaking *remaking = context;
	int error;

	if (!strcmp(remaking->directory, "-")) {
		error = logs_stream(&remaking->logs, STDOUT_FILENO);
	} else {
		remaking->directory_fd = directory_open(remaking->directory);
		if (remaking->directory_fd < 0)
			return remaking->directory_fd;
		error = logs_create(&remaking->logs, remaking->directory_fd, remaking->directory,
				    info, true);
	}
	if (!error)
		remaking->observer = logs_observer(remaking->logs);
	return error;
}

int cmd_logs(int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ 'o', "output", "DIR", "Write DIR/vfs/log and so on; - prints the events",
		  option_string, offsetof(struct remaking, directory) },
		{ 0 },
	};
	struct remaking remaking = { .directory_fd = -1 };
	struct input input = { .prepare = open_logs,
			       .prepare_context = &remaking,
			       .mentions_filters = true };
	struct command_line line = {
		.usage = "logs TRACE -o DIR [OPTIONS]",
		.about =
			"Makes the three text logs from a trace's archive, as the recording wrote them.",
		.groups = { { specs, &remaking }, { input_options, &input } },
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (!remaking.directory) {
		error_line("logs needs somewhere to write; give -o DIR, or -o - to print them");
		return STATUS_USAGE;
	}
	status = input_replay(&input, line.operands, line.operand_count, &remaking.observer, 1);
	logs_free(remaking.logs);
	if (remaking.directory_fd >= 0)
		close(remaking.directory_fd);
	return status;
}
