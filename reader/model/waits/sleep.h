/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_WAITS_SLEEP_H
#define MODEL_WAITS_SLEEP_H

#include "model/waits/served.h"
#include "model/waits/stacks.h"

/* A SLEEP record, with what it refers to. */
struct sleep {
	const struct iotrace_record *record;
	struct thread *thread;
	const struct known_stack *stack;
	struct span asleep, ready;
	const struct known_task *waker;
	const struct served *request; /* whose end is taken to have ended it */
	bool own_request;
};

#endif
