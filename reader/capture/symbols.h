/* SPDX-License-Identifier: GPL-2.0 */
/* Names for the numbers in SLEEP records, which mean nothing on another machine. */
#ifndef CAPTURE_SYMBOLS_H
#define CAPTURE_SYMBOLS_H

#include "capture/control.h"
#include "util/map.h"

/* Starts zeroed. */
struct symbols {
	struct map stacks, syscalls; /* those that the sink has had */
};

/* Gives @sink the STACK and SYSCALL records that @sleep is the first to need. Errors are reported. */
int symbols_describe(struct symbols *symbols, struct control *control, unsigned int cpu,
		     const struct iotrace_record *sleep, const struct record_sink *sink);
void symbols_free(struct symbols *symbols);

#endif
