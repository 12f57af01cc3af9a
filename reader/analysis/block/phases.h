/* SPDX-License-Identifier: GPL-2.0 */
/* The times between a bio's steps, by btt's rules. Bios with no data are left out, as it does. */
#ifndef ANALYSIS_BLOCK_PHASES_H
#define ANALYSIS_BLOCK_PHASES_H

#include "analysis/histogram.h"
#include "model/observer.h"

enum phase {
	PHASE_Q2Q,
	PHASE_Q2G,
	PHASE_G2I,
	PHASE_Q2M,
	PHASE_I2D,
	PHASE_M2D,
	PHASE_D2C,
	PHASE_Q2C,
	PHASES
};

/* Sums over the bios that were seen from Q through D to C. */
struct await {
	uint64_t bios;
	uint64_t scheduler_ns; /* Q2I + I2D: all the time before the driver */
	uint64_t slot_ns, plugged_ns; /* the parts of that spent on Q2G, and in a task's plug */
	uint64_t device_ns;
};

/* Starts zeroed. */
struct phases {
	struct histogram times[PHASES];
	struct await await;
	uint64_t last_queued_ns;
};

const char *phase_name(enum phase phase);

/* Counts a Q2Q alone. */
void phases_queued(struct phases *phases, uint64_t time_ns);
/* @bios are those that @step concerns. */
void phases_step(struct phases *phases, const struct iotrace_record *step,
		 const struct bio_view *bios);
/* All but Q2Q, which is no sum of its parts. */
void phases_merge(struct phases *sum, const struct phases *part);

#endif
