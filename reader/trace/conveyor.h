/* SPDX-License-Identifier: GPL-2.0 */
/* Carries records to a sink on another thread, so that reading and analysis take a CPU each. */
#ifndef TRACE_CONVEYOR_H
#define TRACE_CONVEYOR_H

#include "trace/record.h"

struct conveyor;

/* NULL if there is no memory or thread for one: the caller then does without. */
struct conveyor *conveyor_start(const struct record_sink *sink);
/* What the source is given. The sink's error reaches it some records late. */
struct record_sink conveyor_sink(struct conveyor *conveyor);
/* Waits until the sink has had every record, frees @conveyor, and returns the sink's error. */
int conveyor_finish(struct conveyor *conveyor);

#endif
