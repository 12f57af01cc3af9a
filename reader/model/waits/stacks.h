/* SPDX-License-Identifier: GPL-2.0 */
/* What a sleeper's kernel stack says that it was waiting for. */
#ifndef MODEL_WAITS_STACKS_H
#define MODEL_WAITS_STACKS_H

#include "model/observer.h"

/* Where the stack does not settle the reason, the request that ended the sleep does. */
enum awaited {
	AWAITS_NO_REQUEST,
	AWAITS_OWN_REQUEST,
	AWAITS_PAGE, /* Any task may have submitted the request for it. */
	AWAITS_UNLISTED, /* No row of the table fits. */
};

/* What else a stack shows, wherever it slept. */
enum {
	STACK_HAS_OWNER = 0x01, /* It waits for a lock whose owner the module can read. */
	STACK_IN_FILE_SYSTEM = 0x02,
	STACK_AFTER_RETURN = 0x04, /* The system call has returned already, or never will. */
	STACK_IN_ASYNC_CALL = 0x08, /* It is issuing an AIO or io_uring request. */
	STACK_IN_AIO_FSYNC = 0x10,
	STACK_PLUMBING = 0x20, /* Of one function: it sleeps on behalf of its caller. */
};

struct known_stack {
	enum wait_reason reason; /* if no request says otherwise */
	enum awaited awaited;
	unsigned int marks; /* STACK_* */
	const char *site; /* the innermost function that is not plumbing */
	char functions[]; /* as the record has them */
};

/* @functions has one to a line, innermost first. Free the result; NULL if memory ran out. */
struct known_stack *stack_classify(const char *functions);

#endif
