/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins records into what observer.h describes. Its output depends on the records alone, so an
 * archive gives again exactly what the live run gave.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/observer.h"
#include "model/selection.h"

/* How many ranges of pages are remembered; and a quarter as many bios, requests or operations. */
#define JOIN_LIMIT_DEFAULT (1U << 20)
#define JOIN_LIMIT_MIN 64U
#define JOIN_LIMIT_MAX (1U << 26)

/* One disk's requests, whatever the filters keep, in the terms of its own counters. */
struct disk_audit {
	const struct device *disk;
	bool takes_bios; /* it has no queue: what is counted is bios */
	uint64_t requests, sectors; /* issued, other than flushes and passthrough */
	uint64_t flushes, passthrough;
	uint64_t requeues, requeued_sectors, requeued_flushes; /* so issued once more */
	uint64_t empty_flushes; /* which the kernel counts as writes, though none is issued */
	uint64_t failed_unissued, failed_unissued_sectors; /* which it counts too */
	uint64_t own_requests, own_sectors; /* the recorder's data, left out of the logs */
	uint64_t unfinished; /* issued, with no end seen */
};

struct cpu_tally {
	uint64_t records, events, lost;
};

struct model;

/* Calls the observers' .begin. @info is copied; the rest must outlive the model. */
int model_new(struct model **model, const struct trace_info *info,
	      const struct selection *selection, const struct observer *observers,
	      unsigned int observer_count);
int model_record(struct model *model, unsigned int cpu, const struct iotrace_record *record);
/* Ends what is still open, and calls the observers' .end. */
int model_finish(struct model *model);
void model_free(struct model *model);

const struct model_totals *model_totals(const struct model *model);
/* NULL if that CPU has had no record. */
const struct cpu_tally *model_cpu_tally(const struct model *model, unsigned int cpu);
/* Each known device in turn, from a *@cursor of 0, then NULL. */
const struct disk_audit *model_next_audit(const struct model *model, size_t *cursor);
/* The first of the selection's devices that the trace does not have, or NULL. */
const char *model_unknown_device(const struct model *model);

#endif
