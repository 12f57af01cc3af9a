/* SPDX-License-Identifier: GPL-2.0 */
/* Talking to the module. Errors are reported, with their remedy. Any thread may call. */
#ifndef CAPTURE_CONTROL_H
#define CAPTURE_CONTROL_H

#include "capture/devices.h"
#include "trace/facts.h"

struct control;

struct progress {
	uint64_t time, lost, own_calls;
	uint32_t channels, loss_causes;
};

/* Finds the module, loading it if it is installed, and takes its one session. */
int control_open(struct control **control);
/* Returns once every hook is detached. */
void control_close(struct control *control);

int control_start(struct control *control, const struct capture_options *options,
		  const struct device_filter *devices, struct hook_states *hooks, uint64_t *time);
int control_sync(struct control *control, struct progress *progress);
int control_stop(struct control *control, struct progress *progress);
/* Has the module record the sleeps, so far, of the calls that are off the CPU. */
int control_report_sleepers(struct control *control);
/* An OWN_FILE record for @fd. */
int control_identify(struct control *control, int fd, struct iotrace_record *record);
/* The functions of the stack with this number, as IOTRACE_A_STACK has them. */
int control_stack(struct control *control, uint32_t number, char text[IOTRACE_TEXT_MAX]);
/* Lets the last one go, and waits a little for the next. Returns 1 if there is one, or else 0. */
int control_snapshot(struct control *control, struct iotrace_snapshot *snapshot);
/* An O_PATH descriptor for a file of that snapshot; or a negative errno, not reported. */
int control_mapped_file(struct control *control, uint32_t mapping);
/* Before the start. Past the last one, the name is empty. */
int control_prototype(struct control *control, uint32_t index, struct iotrace_prototype *prototype);
int control_give_verdict(struct control *control, uint32_t index, uint32_t verdict);
/* Which hooks this thread has entered since the last call, if that one had @watch set. */
int control_witness(struct control *control, uint32_t watch, uint8_t entered[IOTRACE_HOOKS_MAX]);
/* A descriptor; or a negative errno, not reported: -ENOENT if that CPU has not been online. */
int control_open_channel(struct control *control, unsigned int cpu);

#endif
