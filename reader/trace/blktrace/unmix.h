/* SPDX-License-Identifier: GPL-2.0 */
/* What `blktrace -o -` writes is a buffer from one CPU, then one from another, in no order. */
#ifndef TRACE_BLKTRACE_UNMIX_H
#define TRACE_BLKTRACE_UNMIX_H

#include "trace/blktrace/files.h"

/*
 * Replaces each such stream with one for each of its CPUs and devices. Returns 0, or a negative
 * errno that it has reported.
 */
int blktrace_unmix(struct blktrace_files *files);

#endif
