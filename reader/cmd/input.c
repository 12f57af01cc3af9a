// SPDX-License-Identifier: GPL-2.0
#include "cmd/input.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "capture/live.h"
#include "capture/storage.h"
#include "cmd/matches.h"
#include "model/model.h"
#include "model/narrow.h"
#include "run/stored.h"
#include "trace/conveyor.h"
#include "util/units.h"

#define OBSERVERS_MAX 8

bool warn_unless_whole(const struct model_totals *totals, const struct trace_info *info, bool quiet)
{
	static const uint64_t none[IOTRACE_COUNTERS];
	const uint64_t *lost = totals->lost;
	bool counted = memcmp(lost, none, sizeof(none));

	if (totals->gaps && !counted && !quiet)
		warning("the trace is not whole: it has a gap, and what was lost there is not known");
	else if (totals->gaps && !quiet)
		warning("the trace is not whole: %s events, %s results and %s links were lost, in %s gap%s%s%s",
			format_count(count_events(lost)).text,
			format_count(lost[IOTRACE_COUNT_RESULTS]).text,
			format_count(lost[IOTRACE_COUNT_LINKS]).text,
			format_count(totals->gaps).text, totals->gaps == 1 ? "" : "s",
			totals->loss_causes ? ". " : "",
			totals->loss_causes ? loss_remedy(totals->loss_causes) : "");
	if (info->failed_hooks && !quiet)
		warning("the trace is not whole: %s of its hooks failed; the manifest names them",
			format_count(info->failed_hooks).text);
	if (totals->missing_results && !quiet)
		warning("%s calls ended with no result seen; run 'iotrace-reader check' on the traced machine",
			format_count(totals->missing_results).text);
	if (totals->forgotten && !quiet)
		warning("the join reached its memory limit, and the origin of %s ranges or requests is unknown; record with a larger --join-limit",
			format_count(totals->forgotten).text);
	if (!is_balanced(&totals->balance) && !quiet)
		warning("%s of requests and %s calls could not be joined, so they lack their origin or are left out; please report this, with the trace",
			format_size(balance_shortfall(&totals->balance)).text,
			format_count(totals->balance.nameless_calls).text);
	if (totals->unfollowed && !quiet)
		warning("%s bios could not be followed down to a disk, so the process filter may have left out their requests; to see those, use no -p or --comm, and -a with a command",
			format_count(totals->unfollowed).text);
	for (int outcome = IOTRACE_STACK_TAKEN + 1; outcome < IOTRACE_STACK_OUTCOMES; outcome++)
		if (totals->stacks[outcome] && !quiet)
			warning("the user stacks of %s calls were skipped, because %s",
				format_count(totals->stacks[outcome]).text,
				stack_outcome_meaning(outcome));
	return !totals->gaps && !info->failed_hooks;
}

struct replay {
	const struct input *input;
	struct selection selection;
	struct quantity device_numbers[IOTRACE_FILTER_MAX + 1];
	const struct observer *observers;
	unsigned int observer_count;
	struct matches matches; /* watched if it has a selection */
	struct observer all_observers[OBSERVERS_MAX + 1];
	struct trace_info info;
	struct model *model;
	const struct record_sink *narrowed; /* if set, gets the records that the selection keeps */
};

static int select_device(struct replay *replay, const char *name)
{
	return option_word(&replay->selection.devices, name) ? -E2BIG : 0;
}

static int select_by_number(uint32_t dev, void *context)
{
	struct replay *replay = context;
	struct quantity *number = &replay->device_numbers[replay->selection.devices.count];

	*number = format_device(dev);
	return select_device(replay, number->text);
}

/* A trace knows devices by name and number. Other paths mean what they do on this machine. */
static int resolve_device(struct replay *replay, const char *name)
{
	const char *bare = name + (strncmp(name, "/dev/", strlen("/dev/")) ? 0 : strlen("/dev/"));
	int error = -ENODEV;

	if (strchr(replay->info.imported ? name : bare, '/'))
		error = storage_by_name(name, select_by_number, replay);
	return error && error != -E2BIG ? select_device(replay, bare) : error;
}

static int resolve_devices(struct replay *replay)
{
	const struct selection given = replay->selection;
	int error = 0;

	replay->selection.devices.count = 0;
	for (unsigned int i = 0; !error && i < given.devices.count; i++)
		error = resolve_device(replay, given.devices.words[i]);
	return error;
}

static int start_model(struct replay *replay)
{
	unsigned int count = 0;

	assert(replay->observer_count <= OBSERVERS_MAX);
	for (; count < replay->observer_count; count++)
		replay->all_observers[count] = replay->observers[count];
	if (replay->matches.selection)
		replay->all_observers[count++] = matches_observer(&replay->matches);
	return model_new(&replay->model, &replay->info, &replay->selection, replay->all_observers,
			 count);
}

static int begin_model(void *context, const struct trace_info *info)
{
	struct replay *replay = context;
	int error;

	replay->info = *info;
	filters_add_selection(&replay->info, FILTER_READING, &replay->selection);
	error = resolve_devices(replay);
	if (!error && replay->input->prepare)
		error = replay->input->prepare(replay->input->prepare_context, info);
	error = error ?: start_model(replay);
	if (error || !replay->narrowed)
		return error;
	replay->info = narrow_info(replay->model);
	return replay->narrowed->begin(replay->narrowed->context, &replay->info);
}

