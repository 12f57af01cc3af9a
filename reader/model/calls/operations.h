/* SPDX-License-Identifier: GPL-2.0 */
/* The beginning and the end of any operation. */
#ifndef MODEL_CALLS_OPERATIONS_H
#define MODEL_CALLS_OPERATIONS_H

#include "model/calls/state.h"

/* What an operation asks for. Small, since it is made afresh for each one. */
struct operation_arguments {
	enum operation_type type;
	enum iotrace_via via;
	uint64_t offset, size;
	uint32_t open_flags;
	bool has_offset;
};

/* Returns NULL if memory ran out. It is not selected, and @file may be NULL. */
struct open_operation *operation_new(struct calls *calls, struct thread *thread,
				     struct known_file *file,
				     const struct operation_arguments *arguments);
/* The same with a file; and if the filters select it, tells the observers. */
struct open_operation *operation_begin(struct calls *calls, struct thread *thread,
				       struct known_file *file,
				       const struct operation_arguments *arguments);
/* Its result and latency must have been set. The second half of a copy ends with the first. */
void operation_end(struct calls *calls, struct open_operation *operation);
/* For a call whose thread, or whose token, has gone on to something else. */
noinline void operation_end_unanswered(struct calls *calls, struct open_operation *operation);
/* Its thread has left it, and it goes on running. */
void operation_detach(struct open_operation *operation);
/* The thread has moved on from whatever it was doing. */
noinline void operations_leave(struct calls *calls, struct thread *thread);
void operations_finish(struct calls *calls);

#endif
