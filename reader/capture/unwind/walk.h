/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a snapshot into frames, by its objects' call frame information alone. It guesses nothing. */
#ifndef CAPTURE_UNWIND_WALK_H
#define CAPTURE_UNWIND_WALK_H

#include "capture/unwind/object.h"
#include "trace/user_stack.h"

/* It has no pointers, so that two processes can share it. */
struct walked_stack {
	uint32_t depth;
	uint32_t whole; /* The walk came to the thread's first frame. */
	struct walked_frame {
		uint64_t offset;
		char function[FUNCTION_SIZE], object[OBJECT_PATH_SIZE], build_id[BUILD_ID_SIZE];
	} frames[USER_STACK_DEPTH_MAX];
};

/* @find gives the object of a mapping that is of a file, or NULL. It must last until the next call. */
void walk_stack(const struct iotrace_snapshot *snapshot,
		const struct object *(*find)(void *context, unsigned int mapping), void *context,
		struct walked_stack *stack);

#endif