static int feed_model(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	return model_record(((struct replay *)context)->model, cpu, record);
}

static int pass_on(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	const struct replay *replay = context;

	return narrow_record(replay->model, cpu, record, replay->narrowed);
}

static bool has_selected_devices(const struct model *model)
{
	const char *unknown = model_unknown_device(model);

	if (unknown)
		error_line(
			"the trace has no device '%s'; 'iotrace-reader report' lists those it has",
			unknown);
	return !unknown;
}

static int status_of(int result)
{
	return result < 0 ? STATUS_ERROR : result ? STATUS_NOT_WHOLE : STATUS_OK;
}

static int read_stored(const struct input *input, char *const *paths, unsigned int path_count,
		       const struct record_sink *sink)
{
	const struct stored_source stored = stored_source(paths, path_count);
	struct source_options options = input->source;

	options.from = input->selection.from;
	options.to = input->selection.to;
	if (!path_count)
		error_line(
			"no trace was named; give a run directory, an archive, or blktrace data");
	else if (path_count > 1 && !stored_combine(paths, path_count))
		error_line(
			"unexpected '%s'; give one trace, unless it is blktrace's files or runs of one split recording",
			paths[1]);
	else
		return status_of(stored.source.read(&stored.source, &options, sink));
	return STATUS_USAGE;
}

/* A follower's idle callback looks at what the observers hold, so there they share its thread. */
static int read_ahead(const struct input *input, char *const *paths, unsigned int path_count,
		      const struct record_sink *sink)
{
	struct conveyor *conveyor = input->source.idle ? NULL : conveyor_start(sink);
	const struct record_sink first = conveyor ? conveyor_sink(conveyor) : *sink;
	int status = read_stored(input, paths, path_count, &first);

	return conveyor && conveyor_finish(conveyor) ? STATUS_ERROR : status;
}

/* Takes from @wanted the filters that the module can apply. */
static int read_live(const struct input *input, struct selection *wanted,
		     const struct record_sink *sink)
{
	struct live_source live = live_source(&(struct capture_options){
		.layers = IOTRACE_LAYERS_ALL,
		.only = { .pid_count = wanted->pid_count,
			  .comms = wanted->comms,
			  .devices = wanted->devices,
			  .cgroups = wanted->cgroups },
	});

	memcpy(live.capture.only.pids, wanted->pids, sizeof(wanted->pids));
	*wanted = (struct selection){ .paths = wanted->paths,
				      .from = wanted->from,
				      .to = wanted->to };
	return status_of(live.source.read(&live.source, &input->source, sink));
}

/* Leaves the model for the caller to finish and free. */
static int run_model(const struct input *input, char *const *paths, unsigned int path_count,
		     struct replay *replay)
{
	const struct record_sink sink = { replay, begin_model,
					  replay->narrowed ? pass_on : feed_model };
	const struct time_bound *from = &input->selection.from, *to = &input->selection.to;
	int status;

	if (from->kind && from->kind == to->kind && from->ns > to->ns) {
		error_line("--from is later than --to; swap them");
		return STATUS_USAGE;
	}
	replay->input = input;
	replay->selection = input->selection;
	if (!path_count && input->may_record)
		status = read_live(input, &replay->selection, &sink);
	else
		status = read_ahead(input, paths, path_count, &sink);
	if (is_done(status) && replay->narrowed && narrow_finish(replay->model, replay->narrowed))
		return STATUS_ERROR;
	return is_done(status) && !has_selected_devices(replay->model) ? STATUS_ERROR : status;
}

static void mention_filters(const struct input *input, const struct trace_info *info,
			    bool unmatched)
{
	const struct filters_text filters = filters_describe_escaped(info);

	if (unmatched)
		warning("nothing in the trace matches the filters; 'report' without them lists what it has. %s",
			filters.text);
	else if (input->mentions_filters && *filters.text)
		notice("%s", filters.text);
}

int input_replay(const struct input *input, char *const *paths, unsigned int path_count,
		 const struct observer *observers, unsigned int observer_count)
{
	bool filtered = path_count && !selection_is_everything(&input->selection);
	struct replay replay = { .observers = observers,
				 .observer_count = observer_count,
				 .matches.selection = filtered ? &input->selection : NULL };
	int status = run_model(input, paths, path_count, &replay);

	if (is_done(status) && model_finish(replay.model))
		status = STATUS_ERROR;
	if (is_done(status) &&
	    !warn_unless_whole(model_totals(replay.model), &replay.info, input->source.quiet))
		status = STATUS_NOT_WHOLE;
	if (is_done(status) && !input->source.quiet)
		mention_filters(input, &replay.info, filtered && !replay.matches.any);
	model_free(replay.model);
	return status;
}

int input_narrowed(const struct input *input, char *const *paths, unsigned int path_count,
		   const struct record_sink *sink)
{
	struct replay replay = { .narrowed = sink };
	int status;

	if (selection_is_everything(&input->selection))
		return read_stored(input, paths, path_count, sink);
	status = run_model(input, paths, path_count, &replay);
	model_free(replay.model);
	return status;
}
