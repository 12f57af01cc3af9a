/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where the recorder can see a file that a process reached through another mount namespace. */
#ifndef CAPTURE_MOUNTS_H
#define CAPTURE_MOUNTS_H

#include "trace/record.h"

struct mounts;

/* NULL if memory ran out. */
struct mounts *mounts_new(void);
/*
 * Gives @record to @sink. A path within a file system is kept back, and in its place the FILE that
 * it belongs to gets a second text: the path from the recorder's root, if that differs.
 */
int mounts_pass(struct mounts *mounts, unsigned int cpu, const struct iotrace_record *record,
		const struct record_sink *sink);
void mounts_free(struct mounts *mounts);

#endif
