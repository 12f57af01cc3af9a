/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The merge reads many plain binary files side by side. Data in any other form is first unpacked
 * into one temporary file. Errors are reported.
 */
#ifndef TRACE_BLKTRACE_UNPACK_H
#define TRACE_BLKTRACE_UNPACK_H

#include "trace/blktrace/files.h"

/* In rising order of what they tell, for those that a directory or a tar file is searched for. */
enum blktrace_form {
	FORM_UNKNOWN,
	FORM_TAR,
	FORM_TEXT,
	FORM_BINARY,
};

/* What @fd holds, gzipped or not. Silent. */
enum blktrace_form blktrace_form_of(int fd);
/* Adds the streams in @fd, which is seekable and is called @path. @cpu is as in a stream. */
int blktrace_unpack(struct blktrace_files *files, int fd, const char *path, int cpu);

/*
 * Of the files in a directory or a tar file, the one to read if there is no per-CPU file. Dumps
 * and text all count time from 0, so two cannot be merged. Starts zeroed.
 */
struct blktrace_choice {
	enum blktrace_form form;
	unsigned int count; /* of files in that form */
	int fd;
	char path[PATH_MAX], other_path[PATH_MAX];
};

/* It keeps a descriptor of its own. */
void blktrace_consider(struct blktrace_choice *choice, int fd, const char *path);
/* Adds the chosen file if @wanted, and frees @choice. */
int blktrace_choose(struct blktrace_files *files, struct blktrace_choice *choice,
		    const char *container, bool wanted);

#endif
