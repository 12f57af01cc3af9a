/* SPDX-License-Identifier: GPL-2.0 */
/* blktrace data as a source of records. */
#ifndef TRACE_BLKTRACE_BLKTRACE_H
#define TRACE_BLKTRACE_BLKTRACE_H

#include "trace/record.h"

/* Whether @path is a blktrace prefix, a per-CPU file or a `blkparse -d` dump. Silent. */
bool blktrace_recognize(const char *path);

/*
 * Feeds @sink with the events that @paths name, each once. Returns 0, 1 if the data was cut,
 * corrupt or missing a CPU (having warned), or a negative errno (having reported it). @progress, if
 * not NULL, is told now and then how many of the bytes have been read.
 */
int blktrace_replay(char *const *paths, unsigned int count, const struct record_sink *sink,
		    void (*progress)(uint64_t done, uint64_t total));

#endif
