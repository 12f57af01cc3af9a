/* SPDX-License-Identifier: GPL-2.0 */
/* One blktrace event, and how it reads as a block record. */
#ifndef TRACE_BLKTRACE_EVENT_H
#define TRACE_BLKTRACE_EVENT_H

#include <linux/blktrace_api.h>

#include "trace/record.h"

/* Its per-CPU files are PREFIX.blktrace.0 and so on. */
#define BLKTRACE_INFIX ".blktrace."

/* The header is in this machine's byte order. A longer payload is one that nothing here needs. */
struct blktrace_event {
	struct blk_io_trace header;
	union {
		struct blk_io_trace_remap remap;
		__be64 number; /* of a split or an unplug */
		uint32_t wall_clock[2]; /* seconds and nanoseconds */
		char comm[IOTRACE_COMM_SIZE];
	} payload;
};

static inline bool blktrace_is_note(const struct blk_io_trace *header)
{
	return header->action & BLK_TC_ACT(BLK_TC_NOTIFY);
}

/*
 * Fills in all of @step but its time, task and ids; the .link of a split only tells whether there
 * is one. Returns false if we have no such step.
 */
bool blktrace_decode(const struct blktrace_event *event, struct iotrace_record *step);
/* The reverse, which leaves the sequence number, the pid and the CPU to the caller. */
bool blktrace_encode(const struct iotrace_record *step, struct blktrace_event *event);

#endif
