/* SPDX-License-Identifier: GPL-2.0 */
/* Rewrites a trace as it would be, had it been recorded with the model's selection as its filters. */
#ifndef MODEL_NARROW_H
#define MODEL_NARROW_H

#include "model/model.h"

struct trace_info narrow_info(const struct model *model);
/* After model_record() has had @record. Returns false if it is to be left out. */
bool narrow_record(struct model *model, unsigned int cpu, struct iotrace_record *record);

#endif
