/* SPDX-License-Identifier: GPL-2.0 */
/* Temporary files that have no name, and so are never left behind. Errors are reported. */
#ifndef UTIL_SPOOL_H
#define UTIL_SPOOL_H

#include <stdint.h>
#include <stdio.h>

/* In $TMPDIR, or else /var/tmp. Returns NULL on failure. */
FILE *spool_create(void);
/* Flushes @spool, and tells whether every write to it succeeded. */
int spool_check(FILE *spool);
/* Appends up to @limit bytes of @in, whose errors are left to the caller. */
int spool_copy(FILE *spool, FILE *in, uint64_t limit);

#endif
