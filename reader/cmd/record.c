// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/summary.h"
#include "capture/child.h"
#include "capture/signals.h"
#include "capture/storage.h"
#include "cmd/input.h"
#include "cmd/record_options.h"
#include "output/prometheus.h"
#include "run/directory.h"
#include "run/recorder.h"
#include "util/buffer.h"
#include "util/files.h"
#include "util/units.h"

#define STATUS_LINE_NS (NSEC_PER_SEC / 2)
#define METRICS_NS (5 * NSEC_PER_SEC)
#define METRICS_RETRY_NS (60 * NSEC_PER_SEC)

struct recording {
	struct record_options options;
	struct child child;
	struct capture capture;
	struct recorder recorder;
	struct flight
		*flight; /* With --last it takes the records, and the recorder saves its runs. */
	struct record_sink sink; /* of one of those two */
	struct pseudonym_key key;
	struct anonymizer *anonymizer; /* in front of the recorder, or NULL */
	int directory;
	const char *stop_reason;
	uint64_t started_ns; /* when the user was told so */
	uint64_t shown_ns, shown_events;
	bool warned_of_loss;
	struct metrics metrics;
	struct observer metrics_observer;
	uint64_t metrics_due_ns;
};

static void warn_if_output_is_traced(const struct recording *recording)
{
	const struct capture *capture = &recording->capture;
	uint32_t dev = storage_under(recording->directory < 0 ? STDOUT_FILENO :
								recording->directory);
	struct iotrace_record device;

	if (!dev || !(capture->options.layers & IOTRACE_LAYER_BLOCK) ||
	    (capture->options.only.devices.count &&
	     !device_set_has(&capture->devices.files, dev)) ||
	    !device_describe(dev, &capture->devices, &device))
		return;
	warning("the output is on %s, which is being traced: its data is left out, but loads the disk; use -o to put it elsewhere",
		device.device.name);
}

static void announce(const struct recording *recording)
{
	const struct record_options *options = &recording->options;
	char layers[48] = "", *end = layers, until[64] = "Ctrl-C";

	for (unsigned int layer = 0; layer < IOTRACE_LAYER_COUNT; layer++)
		if (options->capture.layers & (1U << layer))
			end = stpcpy(stpcpy(end, end == layers ? "" : ", "), layer_name(layer));
	if (options->output.duration_ns)
		snprintf(until, sizeof(until), "%s have passed",
			 format_duration(options->output.duration_ns).text);
	else if (options->output.command)
		snprintf(until, sizeof(until), "the command ends");
	if (recording->flight)
		notice("Tracing %s until %s, in memory: %sSIGUSR1 to pid %d saves a run into %s",
		       layers, until, options->output.flight.rules.count ? "a trigger or " : "",
		       getpid(), options->directory);
	else
		notice("Tracing %s until %s%s%s", layers, until,
		       recording->directory < 0 ? "" : ", into ", recording->recorder.last_path);
}

static uint64_t events_so_far(const struct recording *recording)
{
	if (recording->flight)
		return count_events(model_totals(flight_model(recording->flight))->events);
	return recorder_events(&recording->recorder);
}

static struct quantity output_so_far(const struct recording *recording)
{
	struct quantity text;

	if (!recording->flight)
		return format_size(recorder_bytes(&recording->recorder));
	snprintf(text.text, sizeof(text.text), "%" PRIu64 " runs",
		 flight_counts(recording->flight)->saved);
	return text;
}

static void show_status(struct recording *recording, uint64_t now)
{
	uint64_t events = events_so_far(recording);
	uint64_t lost = recording->capture.progress.lost, elapsed = now - recording->shown_ns;
	uint64_t seconds = (now - recording->started_ns) / NSEC_PER_SEC;

	if (lost && !recording->warned_of_loss) {
		warning("events are being lost. %s",
			loss_remedy(recording->capture.progress.loss_causes));
		recording->warned_of_loss = true;
	}
	/* The line would be mixed into the events. */
	if (elapsed < STATUS_LINE_NS || (recording->directory < 0 && isatty(STDOUT_FILENO)))
		return;
	status_line("%" PRIu64 ":%02u  %s events/s  %s lost  %s written", seconds / 60,
		    (unsigned int)(seconds % 60),
		    format_count((events - recording->shown_events) * 1e9 / elapsed).text,
		    format_count(lost).text, output_so_far(recording).text);
	recording->shown_ns = now;
	recording->shown_events = events;
}

static int write_metrics(struct recording *recording, bool running)
{
	const char *path = recording->options.metrics_file;
	int error = path ? prometheus_write(path, &recording->metrics, running) : 0;

	recording->metrics_due_ns = monotonic_ns() + (error ? METRICS_RETRY_NS : METRICS_NS);
	return error;
}

