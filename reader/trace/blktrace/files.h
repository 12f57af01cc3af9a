/* SPDX-License-Identifier: GPL-2.0 */
/* From the names on a command line to the streams of events behind them. Errors are reported. */
#ifndef TRACE_BLKTRACE_FILES_H
#define TRACE_BLKTRACE_FILES_H

#include <limits.h>

#include "trace/blktrace/stream.h"

/* Starts zeroed. */
struct blktrace_files {
	struct blktrace_stream *streams;
	size_t count, capacity;
	bool incomplete; /* a warning has said what is missing */
	FILE *spool; /* holds the streams that had to be unpacked */

	struct file_identity *seen;
	size_t seen_count, seen_capacity;
};

/*
 * Adds a file of any form, the contents of a directory, or the whole set that a prefix or any one
 * of its files names, unless it is there already.
 */
int blktrace_files_add(struct blktrace_files *files, const char *path);
void blktrace_files_free(struct blktrace_files *files);

/* The result holds until the next stream is added. It is NULL if memory ran out. */
struct blktrace_stream *blktrace_add_stream(struct blktrace_files *files, const char *path,
					    int cpu);
/*
 * Puts the per-CPU streams from @first on in order, and warns of missing CPUs. Fails if they were
 * found in a @container, unless that is NULL, and hold two captures of one device.
 */
int blktrace_check_sets(struct blktrace_files *files, size_t first, const char *container);

/* N in PREFIX.blktrace.N or PREFIX.blktrace.N.gz, or else -1. @prefix_length may be NULL. */
int blktrace_cpu_in_name(const char *name, size_t *prefix_length);
/* Calls @visit, until it returns other than 0, with each file of a set and the CPU in its name. */
int blktrace_visit_set(const char *prefix, int (*visit)(void *context, const char *path, int cpu),
		       void *context);

#endif
