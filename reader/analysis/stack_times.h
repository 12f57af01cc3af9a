/* SPDX-License-Identifier: GPL-2.0 */
/* The time that calls took, by their user stack. Calls that have none are left out. */
#ifndef ANALYSIS_STACK_TIMES_H
#define ANALYSIS_STACK_TIMES_H

#include "model/observer.h"
#include "util/map.h"

/* Past this many rows, further stacks share one for each type of call. */
#define STACK_ROWS_MAX (1 << 14)
/* A call site is this many frames, from the innermost that is outside the C library. */
#define SITE_FRAMES 4

struct stack_time {
	char program[IOTRACE_COMM_SIZE + 1];
	enum operation_type type;
	struct user_stack *stack; /* NULL in a shared row */
	uint64_t calls, ns, max_ns;
	uint64_t reason_ns[REASONS];
};

/* Starts zeroed. */
struct stack_times {
	struct map rows;
};

/* @call has a stack. Returns 0, or -ENOMEM having reported it. */
int stack_times_add(struct stack_times *times, const struct operation *call);
void stack_times_free(struct stack_times *times);

/*
 * Copies of the rows, the longest first; or NULL, having reported that memory ran out. Free the
 * result. With @by_site, those of one program, type and call site are added up.
 */
struct stack_time *stack_times_rank(const struct stack_times *times, bool by_site, size_t *count);
/* The index of the first frame of its call site. */
unsigned int site_start(const struct user_stack *stack);

/*
 * For flame graphs: adds the row's program and then its frames, outermost first, to @names. Each
 * ends in a zero.
 */
void stack_time_names(const struct stack_time *row, struct buffer *names);

#endif
