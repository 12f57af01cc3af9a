/* SPDX-License-Identifier: GPL-2.0 */
/* One run directory as it is being written: archive, logs and manifest. Errors are reported. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include <limits.h>

#include "run/logs.h"
#include "run/manifest.h"
#include "trace/anonymize/anonymize.h"
#include "trace/archive/archive.h"

struct run_setup {
	int parent; /* the directory to make it in; or negative, for lines on standard output */
	const char *parent_name;
	/* Told of each file that is made, so that its data can be left out of the trace. */
	int (*on_file)(void *context, int fd);
	void *context;
	/* Set if the info and records are anonymized: the manifest then is too. */
	const struct pseudonym_key *key;
	/* With a key: once this holds another run's manifest, it takes the place of the run's own. */
	const struct buffer *original_manifest;
};

struct run {
	struct run_setup setup;
	struct trace_info info;
	/* Set at the start. The caller adds what it knows of the end before run_finish(). */
	struct manifest manifest;
	char path[PATH_MAX], archive_path[PATH_MAX + 64];
	int directory, archive_fd;
	struct archive_writer *archive;
	struct logs *logs;
	struct model *model;
	struct observer observers[2];
	struct gap *gaps;
	size_t gap_capacity;
	uint64_t time; /* of the last record */
	uint64_t steps_end_ns; /* just after the last step that is folded in any record */
	uint64_t manifest_size;
};

/* The run's own parts of @manifest are filled in here. run_close() is needed even on failure. */
int run_open(struct run *run, const struct run_setup *setup, const struct trace_info *info,
	     const struct manifest *manifest);
int run_add(struct run *run, unsigned int cpu, const struct iotrace_record *record);
/* Gets what has been added onto the disk, to survive a power cut. */
int run_sync(struct run *run);
/* Including what it will take to finish it, at most. */
uint64_t run_size(const struct run *run);
int run_finish(struct run *run, uint64_t end_ns, const char *stop_reason);
/* For a copy of a trace that was cut: ends it so that it reads as cut too. */
int run_leave_cut(struct run *run, const char *stop_reason);
/* After an error: keeps what can be kept, and says in the manifest why it is incomplete. */
void run_abandon(struct run *run, int error);
void run_close(struct run *run);

#endif
