/* SPDX-License-Identifier: GPL-2.0 */
/* Metadata calls, and the lookup that comes before an open. */
#ifndef MODEL_CALLS_META_H
#define MODEL_CALLS_META_H

#include "model/calls/state.h"

/* Ends the thread's metadata call with the result in @record. */
void meta_end(struct calls *calls, struct thread *thread, const struct iotrace_record *record);
/*
 * Makes the thread's lookup into the open of @file that @record tells of, and returns it. If there
 * is no such lookup, ends any metadata call whose result has been lost, and returns NULL.
 */
noinline struct open_operation *meta_continue(struct calls *calls, struct thread *thread,
					      struct known_file *file,
					      const struct iotrace_record *record);

#endif
