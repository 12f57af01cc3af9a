/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a saved trace, and pairs each exit with its entry. */
#ifndef CPS_CALLS_H
#define CPS_CALLS_H

#include <stdint.h>
#include <stdio.h>

#define MAX_CALL_DEPTH 4096

struct call {
	const char *task; /* its name, or that of the interrupt's level */
	const char *const *stack; /* from the outermost; "[unknown]" where an entry is missing */
	unsigned int depth; /* stack[depth] is the function itself */
	uint64_t total_ns, own_ns;
};

/* What makes the figures less than the truth. */
struct call_gaps {
	uint64_t lost_records, unfinished_calls, exits_without_entry;
};

/* Calls @visit at each exit, and stops at its first error. @name is for messages. */
int read_calls(FILE *trace, const char *name, int (*visit)(const struct call *call, void *data),
	       void *data, struct call_gaps *gaps);

#endif /* CPS_CALLS_H */
