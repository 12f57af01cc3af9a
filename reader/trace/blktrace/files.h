/* SPDX-License-Identifier: GPL-2.0 */
/* From the names on a command line to the blktrace files behind them. */
#ifndef TRACE_BLKTRACE_FILES_H
#define TRACE_BLKTRACE_FILES_H

#include "trace/blktrace/stream.h"

/* Starts zeroed. */
struct blktrace_files {
	struct blktrace_stream *streams;
	size_t count, capacity;
	uint64_t bytes;
	bool missing_cpu; /* a warning has named it */

	struct file_identity *seen; /* of each stream */
	size_t seen_capacity;
};

/*
 * Adds a dump, or the whole set that a prefix or any one of its files names, unless it is there
 * already. Returns 0, or a negative errno that it has reported.
 */
int blktrace_files_add(struct blktrace_files *files, const char *path);
void blktrace_files_free(struct blktrace_files *files);

/* Calls @visit, until it returns other than 0, with each file of a set and the CPU in its name. */
int blktrace_visit_set(const char *prefix, int (*visit)(void *context, const char *path, int cpu),
		       void *context);

#endif
