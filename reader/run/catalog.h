/* SPDX-License-Identifier: GPL-2.0 */
/* Runs in the order in which they were recorded. Errors are reported, and are negative errnos. */
#ifndef RUN_CATALOG_H
#define RUN_CATALOG_H

#include <limits.h>

#include "trace/info.h"

struct listed_run {
	char *path; /* a run directory, or an archive on its own */
	bool is_archive;
	/* From the manifest, if there is one. */
	char boot_id[48];
	uint64_t start_ns, wall_start_ns;
	bool continues, is_continued; /* it began, or ended, with a split */

	uint64_t boot_wall_ns; /* the wall_start_ns of the last run of its boot */
};

/* Starts zeroed. */
struct catalog {
	struct listed_run *runs;
	size_t count, capacity;
};

/* Lists the archives in @directory or, if it has none, its run directories. */
int catalog_list(struct catalog *catalog, const char *directory);
/* Lists the run directories that @paths name, or that hold the archives that they name. */
int catalog_name(struct catalog *catalog, char *const *paths, unsigned int count);
void catalog_free(struct catalog *catalog);

/* The first run of the recording that run @index is a piece of. */
size_t catalog_recording_start(const struct catalog *catalog, size_t index);
/* Finds a run's archive, and returns 0 or an error. */
int catalog_archive(const struct listed_run *run, char path[PATH_MAX]);
/* Reads no more of an archive than its info. */
int archive_peek(const char *path, struct trace_info *info);

#endif
