/* SPDX-License-Identifier: GPL-2.0 */
/* blktrace data as a source of records. */
#ifndef TRACE_BLKTRACE_BLKTRACE_H
#define TRACE_BLKTRACE_BLKTRACE_H

#include "trace/source.h"

/* Whether @path is the prefix of per-CPU files, or one of them. Silent. */
bool blktrace_names_set(const char *path);

/* Feeds @sink with the events that @paths name, each once. Returns as a source's .read does. */
int blktrace_replay(char *const *paths, unsigned int count, const struct source_options *options,
		    const struct record_sink *sink);
/* The same for a seekable file that has no path. */
int blktrace_replay_descriptor(int fd, const char *name, const struct source_options *options,
			       const struct record_sink *sink);

#endif
