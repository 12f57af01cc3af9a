/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What instrumented sources need in order to build: the header beside them, and the runtime with
 * one line in their kbuild file. Nothing is remembered: what is still needed is seen on the disk.
 * Directories are absolute, and free of symlinks.
 */
#ifndef CPS_BUILD_H
#define CPS_BUILD_H

#include "file.h"

#define RUNTIME_DIRECTORY "cps-runtime"

/* The directory whose kbuild file builds @directory's sources: itself, or one above. */
bool find_builder(const char *directory, struct path *builder);
bool find_kernel_tree(const char *directory, struct path *tree);

/* Whether @directory is part of CPS's own runtime, or of a copy of it. */
bool is_runtime_directory(const char *directory);

int build_attach(const char *directory);

/* Takes out what no source needs any more. */
int build_detach(const char *directory);

#endif /* CPS_BUILD_H */