/* A signal comes first: Ctrl-C reaches the command too, which has then not failed. */
static const char *reason_to_stop(struct recording *recording, uint64_t now)
{
	uint64_t duration = recording->options.output.duration_ns;
	bool ended = child_has_ended(&recording->child);
	const char *signal = signals_take();

	if (signal) {
		recording->child.status = 0;
		return signal;
	}
	if (ended)
		return "command_exit";
	if (duration && now - recording->started_ns >= duration)
		return "duration";
	return recording->recorder.full ? "max_size" : NULL;
}

static int tick(struct recording *recording, uint64_t now)
{
	bool requested = signals_take_request();

	if (!recording->flight) {
		recording->recorder.wants_split |= requested;
		return recorder_tick(&recording->recorder);
	}
	if (requested)
		flight_signal(recording->flight, "SIGUSR1", now);
	return flight_tick(recording->flight, recording->capture.reached);
}

static int stop(struct recording *recording)
{
	int error = capture_stop(&recording->capture);

	return error || recording->flight ? error : recorder_note_stop(&recording->recorder);
}

static int record(struct recording *recording)
{
	const struct record_sink sink = recording->anonymizer ?
						anonymizer_sink(recording->anonymizer) :
						recording->sink;
	struct capture *capture = &recording->capture;
	int error = 0;

	if (!recording->flight)
		warn_if_output_is_traced(recording);
	announce(recording);
	recording->started_ns = monotonic_ns();
	recording->shown_ns = recording->started_ns;
	write_metrics(recording, true);
	child_release(&recording->child);
	while (!error && !capture->finished) {
		uint64_t now = monotonic_ns();

		show_status(recording, now);
		/* The trace is worth more than the metrics, so it goes on without them. */
		if (now >= recording->metrics_due_ns)
			write_metrics(recording, true);
		if (!recording->stop_reason) {
			recording->stop_reason = reason_to_stop(recording, now);
			if (recording->stop_reason)
				error = stop(recording);
		}
		error = error ?: capture_pump(capture, &sink) ?: tick(recording, now);
	}
	status_clear();
	return error;
}

static void print_tally(const char *name, const struct cpu_tally *tally)
{
	notice("%5s %14s %12s %14s", name, format_count(tally->events).text,
	       format_size(tally->records * sizeof(struct iotrace_record)).text,
	       format_count(tally->lost).text);
}

static void print_summary(const struct recording *recording)
{
	const struct recorder *recorder = &recording->recorder;
	struct cpu_tally total = { 0 };

	notice("%5s %14s %12s %14s", "CPU", "events", "bytes", "dropped");
	for (size_t cpu = 0; cpu < recorder->tally_capacity; cpu++) {
		const struct cpu_tally *tally = &recorder->tallies[cpu];
		char name[24];

		if (!tally->records)
			continue;
		snprintf(name, sizeof(name), "%zu", cpu);
		print_tally(name, tally);
		total.records += tally->records;
		total.events += tally->events;
		total.lost += tally->lost;
	}
	print_tally("Total", &total);
	if (recorder->totals.meta_calls)
		notice("Metadata calls, besides those events: %s",
		       format_count(recorder->totals.meta_calls).text);
	if (takes_stacks(&recording->capture.options))
		notice("User stacks: %s, of which %s are cut short",
		       format_count(recorder->totals.stacks[IOTRACE_STACK_TAKEN]).text,
		       format_count(recorder->totals.cut_stacks).text);
	if (recorder->full)
		notice("Stopped at the size limit.");
	if (recording->directory < 0)
		return;
	if (recorder->run_count > 1)
		notice("Wrote %s in %" PRIu64 " runs, the last to %s",
		       format_size(recorder->finished_bytes).text, recorder->run_count,
		       recorder->last_path);
	else
		notice("Wrote %s to %s", format_size(recorder->finished_bytes).text,
		       recorder->last_path);
}

