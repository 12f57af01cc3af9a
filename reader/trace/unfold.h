/* SPDX-License-Identifier: GPL-2.0 */
/* Turns each STEPS back into the records that it stands for, in their places among other CPUs'. */
#ifndef TRACE_UNFOLD_H
#define TRACE_UNFOLD_H

#include "trace/record.h"

/* No step of a STEPS is this much later than its QUEUE. */
#define STEPS_SPAN_NS (IOTRACE_FOLDED_STEPS * (uint64_t)UINT16_MAX)
/* For a time that has come with no record. */
#define NO_CPU TRACE_CPUS_MAX

/* Starts zeroed. */
struct unfolder {
	struct unfolding *first; /* those with steps to come, soonest first */
	struct unfolding *spare;
	/* Of the last record, given or passed by. */
	uint64_t time;
	unsigned int cpu;
	unsigned int unwanted; /* A bit for each enum iotrace_folded that is not to be given. */
};

/* The type of the step at @place in a STEPS. */
uint8_t folded_type(enum iotrace_folded place);
/* How many steps @record holds, its QUEUE included. */
unsigned int steps_count(const struct iotrace_record *record);
/* The time of its last. */
uint64_t steps_end(const struct iotrace_record *record);

/* Sets *@queue to the first step of @record, and keeps the rest. Errors are reported. */
int unfolder_add(struct unfolder *unfolder, unsigned int cpu, const struct iotrace_record *record,
		 struct iotrace_record *queue);
/*
 * Takes the next step that belongs before a record of @next_cpu at @next_time. Once there is none it
 * returns false, and that record is taken to have passed.
 */
bool unfolder_take(struct unfolder *unfolder, uint64_t next_time, unsigned int next_cpu,
		   unsigned int *cpu, struct iotrace_record *step);
/* Whether the COMPLETE of this bio is among the steps to come. */
bool unfolder_will_end(const struct unfolder *unfolder, uint64_t bio);
void unfolder_free(struct unfolder *unfolder);

/* Gives @sink all that unfolder_take() has. */
int unfolder_flush(struct unfolder *unfolder, uint64_t next_time, unsigned int next_cpu,
		   const struct record_sink *sink);
/* Gives @sink the steps that belong before @record, and then that; of a STEPS, only its QUEUE. */
int unfolder_pass(struct unfolder *unfolder, unsigned int cpu, const struct iotrace_record *record,
		  const struct record_sink *sink);

#endif
