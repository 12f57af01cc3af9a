/* SPDX-License-Identifier: GPL-2.0 */
/* Rewrites a trace as it would be, had it been recorded with the model's selection as its filters. */
#ifndef MODEL_NARROW_H
#define MODEL_NARROW_H

#include "model/model.h"

struct trace_info narrow_info(const struct model *model);
/* Gives @record to the model, and to @sink what stands for it. */
int narrow_record(struct model *model, unsigned int cpu, const struct iotrace_record *record,
		  const struct record_sink *sink);
/* After the last record. */
int narrow_finish(struct model *model, const struct record_sink *sink);

#endif
