/* SPDX-License-Identifier: GPL-2.0 */
/* One line of a trace, as the runtime's format.c writes it. */
#ifndef CPS_LINE_H
#define CPS_LINE_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CALL_DEPTH 4096

enum line_kind {
	LINE_ENTRY,
	LINE_EXIT,
	LINE_MESSAGE,
};

/* Its strings point into the text that was parsed. */
struct line {
	enum line_kind kind;
	uint64_t time_ns;
	unsigned int cpu, pid, depth;
	char task[32], context[8];
	const char *function; /* "file.c->name" */
	const char *text; /* an entry's arguments, or the message */
	/* Of an exit. */
	uint64_t duration_ns;
	const char *result; /* as in "-22 (EINVAL)", or NULL */
	unsigned int return_line;
	int error; /* the negative errno in the result, or 0 */
};

/* Cuts @text, which has no newline, into pieces. Returns false if it is no such line. */
bool parse_line(char *text, struct line *line);

#endif /* CPS_LINE_H */
