/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output file is written as a draft, which replaces what was at its path only once it is whole.
 * It never replaces one of the command's inputs. Functions that return an error have reported it.
 */
#ifndef UTIL_OUTFILE_H
#define UTIL_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>

/* Starts zeroed. */
struct outfile {
	FILE *stream;
	char *path;
	char *draft; /* where it is until it is whole; NULL for a pipe or device */
	int directory; /* owned, unless it is AT_FDCWD */
	size_t name_offset; /* where the part of both paths that is within .directory begins */
	bool quiet; /* about failed writes */
};

/* Marks a file as an input. Fails if standard output leads into it. */
int outfile_protect(const char *path);
/* Fails if @path is an input, by any name or link. For what changes files without a draft. */
int outfile_check_target(const char *path);
/* Whether any output has been refused for being an input, which is an error of usage. */
bool outfile_refused_input(void);

/* "-" is standard output. A draft can also be read and rewritten through its descriptor. */
int outfile_open(struct outfile *file, const char *path);
/*
 * A draft that only its owner can read, and that replaces a link rather than follow it. It takes
 * over @directory, which holds the last component of @path, or is AT_FDCWD.
 */
int outfile_open_private(struct outfile *file, int directory, const char *path);
/* These give up a draft's descriptor and get it again, for sets of very many files. */
int outfile_suspend(struct outfile *file);
int outfile_resume(struct outfile *file);

/* Whether every write so far succeeded. Cheap enough for every row. */
int outfile_check(struct outfile *file);
int outfile_flush(struct outfile *file);
int outfile_sync(struct outfile *file);
int outfile_commit(struct outfile *file);
/* Harmless after a commit, and on a file that was never opened. */
void outfile_discard(struct outfile *file);

/* Makes @path and its parents, as mkdir -p does. */
int outfile_make_directory(const char *path);

#endif
