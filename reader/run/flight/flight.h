/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flight recorder keeps the latest records in memory, and writes nothing until a trigger. Runs
 * are saved by a thread of their own, so a disk that is stuck cannot stall the recording.
 */
#ifndef RUN_FLIGHT_FLIGHT_H
#define RUN_FLIGHT_FLIGHT_H

#include "model/model.h"
#include "run/flight/trigger.h"
#include "run/flight/window.h"

struct flight_options {
	uint64_t last_ns, last_bytes; /* Both are 0 if there is to be no flight recorder. */
	uint64_t after_ns;
	struct trigger_rules rules;
};

static inline bool is_flight(const struct flight_options *options)
{
	return options->last_ns || options->last_bytes;
}

/* One run that is to be saved. */
struct saving {
	struct excerpt excerpt;
	uint64_t end_ns;
	struct trigger trigger;
};

/* Each returns 0, or an error that it has reported. */
struct flight_host {
	void *context;
	/* Has the calls that are asleep recorded, and gives a time by which they have been. */
	int (*report_sleepers)(void *context, uint64_t *time_ns);
	/* Called on the saving thread. An error loses that run alone. */
	int (*save)(void *context, const struct saving *saving);
};

struct flight_counts {
	uint64_t triggers, skipped; /* Those that were skipped are in no run. */
	uint64_t saved, failed;
};

struct flight;

/* @also may be NULL, or an observer of all that is recorded. Errors are reported, here and below. */
int flight_new(struct flight **flight, const struct flight_options *options,
	       const struct trace_info *info, const struct flight_host *host,
	       const struct observer *also);
struct record_sink flight_sink(struct flight *flight);
/* The sink has had every record up to @reached_ns. */
int flight_tick(struct flight *flight, uint64_t reached_ns);
/* Saves a run, whatever the rules and their ration. */
void flight_signal(struct flight *flight, const char *name, uint64_t time_ns);
/* Saves the run of a trigger that is pending, and waits until all is written. */
int flight_finish(struct flight *flight, uint64_t end_ns);
void flight_free(struct flight *flight);

const struct model *flight_model(const struct flight *flight);
const struct flight_counts *flight_counts(const struct flight *flight);

/* The most memory that the window takes, unless --last gives a size. */
uint64_t flight_default_bytes(void);
/* The most that --last may give, since a run that is being saved can hold as much again. */
uint64_t flight_max_bytes(void);

#endif
