/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds snapshots in a helper process, which it replaces if that dies or hangs. */
#ifndef CAPTURE_UNWIND_UNWINDER_H
#define CAPTURE_UNWIND_UNWINDER_H

#include "trace/user_stack.h"

/* The subcommand that makes this program the helper. */
#define UNWIND_HELPER "unwind-helper"

struct unwinder;

/* A descriptor, perhaps O_PATH, for the file of that mapping of the snapshot; or a negative errno. */
typedef int mapped_file_opener(void *context, unsigned int mapping);

/* Errors are reported. The helper is a child of the thread that calls unwinder_run(). */
int unwinder_new(struct unwinder **unwinder, mapped_file_opener *open_file, void *context);
void unwinder_free(struct unwinder *unwinder);

/* Where to put the next snapshot. That memory is left out of swap and of core dumps. */
struct iotrace_snapshot *unwinder_snapshot(struct unwinder *unwinder);
/* Adds a USER_STACK's text to @text. Returns false if no helper would do the job. */
bool unwinder_run(struct unwinder *unwinder, struct buffer *text, bool *cut);

/* Returns 0, or an error that it has reported. */
int unwind_helper_main(void);

#endif
