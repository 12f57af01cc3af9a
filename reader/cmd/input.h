/* SPDX-License-Identifier: GPL-2.0 */
/* The TRACE argument of the commands that read one, with -d, -p, --comm, --from and --to. */
#ifndef CMD_INPUT_H
#define CMD_INPUT_H

#include "cmd/command.h"
#include "model/observer.h"
#include "trace/selection.h"
#include "trace/source.h"

/* Starts zeroed. */
struct input {
	struct selection selection;
	struct source_options source;
	/* If set, it is called before the join begins, and may fit the observers to the trace. */
	int (*prepare)(void *context, const struct trace_info *info);
	void *prepare_context;
	bool mentions_filters; /* on standard error, for output that has no room for them */
	bool may_record; /* with no trace named, watch the running kernel */
};

/* An option group whose settings are a struct input. */
extern const struct option_spec input_options[];

/*
 * Tells @observers the trace that @paths name: a run, a directory of runs, runs of one split
 * recording, or any blktrace data. Reports errors, warns of losses and cuts, and shows progress on a
 * terminal. Returns an exit status; with STATUS_OK and STATUS_NOT_WHOLE, .end was called.
 */
int input_replay(const struct input *input, char *const *paths, unsigned int path_count,
		 const struct observer *observers, unsigned int observer_count);

/* Returns whether a trace with these totals is whole, and unless @quiet warns of what it lacks. */
bool warn_unless_whole(const struct model_totals *totals, const struct trace_info *info,
		       bool quiet);

/* For .set: they add to a struct selection's pids, which may be a list, and to a struct word_list. */
int option_pids(void *target, const char *value);
int option_word(void *target, const char *value);

/* The same trace as the bare records of a recording that had the selection as its filters. */
int input_narrowed(const struct input *input, char *const *paths, unsigned int path_count,
		   const struct record_sink *sink);

#endif
