/* SPDX-License-Identifier: GPL-2.0 */
/* cps_target.txt, beside the sources. Only the list at its end is cps_tracer's to change. */
#ifndef CPS_TARGET_FILE_H
#define CPS_TARGET_FILE_H

#include <stddef.h>

#define TARGET_FILE_NAME "cps_target.txt"

/* @names are those of sources in @directory. */
int target_file_add(const char *directory, const char *const *names, size_t count);
int target_file_remove(const char *directory, const char *const *names, size_t count);

/* Prints the rules as the runtime would read them, and warns of those that are shadowed. */
int target_file_check(const char *path);

#endif /* CPS_TARGET_FILE_H */
