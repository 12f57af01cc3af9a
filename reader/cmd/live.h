/* SPDX-License-Identifier: GPL-2.0 */
/* Watching the running machine, and keeping nothing. */
#ifndef CMD_LIVE_H
#define CMD_LIVE_H

#include "cmd/input.h"

/*
 * Records with the default options and @input's filters, and tells @observers. @input's idle
 * callback runs some tens of times a second, need not wait, and ends the recording by returning
 * 1; so do SIGINT, SIGTERM and SIGHUP. Errors at the start are reported before any observer's
 * .begin. Returns an exit status.
 */
int live_observe(const struct input *input, const struct observer *observers,
		 unsigned int observer_count);

#endif
