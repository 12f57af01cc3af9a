/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one blktrace file, in either byte order, and steps over what is damaged. */
#ifndef TRACE_BLKTRACE_STREAM_H
#define TRACE_BLKTRACE_STREAM_H

#include "trace/blktrace/text.h"

struct blktrace_extent {
	uint64_t offset, length;
};

/* The caller sets the first group. */
struct blktrace_stream {
	char *path;
	int cpu; /* from the name of a per-CPU file; -1 for a dump */
	FILE *spool; /* if set, the data is here and .path only names it */
	struct blktrace_extent *extents; /* where in that file */
	size_t extent_count, extent_capacity;
	struct blkparse_facts *text; /* if the events came from blkparse's text */
	size_t capacity; /* of the buffer: 4 KiB or more */
	bool quiet; /* about damage */
	bool any_order; /* an event that goes back in time is no damage */

	struct blktrace_event event;
	uint64_t time; /* of the event, never falling */
	uint32_t missing; /* events that the sequence numbers skip just before it */
	unsigned int damages;
	uint64_t last_turn; /* the caller's */

	unsigned char *buffer;
	size_t position, length;
	uint64_t buffer_offset;
	size_t extent; /* the next to read, and how much of it has been */
	uint64_t extent_done;
	uint32_t sequence, device;
	bool at_end;
};

/* Whether these four bytes are blktrace's magic number, of any version. */
bool blktrace_is_magic(const void *bytes);

/* Returns 0, or -ENOMEM having reported it. */
int blktrace_add_extent(struct blktrace_stream *stream, uint64_t offset, uint64_t length);
/* A silent copy of a stream that has yet to be read. Only its buffer is to be freed. */
struct blktrace_stream blktrace_stream_preview(const struct blktrace_stream *stream);

static inline uint64_t blktrace_stream_offset(const struct blktrace_stream *stream)
{
	return stream->buffer_offset + stream->position;
}

/* Returns 1 with the next event, 0 at the end, or a negative errno that it has reported. */
int blktrace_stream_next(struct blktrace_stream *stream);
void blktrace_stream_free(struct blktrace_stream *stream);

#endif
