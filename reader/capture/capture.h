/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel as a source of records. Errors are reported. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include "capture/control.h"
#include "capture/symbols.h"
#include "util/map.h"

struct capture {
	struct capture_options options; /* with the buffer size chosen */
	struct device_filter devices;
	struct hook_states hooks;
	struct trace_info info; /* of a run that begins with the capture; it has no stamp */
	struct progress progress;
	uint64_t reached; /* the sink has had every record up to this time */
	bool finished; /* and there will be no more */
	uint64_t awaited_ns; /* The caller may set this: it is waiting for .reached to get here. */

	struct control *control;
	struct merge *merge;
	struct drain *drain;
	struct mounts *mounts;
	const struct record_sink *sink;
	struct map described_devices;
	struct map new_devices; /* the module's DEVICE records, until each device is first used */
	struct symbols symbols;
	struct user_stacks *user_stacks; /* NULL unless they are wanted */
	struct iotrace_record awaiting; /* a CALL_STACK whose frames are not ready; or zeroed */
	unsigned int awaiting_cpu;
	uint64_t last_devices; /* the disk and partition of the last block record */
	uint64_t steps_over_ns; /* by when the last STEPS has ended */
	uint64_t next_hook_check;
};

/* Does all that can fail for want of a module, a permission or a device, and attaches nothing. */
int capture_open(struct capture *capture, const struct capture_options *options);
/* Attaches the hooks, and names any that failed. Events flow from here on. */
int capture_start(struct capture *capture);
/* Gives @sink what is ready, waiting a moment for some. It does not call .begin. */
int capture_pump(struct capture *capture, const struct record_sink *sink);
/* Pump on until .finished. Then .progress.time is when it stopped. */
int capture_stop(struct capture *capture);
/* Takes a zeroed one too. */
void capture_close(struct capture *capture);

#endif
