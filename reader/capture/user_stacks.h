/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread unwinds the module's snapshots as they come, ahead of the stream of records. When the
 * stream reaches a call's CALL_STACK, the frames take the place of the snapshot's number.
 */
#ifndef CAPTURE_USER_STACKS_H
#define CAPTURE_USER_STACKS_H

#include "capture/control.h"

/* The frames are not ready. Nothing was passed on, so give the same record again. */
#define USER_STACKS_NOT_READY 1

struct user_stacks;

/* Errors are reported, here and below. */
int user_stacks_start(struct user_stacks **stacks, struct control *control);
/*
 * Gives @sink a CALL_STACK @record, after the USER_STACK that it needs, if the sink lacks that. It
 * waits a few milliseconds for the frames. If @hurried, or once it has held the stream up for too
 * long, it counts the stack as skipped instead.
 */
int user_stacks_pass(struct user_stacks *stacks, unsigned int cpu,
		     const struct iotrace_record *record, bool hurried,
		     const struct record_sink *sink);
/* Returns false if the thread is stuck, and so may yet use the control. */
bool user_stacks_stop(struct user_stacks *stacks);

#endif
