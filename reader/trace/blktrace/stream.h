/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one blktrace file, in either byte order, and steps over what is damaged. */
#ifndef TRACE_BLKTRACE_STREAM_H
#define TRACE_BLKTRACE_STREAM_H

#include "trace/blktrace/event.h"

/* The caller sets the first four. */
struct blktrace_stream {
	char *path;
	int cpu; /* from the name of a per-CPU file; -1 for a dump */
	size_t capacity; /* of the buffer: 4 KiB or more */
	bool quiet; /* about damage */

	struct blktrace_event event;
	uint64_t time; /* of the event, never falling */
	uint32_t missing; /* events that the sequence numbers skip just before it */
	unsigned int damages;
	uint64_t last_turn; /* the caller's */

	unsigned char *buffer;
	size_t position, length;
	uint64_t buffer_offset;
	uint32_t sequence, device;
	bool at_end;
};

/* Whether a file starts with blktrace's magic number, of any version. */
bool blktrace_has_magic(const char *path);

/* Returns 1 with the next event, 0 at the end, or a negative errno that it has reported. */
int blktrace_stream_next(struct blktrace_stream *stream);
void blktrace_stream_free(struct blktrace_stream *stream);

#endif
