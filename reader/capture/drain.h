/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that moves records from the kernel to a merge, and does nothing that could block it. */
#ifndef CAPTURE_DRAIN_H
#define CAPTURE_DRAIN_H

#include "capture/control.h"
#include "trace/merge.h"

/* The last watermark: nothing more will come. */
#define DRAIN_FINISHED UINT64_MAX
/* The longest pause between two rounds, when the channels are empty. */
#define DRAIN_IDLE_NS (100 * NSEC_PER_MSEC)

struct drain;

/* Errors are reported. */
int drain_start(struct drain **drain, struct control *control, struct merge *merge,
		unsigned int cpu_limit, uint64_t buffer_size);
/* Stops the recording. The thread goes on until the channels are empty. */
int drain_stop(struct drain *drain);
/* Has the next round move the watermark, which on an idle machine lags by most of a second. */
void drain_hurry(struct drain *drain);
/* The module's latest figures. Returns the error that ended the thread, if one did. */
int drain_progress(struct drain *drain, struct progress *progress);
void drain_free(struct drain *drain);

#endif
