/* SPDX-License-Identifier: GPL-2.0 */
/* How a command reads records, wherever they come from: the kernel, archives or blktrace data. */
#ifndef TRACE_SOURCE_H
#define TRACE_SOURCE_H

#include "trace/bound.h"
#include "trace/record.h"
#include "util/buffer.h"

struct source_options {
	/* Say nothing of losses, cuts or progress: for a second pass, or a full-screen view. */
	bool quiet;
	/*
	 * If set, a trace that is still growing is followed. This is called whenever its end is
	 * reached, and should wait a little: it returns 0 to look again, or 1 to finish.
	 */
	int (*idle)(void *context);
	void *context;
	struct buffer
		*manifest; /* if set, gets the archive's manifest.json, unless it is cut or split */
	struct time_bound from, to; /* a source may leave out what is well outside these */
};

/* The first member of each kind of source. */
struct source {
	/*
	 * Gives @sink the whole trace. Returns 0; 1 if it is cut or damaged, having given what it
	 * could and warned; or a negative errno that it has reported.
	 */
	int (*read)(const struct source *source, const struct source_options *options,
		    const struct record_sink *sink);
};

/* For a source that is read from files, to call now and then. */
void source_progress(const struct source_options *options, uint64_t done, uint64_t total);

#endif
