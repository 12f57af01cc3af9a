/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a capture as a series of runs: flushing, splitting, and keeping within the size limits. */
#ifndef RUN_RECORDER_H
#define RUN_RECORDER_H

#include "capture/capture.h"
#include "capture/host.h"
#include "run/run.h"
#include "trace/glossary.h"
#include "trace/unfold.h"

/* Enough for the files of every run whose pages may still be dirty. */
#define OWN_FILES_MAX 256

struct finished_run {
	struct trace_info info;
	uint64_t size;
};

struct recorder {
	struct capture *capture;
	const struct output_options *options;
	struct run_setup setup;
	struct trace_info info;
	char boot_id[BOOT_ID_SIZE], previous_run_id[sizeof(((struct trace_info *)0)->run_id)];
	struct run run;
	/* For the options' observer. A run's own join ends at each split, and forgets its origins. */
	struct model *whole;
	struct disk_snapshot before, after; /* the ends of this run; empty where not read */
	struct disk_snapshot at_stop;
	uint64_t own_calls_before;

	struct iotrace_record own_files[OWN_FILES_MAX];
	size_t own_file_count;

	const struct trigger *trigger; /* of the run that is being saved for the flight recorder */
	bool splits, wants_split, stopping;
	bool full; /* the size limit is reached, and records are turned away */
	struct glossary glossary;
	uint64_t split_ns; /* records from this time on begin a new run */
	uint64_t unfold_ns; /* a STEPS from this time on may reach past that */
	struct unfolder unfolder;
	uint64_t split_bytes; /* the size at which this run ends */
	bool warned_of_size;
	unsigned int until_size_check;
	uint64_t next_log_flush, next_archive_flush, next_sync;

	/* Of the runs before this one. */
	struct finished_run *kept;
	size_t kept_first, kept_count, kept_capacity;
	uint64_t kept_bytes, finished_bytes, run_count;
	struct cpu_tally *tallies;
	size_t tally_capacity;
	struct model_totals totals;
	char last_path[PATH_MAX];
};

/* @directory is negative for lines on standard output. Errors are reported, here and below. */
int recorder_init(struct recorder *recorder, struct capture *capture,
		  const struct output_options *options, int directory, const char *directory_name);
/* Writes one whole run, for the flight recorder. That uses none of the calls below, but the last. */
int recorder_save(struct recorder *recorder, const struct saving *saving);
/* Opens the first run. */
int recorder_start(struct recorder *recorder);
struct record_sink recorder_sink(struct recorder *recorder);
/* Between pumps. */
int recorder_tick(struct recorder *recorder);
/* Just after the capture was stopped. */
int recorder_note_stop(struct recorder *recorder);
/* @error is 0 for a clean stop. Returns it, or a new one. */
int recorder_finish(struct recorder *recorder, int error, const char *stop_reason);
void recorder_free(struct recorder *recorder);

uint64_t recorder_events(const struct recorder *recorder);
uint64_t recorder_bytes(const struct recorder *recorder);

#endif
