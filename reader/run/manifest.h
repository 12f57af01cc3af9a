/* SPDX-License-Identifier: GPL-2.0 */
/* manifest.json: what a run was, and whether it is whole. */
#ifndef RUN_MANIFEST_H
#define RUN_MANIFEST_H

#include "run/flight/flight.h"
#include "trace/anonymize/pseudonym.h"
#include "trace/facts.h"
#include "util/buffer.h"

/* Gaps past this many are counted, and are in the archive, but are not listed. */
#define MANIFEST_GAPS_MAX 10000

/* The options that do not concern the module. Sizes and times are 0 when not given. */
struct output_options {
	bool no_logs;
	uint64_t duration_ns, split_ns, split_bytes, keep_bytes, max_bytes, sync_ns, join_limit;
	struct flight_options flight;
	char *const *command; /* or NULL */
	const struct observer *observer; /* is shown each run in turn; or NULL */
	const struct pseudonym_key *key; /* NULL unless names are to be hidden */
};

struct manifest {
	const struct trace_info *info;
	const char *boot_id;
	const char *previous_run_id; /* of the run that this one continues, or NULL */
	const struct capture_options *capture;
	const struct output_options *output;
	const struct hook_states *hooks;
	const struct model *model;
	const struct gap *gaps;
	size_t gap_count;
	bool complete;
	const char *stop_reason; /* NULL while it runs */
	const struct trigger *trigger; /* NULL unless the flight recorder saved it */
	uint64_t own_calls;
	/* The disks' counters at both ends of the run; NULL where they were not read then. */
	const struct disk_snapshot *before, *after;
};

/* Returns 0, or -ENOMEM having reported it. */
int manifest_format(const struct manifest *manifest, struct buffer *text);

#endif
