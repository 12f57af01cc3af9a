/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What instrumented sources need in order to build: the header beside them, and the runtime with
 * one line in their kbuild file. Nothing is remembered: what is still needed is seen on the disk.
 * Directories are absolute, and free of symlinks.
 */
#ifndef CPS_BUILD_H
#define CPS_BUILD_H

#include "kbuild.h"

#define RUNTIME_DIRECTORY "cps-runtime"

/* What one run has found out, so that a tree is not searched for each of its directories. */
struct build {
	struct path upgraded, searched;
	/* Under @searched: the files whose own text includes the header. */
	struct includer *includers;
	size_t includer_count;
};

/* Whether @directory is part of CPS's own runtime, or of a copy of it. */
bool is_runtime_directory(const char *directory);

/* Whether the driver keeps a copy of its own there, from before there were return values. */
bool has_older_header(const char *directory);

/* A file of the driver's own that includes the header that was put in @directory, or NULL. */
const char *build_find_includer(struct build *build, const char *directory);

int build_attach(struct build *build, const char *directory);

/* Takes out what no source needs any more. */
int build_detach(struct build *build, const char *directory);

void build_free(struct build *build);

#endif /* CPS_BUILD_H */
