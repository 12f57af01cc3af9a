/* SPDX-License-Identifier: GPL-2.0 */
/* The runs in a directory, in the order in which they were recorded. */
#ifndef RUN_CATALOG_H
#define RUN_CATALOG_H

#include <limits.h>
#include <stdbool.h>

/*
 * Finds the archive of a run directory, or of the newest run in a directory of them, and unless
 * @quiet names that run. Returns 1, 0 if there is none, or a negative errno that it has reported.
 */
int catalog_newest(const char *directory, char archive[PATH_MAX], bool quiet);

#endif
