/* SPDX-License-Identifier: GPL-2.0 */
/* The trace that a command's arguments name, as a source: archives, or blktrace data. */
#ifndef RUN_STORED_H
#define RUN_STORED_H

#include "trace/source.h"

struct stored_source {
	struct source source;
	char *const *paths; /* "-" is standard input */
	unsigned int path_count; /* at least 1 */
};

struct stored_source stored_source(char *const *paths, unsigned int path_count);
/* Whether @paths make one trace: blktrace's files, or runs of one split recording. */
bool stored_combine(char *const *paths, unsigned int count);

#endif
