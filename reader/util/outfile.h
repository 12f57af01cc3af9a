/* SPDX-License-Identifier: GPL-2.0 */
/* An output file that replaces what was at its path only once it is whole. */
#ifndef UTIL_OUTFILE_H
#define UTIL_OUTFILE_H

#include <stdint.h>
#include <stdio.h>

/* Starts zeroed. Functions that return an error have reported it. */
struct outfile {
	FILE *stream;
	char *path;
	char *draft; /* where it is until it is whole; NULL for a pipe or device */
};

/* "-" is standard output. A draft can also be read and rewritten through its descriptor. */
int outfile_open(struct outfile *file, const char *path);
/* Whether every write so far succeeded. Cheap enough for every row. */
int outfile_check(struct outfile *file);
int outfile_flush(struct outfile *file);
int outfile_commit(struct outfile *file);
/* Harmless after a commit, and on a file that was never opened. */
void outfile_discard(struct outfile *file);

/* Makes @path and its parents, as mkdir -p does. */
int outfile_make_directory(const char *path);

/* In decimal, at a fraction of what fprintf() costs. */
void outfile_number(struct outfile *file, uint64_t value);

#endif
