/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins records into what observer.h describes. Its output depends on the records alone, so an
 * archive gives again exactly what the live run gave.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/audit.h"
#include "model/observer.h"
#include "trace/selection.h"

struct model;

/* Calls the observers' .begin. @info is copied; the rest must outlive the model. */
int model_new(struct model **model, const struct trace_info *info,
	      const struct selection *selection, const struct observer *observers,
	      unsigned int observer_count);
int model_record(struct model *model, unsigned int cpu, const struct iotrace_record *record);
/* Ends what is still open, and calls the observers' .end. */
int model_finish(struct model *model);
void model_free(struct model *model);
/*
 * Sends, dated @time, the records from which a new model learns what this one knows of pages, calls
 * and bios. @sink must have had the names that are in use: see trace/glossary.h.
 */
int model_carry(struct model *model, uint64_t time, const struct record_sink *sink);

/* Visits the selected operations that are known to be under way, until @visit returns an error. */
int model_visit_running(const struct model *model,
			int (*visit)(void *context, const struct operation *operation),
			void *context);

const struct model_totals *model_totals(const struct model *model);
/* NULL if that CPU has had no record. */
const struct cpu_tally *model_cpu_tally(const struct model *model, unsigned int cpu);
/* Each known device in turn, from a *@cursor of 0, then NULL. */
const struct disk_audit *model_next_audit(const struct model *model, size_t *cursor);
/* The first of the selection's devices that the trace does not have, or NULL. */
const char *model_unknown_device(const struct model *model);

#endif
