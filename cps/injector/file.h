/* SPDX-License-Identifier: GPL-2.0 */
/* Whole files. Unless it says otherwise, a function that fails has told the user why. */
#ifndef CPS_FILE_H
#define CPS_FILE_H

#include <limits.h>

#include "util.h"

struct path {
	char text[PATH_MAX];
};

/* A path that does not fit comes back empty, so that any use of it fails. */
struct path path_join(const char *directory, const char *name);
struct path path_parent(const char *path);
const char *path_name(const char *path);
bool file_exists(const char *directory, const char *name);

/* Gives -ENOENT in silence. Refuses what is larger than a source may be. */
int file_read(const char *path, struct text *text);

/* Atomic. Keeps the mode and owner, follows a symlink, and spares a file that would not change. */
int file_replace(const char *path, const struct text *text);

/* A file that is not there counts as deleted. */
int file_delete(const char *path);

/* Reports errno about @path, and returns it negated. */
int file_error(const char *path, const char *action);

#endif /* CPS_FILE_H */
