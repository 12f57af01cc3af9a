/* SPDX-License-Identifier: GPL-2.0 */
/* Turns merged blktrace events into the records that the module would have given. */
#ifndef TRACE_BLKTRACE_IMPORT_H
#define TRACE_BLKTRACE_IMPORT_H

#include "trace/blktrace/stream.h"

/* Past this many threads, the name that came first is dropped. */
#define BLKTRACE_TASKS_MAX (1 << 16)

struct blktrace_import;

/* NULL means no memory, and is reported. The others return 0, or an errno as a sink does. */
struct blktrace_import *blktrace_import_create(const struct record_sink *sink);
/* Shows it events in advance, from which it learns what kind each device is. */
int blktrace_import_survey(struct blktrace_import *import, const struct blktrace_event *event);
/* Takes the stream's current event. */
int blktrace_import_event(struct blktrace_import *import, const struct blktrace_stream *stream);
/* Tells that events are missing between the last one and the stream's current one. */
int blktrace_import_gap(struct blktrace_import *import, const struct blktrace_stream *stream);
/* Only a trace that is @whole gets its END. */
int blktrace_import_finish(struct blktrace_import *import, bool whole);
void blktrace_import_destroy(struct blktrace_import *import);

#endif
