/* SPDX-License-Identifier: GPL-2.0 */
/* A program's stack as a trace holds it: the text of a USER_STACK record. See docs/archive.md. */
#ifndef TRACE_USER_STACK_H
#define TRACE_USER_STACK_H

#include <limits.h>

#include "trace/record.h"
#include "util/buffer.h"

#define USER_STACK_DEPTH_MAX 128
#define USER_STACK_TEXT_MAX (TEXTS_MAX - 1)
/* A USER_STACK's number is below this, and holds until another takes it. */
#define USER_STACK_SLOTS 1024

/* A name that is not known is "". */
struct user_frame {
	const char *function;
	const char *object; /* the program or library, by the path that its process saw */
	const char *build_id;
	uint64_t offset; /* of the return address, in the object's own addresses */
};

struct user_stack {
	unsigned int references;
	uint64_t key; /* It differs if the stacks do. */
	bool cut; /* Its outermost frames are missing. */
	unsigned int depth;
	struct user_frame frames[]; /* innermost first */
};

/* Adds as many of the frames to @text as a record can hold, and returns how many that is. */
unsigned int user_stack_format(const struct user_frame *frames, unsigned int depth,
			       struct buffer *text);
/* Takes any @text, and cuts the stack at a damaged line. NULL if memory ran out. */
struct user_stack *user_stack_parse(const char *text, bool cut);

/* Whoever is shown a stack may keep it by taking a reference. Both take NULL. */
struct user_stack *user_stack_get(const struct user_stack *stack);
void user_stack_put(struct user_stack *stack);

struct frame_place {
	char text[NAME_MAX + 32];
};

/* "libc.so.6+0x1f3a0" */
struct frame_place user_frame_place(const struct user_frame *frame);
/* Adds the function's name, or else its place. */
void user_frame_label(const struct user_frame *frame, struct buffer *text);

/* "over_rate", and "more than 1,000 a second were wanted" */
const char *stack_outcome_name(enum iotrace_stack_outcome outcome);
const char *stack_outcome_meaning(enum iotrace_stack_outcome outcome);

#endif
