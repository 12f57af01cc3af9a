/* SPDX-License-Identifier: GPL-2.0 */
/* What the makefiles around a directory say of it. Directories are absolute, with no symlinks. */
#ifndef CPS_KBUILD_H
#define CPS_KBUILD_H

#include "file.h"

struct path kbuild_file(const char *directory);

/* The directory whose kbuild file builds @directory's sources: itself, or one above. */
bool find_builder(const char *directory, struct path *builder);

/* The outermost directory whose kbuild file leads to that one: what M= should name. */
bool find_root(const char *directory, struct path *root);

bool find_kernel_tree(const char *directory, struct path *tree);

/* Whether the makefiles of @directory have @name as a word or in a path, outside comments. */
bool makefiles_mention(const char *directory, const char *name);

/* What follows @directory in @path, or NULL if that is not beneath it. */
const char *path_beneath(const char *directory, const char *path);

/* To the parent directory. Returns false at the top. */
bool step_up(struct path *directory);

#endif /* CPS_KBUILD_H */
