/* SPDX-License-Identifier: GPL-2.0 */
/* The TRACE argument of the commands that read one, with -d, -p, --comm, --from and --to. */
#ifndef CMD_INPUT_H
#define CMD_INPUT_H

#include "cmd/command.h"
#include "model/observer.h"
#include "model/selection.h"
#include "util/buffer.h"

/* Starts zeroed. */
struct input {
	struct selection selection;
	/* Say nothing of losses, cuts or progress: for a second pass, or a full-screen view. */
	bool quiet;
	/*
	 * If set, a run that is still growing is followed. This is called whenever its end is
	 * reached, and should wait a little: it returns 0 to look again, or 1 to finish.
	 */
	int (*idle)(void *context);
	void *idle_context;
	struct buffer *manifest; /* if set, gets the archive's manifest.json, unless it is cut */
};

/* An option group whose settings are a struct input. */
extern const struct option_spec input_options[];

/*
 * Tells @observers the trace that @paths name: one run directory, directory of runs or archive,
 * or any blktrace data. Reports errors, warns of losses and cuts, and shows progress on a
 * terminal. Returns an exit status; with STATUS_OK and STATUS_NOT_WHOLE, .end was called.
 */
int input_replay(const struct input *input, char *const *paths, unsigned int path_count,
		 const struct observer *observers, unsigned int observer_count);

/* Returns whether a trace with these totals is whole, and unless @quiet warns of what it lacks. */
bool warn_unless_whole(const struct model_totals *totals, const struct trace_info *info,
		       bool quiet);

/* Add to a filter of at most IOTRACE_FILTER_MAX, and report their errors. Pids may be a list. */
int parse_pids(const char *text, uint32_t *pids, unsigned int *count);
int add_filter_word(const char *word, const char **words, unsigned int *count);

/* The same trace as bare records, all of them. */
int input_records(const struct input *input, char *const *paths, unsigned int path_count,
		  const struct record_sink *sink);
/* Those of a recording with the selection as its filters. */
int input_narrowed(const struct input *input, char *const *paths, unsigned int path_count,
		   const struct record_sink *sink);

#endif
