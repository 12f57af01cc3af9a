/* SPDX-License-Identifier: GPL-2.0 */
/* Small jobs on files. All are silent, and give a negative errno on failure. */
#ifndef UTIL_FILES_H
#define UTIL_FILES_H

#include <stdint.h>

#include "util/macros.h"

int write_all(int fd, const void *data, size_t length);

/* The first line of a small file such as sysfs has, whose path is formatted. */
__printf(3, 4) int read_line(char *line, size_t size, const char *format, ...);

/* What to tell the user to do when a write fails with @error. */
const char *write_remedy(int error);

uint64_t monotonic_ns(void);

#endif