/* What is likeliest to be wrong is tried first, and nothing is made until it is right. */
static int prepare(struct recording *recording)
{
	struct record_options *options = &recording->options;
	struct capture_options *capture = &options->capture;
	int error = options->anonymize ? pseudonym_key_load(&recording->key, options->key_file) : 0;

	options->output.key = options->anonymize ? &recording->key : NULL;
	if (!error && options->output.command)
		error = child_fork(&recording->child, options->output.command, options->as_root);
	if (!error && options->output.command && !options->whole_machine) {
		capture->only.pids[capture->only.pid_count++] = recording->child.pid;
		capture->command = options->output.command[0];
	}
	signals_hold();
	error = error ?: capture_open(&recording->capture, capture);
	if (!error && strcmp(options->directory, "-")) {
		recording->directory = directory_open(options->directory);
		error = MIN(recording->directory, 0);
	}
	if (options->metrics_file) {
		recording->metrics_observer = metrics_observer(&recording->metrics);
		options->output.observer = &recording->metrics_observer;
	}
	/* Only now, since the file may be that of a recorder which is still running. */
	return error ?: write_metrics(recording, false) ?: capture_start(&recording->capture);
}

static int record_into(struct recording *recording, struct record_sink sink)
{
	recording->sink = sink;
	if (recording->options.anonymize) {
		recording->anonymizer = anonymizer_create(&recording->key, &sink);
		if (!recording->anonymizer)
			return -ENOMEM;
	}
	return record(recording);
}

static int report_sleepers(void *context, uint64_t *time_ns)
{
	struct recording *recording = context;
	/* The stop has reported them already. */
	int error = recording->stop_reason ? 0 :
					     control_report_sleepers(recording->capture.control);

	*time_ns = monotonic_ns();
	return error;
}

static int save_run(void *context, const struct saving *saving)
{
	struct recorder *recorder = &((struct recording *)context)->recorder;
	int error = recorder_save(recorder, saving);
	struct buffer why = { 0 };

	trigger_describe(&saving->trigger, &why);
	if (saving->trigger.more)
		buffer_printf(&why, "; and %s more", format_count(saving->trigger.more).text);
	if (error)
		warning("a run is lost, and the recording goes on. It was for %s", why.data ?: "");
	else
		notice("Saved %s for %s", recorder->last_path, why.data ?: "");
	buffer_free(&why);
	return error;
}

static int fly(struct recording *recording)
{
	const struct flight_host host = { recording, report_sleepers, save_run };
	const struct output_options *output = &recording->options.output;
	const struct trace_info info = recording->recorder.info;
	const struct model_totals *totals;
	const struct flight_counts *counts;

	if (flight_new(&recording->flight, &output->flight, &info, &host, output->observer) ||
	    record_into(recording, flight_sink(recording->flight)) ||
	    flight_finish(recording->flight, recording->capture.reached))
		return STATUS_ERROR;
	totals = model_totals(flight_model(recording->flight));
	counts = flight_counts(recording->flight);
	notice("Saw %s events and %s triggers, of which %s are in no run. Saved %s runs, and lost %s.",
	       format_count(count_events(totals->events)).text, format_count(counts->triggers).text,
	       format_count(counts->skipped).text, format_count(counts->saved).text,
	       format_count(counts->failed).text);
	return warn_unless_whole(totals, &info, false) && !counts->failed ? STATUS_OK :
									    STATUS_NOT_WHOLE;
}

static int write_runs(struct recording *recording)
{
	struct recorder *recorder = &recording->recorder;
	int error = recorder_start(recorder) ?: record_into(recording, recorder_sink(recorder));
	int status = STATUS_ERROR;

	error = recorder_finish(recorder, error, recording->stop_reason);
	if (!error) {
		bool whole = warn_unless_whole(&recorder->totals, &recorder->info, false);

		print_summary(recording);
		status = whole ? STATUS_OK : STATUS_NOT_WHOLE;
	} else if (error == -EPIPE && recording->directory < 0) {
		/* Whoever was reading the events has seen enough. */
		status = recording->capture.progress.lost ? STATUS_NOT_WHOLE : STATUS_OK;
	}
	return status;
}

static int run(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	int status = STATUS_ERROR;

	if (!recorder_init(&recording->recorder, &recording->capture, &options->output,
			   recording->directory, options->directory))
		status = is_flight(&options->output.flight) ? fly(recording) :
							      write_runs(recording);
	flight_free(recording->flight);
	recorder_free(&recording->recorder);
	return write_metrics(recording, false) ? STATUS_ERROR : status;
}

int cmd_record(int argc, char **argv)
{
	struct recording *recording = allocate(1, sizeof(*recording));
	int status = STATUS_ERROR;

	if (!recording)
		return status;
	recording->directory = -1;
	if (record_options_parse(&recording->options, argc, argv, &status))
		status = prepare(recording) ? STATUS_ERROR : run(recording);
	child_dismiss(&recording->child);
	capture_close(&recording->capture);
	metrics_free(&recording->metrics);
	anonymizer_destroy(recording->anonymizer);
	if (recording->directory >= 0)
		close(recording->directory);
	status = recording->child.status ?: status;
	free(recording);
	return status;
}
