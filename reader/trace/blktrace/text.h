/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the text that blkparse prints by default back into events. */
#ifndef TRACE_BLKTRACE_TEXT_H
#define TRACE_BLKTRACE_TEXT_H

#include <stdio.h>

#include "trace/blktrace/event.h"
#include "util/map.h"

/* What only the whole of a text shows. Starts zeroed. */
struct blkparse_facts {
	struct map devices; /* which kinds of event each has had */
	char device_name[32]; /* from the summary, or empty */
	bool cut;
};

/* Whether any line of @text begins as an event does. */
bool blkparse_has_event(const char *text);
/*
 * Appends the events of @in to @out, which must be seekable, as a dump whose sequence numbers are
 * the numbers of their lines. Returns 0, or a negative errno that it has reported, naming @path.
 * The caller checks both streams for errors.
 */
int blkparse_convert(FILE *in, const char *path, FILE *out, struct blkparse_facts *facts);
/* Restores what a line does not say of one of those events. */
void blkparse_amend(const struct blkparse_facts *facts, struct blktrace_event *event);

#endif
