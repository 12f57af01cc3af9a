/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND that is traced. It is forked first, so that the pid filter can name it. */
#ifndef CAPTURE_CHILD_H
#define CAPTURE_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* 0 if there is none, or once it has ended */
	int gate; /* it waits for a byte on this */
	int status; /* as a shell gives it */
};

/* Under sudo it will run as the calling user, unless @as_root. Reports its errors. */
int child_fork(struct child *child, char *const *command, bool as_root);
/* The same for a function, whose result is the exit status. */
int child_fork_function(struct child *child, int (*function)(void *context), void *context);
void child_release(struct child *child);
/* Never waits. */
bool child_has_ended(struct child *child);
/* Ends one that is still there. Having been told to go, it has not failed. */
void child_dismiss(struct child *child);

#endif
