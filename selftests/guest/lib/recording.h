/* SPDX-License-Identifier: GPL-2.0 */
/* Running the reader as a user would, and asking SQL questions of what it wrote. One at a time. */
#ifndef GUEST_RECORDING_H
#define GUEST_RECORDING_H

#include "machine.h"

#define READER "\"$IOTRACE_READER\""
#define READER_ERRORS "/mnt/scratch/errors"
#define OUTPUT "/mnt/scratch/result"

/* Returns once it is tracing. @options may hold another -o, named by recording_output(). */
pid_t recording_start(const char *options);
/* SIGINT; returns the exit status. */
int recording_stop(void);
/* Waits for it to end by itself. */
int recording_wait(void);
void recording_output(const char *directory);

/* The one path that @pattern matches; and how many do. */
char *only_path(const char *pattern);
long count_paths(const char *pattern);
char *run_directory(void);
char *log_of(const char *layer);

/*
 * The first value of a query on the last recording. It has the four CSV tables, the three logs as
 * vfs_log, block_log and cache_log, and manifest(json). Empty cells are NULL, which counts as -1.
 */
__printf(1, 2) long sql(const char *format, ...);
__printf(1, 2) char *sql_text(const char *format, ...);
/* The same of "events.vfs" in the manifest; and of "traced.requests" in a disk's audit. */
long in_manifest(const char *path);
long in_audit(const char *disk, const char *path);

#endif
