/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands share: exit statuses, and a table of options that drives parsing and help. */
#ifndef CMD_COMMAND_H
#define CMD_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "util/message.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_ERROR = 1,
	STATUS_USAGE = 2,
	STATUS_NOT_WHOLE = 3, /* done, but events were lost, a hook failed or the trace is cut */
	STATUS_FINDING = 4, /* report --fail-on found one */
};

static inline bool is_done(int status)
{
	return status == STATUS_OK || status == STATUS_NOT_WHOLE;
}

struct option_spec {
	char letter; /* or 0 */
	const char *name; /* the long form; NULL ends a table */
	const char *value; /* its name in the help; NULL if the option takes none */
	const char *help;
	/* Returns 0, or a negative errno that it has reported. */
	int (*set)(void *target, const char *value);
	size_t offset; /* of the target within the group's settings */
};

/* For .set: the target is a bool, a const char *, or a size_t above 0. */
int option_flag(void *target, const char *value);
int option_string(void *target, const char *value);
int option_rows(void *target, const char *value);

struct option_group {
	const struct option_spec *options; /* NULL ends a list */
	void *settings;
};

struct command_line {
	const char *usage; /* "logs TRACE -o DIR" */
	const char *about; /* lines that follow it in the help */
	const struct option_group *groups;
	/* Set by the parser: the words that are not options, and how many preceded a "--". */
	char **operands;
	unsigned int operand_count, before_dashes;
};

/* Returns true to go on. Otherwise it printed the help or an error, and *@status says which. */
bool command_parse(struct command_line *line, int argc, char **argv, int *status);

/* Each gets its own name in argv[0], and returns an exit status. */
int cmd_record(int argc, char **argv);
int cmd_logs(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_slow(int argc, char **argv);
int cmd_plot(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_anonymize(int argc, char **argv);

#endif
