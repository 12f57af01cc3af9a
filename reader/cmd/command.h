/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands share: exit statuses, and a table of options that drives parsing and help. */
#ifndef CMD_COMMAND_H
#define CMD_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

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

/* Either numbers, for a target that is a uint64_t, or words, whose index goes to an unsigned int. */
struct option_values {
	const char *refusal; /* a format that is given the bad value */
	int (*parse)(const char *text, uint64_t *number);
	uint64_t least, most;
	const char *words[8];
};

struct option_spec {
	char letter; /* or 0 */
	const char *name; /* the long form; NULL ends a table */
	const char *value; /* its name in the help; NULL if the option takes none */
	const char *help;
	/* Returns 0, or a negative errno that it has reported. */
	int (*set)(void *target, const char *value);
	size_t offset; /* of the target within the group's settings */
	const struct option_values *values; /* in place of .set */
};

/* For .set: the target is a bool, or a const char *. */
int option_flag(void *target, const char *value);
int option_string(void *target, const char *value);
/* As .set does, for one of @values. */
int option_take(const struct option_values *values, void *target, const char *value);

/* A number of rows, above 0. */
extern const struct option_values row_counts;

struct command_line {
	const char *usage; /* "logs TRACE -o DIR" */
	const char *about; /* lines that follow it in the help */
	struct {
		const struct option_spec *options; /* may be NULL */
		void *settings;
	} groups[2];
	bool needs_trace; /* as an operand */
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
