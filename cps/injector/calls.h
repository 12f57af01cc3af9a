/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a saved trace, or a kernel log with one in it, and pairs each exit with its entry. */
#ifndef CPS_CALLS_H
#define CPS_CALLS_H

#include "line.h"

struct frame {
	char *function, *arguments; /* NULL if its entry is not in the trace */
	uint64_t start_ns, children_ns;
	void *note; /* the visitor's, which begins as NULL */
};

struct call {
	const struct line *exit; /* NULL if that is not in the trace */
	const struct line *thread; /* only its task, pid, CPU and context count */
	struct frame *stack; /* from the outermost */
	unsigned int depth; /* stack[depth] is the call's own frame */
	uint64_t own_ns;
};

/* Only @call is needed. They return 0 or -ENOMEM. */
struct call_visitor {
	int (*call)(const struct call *call, void *data); /* as each frame ends */
	int (*message)(const struct line *line, void *data);
	void (*free_note)(void *note);
};

struct trace_summary {
	uint64_t finished_calls, results;
	/* What makes the figures less than the truth. */
	uint64_t lost_records, overwritten_records, unfinished_calls, exits_without_entry;
};

/* Reads the file at @path, or standard input for "-". Explains any failure. */
int read_calls(const char *path, const struct call_visitor *visitor, void *data,
	       struct trace_summary *summary);

/* Warns of each kind of gap. Returns whether the trace is whole. */
bool report_gaps(const char *path, const struct trace_summary *summary);

/* The name of the call at @depth of @call's stack, or "[unknown]". */
const char *function_at(const struct call *call, unsigned int depth);

#endif /* CPS_CALLS_H */
