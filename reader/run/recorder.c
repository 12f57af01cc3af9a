// SPDX-License-Identifier: GPL-2.0
#include "run/recorder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/directory.h"
#include "util/files.h"
#include "util/message.h"
#include "util/units.h"

#define LOG_FLUSH_NS (100 * NSEC_PER_MSEC)
/* The most that a crash can cost, with the merge's delay. Shorter segments compress worse. */
#define ARCHIVE_FLUSH_NS NSEC_PER_SEC
#define SIZE_CHECK_RECORDS 32
#define NO_SPLIT UINT64_MAX

static int note_own_file(void *context, int fd)
{
	struct recorder *recorder = context;

	return control_identify(recorder->capture->control, fd,
				&recorder->own_files[recorder->own_file_count++ % OWN_FILES_MAX]);
}

static int add_to_whole(struct recorder *recorder, unsigned int cpu,
			const struct iotrace_record *record)
{
	return recorder->whole ? model_record(recorder->whole, cpu, record) : 0;
}

static int send_own_files(struct recorder *recorder)
{
	size_t count = recorder->own_file_count;
	int error = 0;

	for (size_t i = count - MIN(count, OWN_FILES_MAX); !error && i < count; i++) {
		struct iotrace_record record = recorder->own_files[i % OWN_FILES_MAX];

		record.time = recorder->run.time;
		error = add_to_whole(recorder, 0, &record) ?: run_add(&recorder->run, 0, &record);
	}
	return error;
}

static int add_to_run(void *run, unsigned int cpu, const struct iotrace_record *record)
{
	return run_add(run, cpu, record);
}

/*
 * A run begins with every name that is in use. Unless it then holds at least as much that is new,
 * the recorder would do little but repeat them, and never catch up.
 */
static int set_split_size(struct recorder *recorder)
{
	uint64_t asked = recorder->options->split_bytes;
	struct run *run = &recorder->run;
	int error;

	recorder->split_bytes = asked;
	if (!asked || !recorder->run_count || 2 * run_size(run) <= asked)
		return 0;
	error = archive_flush(run->archive, true);
	recorder->split_bytes = MAX(asked, 2 * run_size(run));
	if (recorder->split_bytes > asked && !recorder->warned_of_size) {
		warning("each run must begin with %s of names, so runs will be larger than --split asks; give it %s or more",
			format_size(run_size(run)).text, format_size(recorder->split_bytes).text);
		recorder->warned_of_size = true;
	}
	return error;
}

static void set_split_time(struct recorder *recorder, uint64_t time)
{
	recorder->split_ns = time;
	recorder->unfold_ns = time - MIN(time, STEPS_SPAN_NS);
}

static int open_run(struct recorder *recorder)
{
	const struct record_sink sink = { .context = &recorder->run, .record = add_to_run };
	const struct manifest manifest = {
		.boot_id = recorder->boot_id,
		.previous_run_id = recorder->run_count && !recorder->trigger ?
					   recorder->previous_run_id :
					   NULL,
		.trigger = recorder->trigger,
		.capture = &recorder->capture->options,
		.output = recorder->options,
		.hooks = &recorder->capture->hooks,
		.before = recorder->before.count ? &recorder->before : NULL,
	};
	int error = run_open(&recorder->run, &recorder->setup, &recorder->info, &manifest);

	set_split_time(recorder, NO_SPLIT);
	if (error)
		return error;
	memcpy(recorder->info.stamp, recorder->run.info.stamp, sizeof(recorder->info.stamp));
	memcpy(recorder->last_path, recorder->run.path, sizeof(recorder->last_path));
	error = send_own_files(recorder) ?:
			glossary_replay(&recorder->glossary, recorder->info.start_ns, &sink);
	return error ?: set_split_size(recorder);
}

int recorder_init(struct recorder *recorder, struct capture *capture,
		  const struct output_options *options, int directory, const char *directory_name)
{
	int error = 0;

	*recorder = (struct recorder){
		.capture = capture,
		.options = options,
		.setup = { directory, directory_name, note_own_file, recorder },
		.info = capture->info,
		.run = { .directory = -1, .archive_fd = -1 },
		/* SIGUSR1 can ask for a split at any time. */
		.splits = directory >= 0,
		.until_size_check = 1,
	};
	recorder->info.join_limit = options->join_limit;
	recorder->setup.key = options->key;
	if (options->key)
		anonymize_info(options->key, &recorder->info);
	host_boot_id(recorder->boot_id);
	/* A COMMAND would share these, and then their data is not ours alone. */
	for (int fd = STDOUT_FILENO; !error && fd <= STDERR_FILENO; fd++) {
		struct stat status;

		if ((!options->command || (directory < 0 && fd == STDOUT_FILENO)) &&
		    !fstat(fd, &status) && S_ISREG(status.st_mode))
			error = note_own_file(recorder, fd);
	}
	return error;
}

int recorder_start(struct recorder *recorder)
{
	const struct observer *observer = recorder->options->observer;
	int error = observer ? model_new(&recorder->whole, &recorder->info, NULL, observer, 1) : 0;

	return error ?: disk_snapshot_take(&recorder->before) ?: open_run(recorder);
}

static int add_totals(struct recorder *recorder)
{
	const struct model *model = recorder->run.model;
	const struct model_totals *totals = model_totals(model);

	for (int counter = 0; counter < IOTRACE_COUNTERS; counter++) {
		recorder->totals.events[counter] += totals->events[counter];
		recorder->totals.lost[counter] += totals->lost[counter];
	}
	for (int outcome = 0; outcome < IOTRACE_STACK_OUTCOMES; outcome++)
		recorder->totals.stacks[outcome] += totals->stacks[outcome];
	recorder->totals.cut_stacks += totals->cut_stacks;
	recorder->totals.meta_calls += totals->meta_calls;
	recorder->totals.gaps += totals->gaps;
	recorder->totals.loss_causes |= totals->loss_causes;
	recorder->totals.missing_results += totals->missing_results;
	recorder->totals.forgotten += totals->forgotten;
	recorder->totals.unfollowed += totals->unfollowed;
	recorder->totals.balance.stranded_bytes += balance_shortfall(&totals->balance);
	recorder->totals.balance.nameless_calls += totals->balance.nameless_calls;
	for (size_t cpu = 0; cpu < TRACE_CPUS_MAX; cpu++) {
		const struct cpu_tally *tally = model_cpu_tally(model, cpu);

		if (!tally)
			continue;
		if (ARRAY_RESERVE(recorder->tallies, recorder->tally_capacity, cpu + 1))
			return -ENOMEM;
		recorder->tallies[cpu].records += tally->records;
		recorder->tallies[cpu].events += tally->events;
		recorder->tallies[cpu].lost += tally->lost;
	}
	return 0;
}

/* The newest finished run is spared if it is the last: a recording must leave something. */
static void remove_old_runs(struct recorder *recorder)
{
	bool has_current = recorder->run.model;
	uint64_t current = has_current ? run_size(&recorder->run) : 0;

	while (recorder->kept_count - recorder->kept_first > !has_current &&
	       recorder->kept_bytes + current > recorder->options->keep_bytes) {
		const struct finished_run *oldest = &recorder->kept[recorder->kept_first++];

		directory_remove_run(recorder->setup.parent, recorder->setup.parent_name,
				     &oldest->info);
		recorder->kept_bytes -= oldest->size;
	}
}

static int remember_run(struct recorder *recorder, uint64_t size)
{
	size_t alive = recorder->kept_count - recorder->kept_first;

	if (recorder->kept_first > alive) {
		memcpy(recorder->kept, recorder->kept + recorder->kept_first,
		       alive * sizeof(*recorder->kept));
		recorder->kept_first = 0;
		recorder->kept_count = alive;
	}
	if (ARRAY_RESERVE(recorder->kept, recorder->kept_capacity, recorder->kept_count + 1))
		return -ENOMEM;
	recorder->kept[recorder->kept_count++] = (struct finished_run){ recorder->run.info, size };
	recorder->kept_bytes += size;
	return 0;
}

static int close_run(struct recorder *recorder, uint64_t end_ns, const char *stop_reason)
{
	/* The capture's progress is the recording thread's, and does not go with a saved run. */
	uint64_t own_calls = recorder->trigger ? 0 : recorder->capture->progress.own_calls, size;
	struct run *run = &recorder->run;
	int error;

	run->manifest.own_calls = own_calls - recorder->own_calls_before;
	run->manifest.after = recorder->after.count ? &recorder->after : NULL;
	recorder->own_calls_before = own_calls;
	error = run_finish(run, end_ns, stop_reason) ?: add_totals(recorder);
	if (error)
		return error;
	size = run_size(run);
	recorder->finished_bytes += size;
	recorder->run_count++;
	memcpy(recorder->previous_run_id, run->info.run_id, sizeof(recorder->previous_run_id));
	if (recorder->options->keep_bytes)
		error = remember_run(recorder, size);
	run_close(run);
	return error;
}

int recorder_save(struct recorder *recorder, const struct saving *saving)
{
	const struct record_sink sink = { .context = &recorder->run, .record = add_to_run };
	struct run *run = &recorder->run;
	int error;

	recorder->trigger = &saving->trigger;
	host_date_run(&recorder->info, saving->excerpt.first->start_ns);
	error = open_run(recorder) ?: excerpt_replay(&saving->excerpt, &sink);
	error = error ?: close_run(recorder, saving->end_ns, "trigger");
	/* Part of a run would keep the disk full, and pass for the newest. */
	if (error && run->directory >= 0)
		directory_remove_run(recorder->setup.parent, recorder->setup.parent_name,
				     &run->info);
	run_close(run);
	remove_old_runs(recorder);
	return error;
}

static int split(struct recorder *recorder)
{
	struct disk_snapshot spare = recorder->before;
	uint64_t time = recorder->split_ns;
	int error = close_run(recorder, time, "split");

	if (error)
		return error;
	recorder->before = recorder->after;
	recorder->after = spare;
	recorder->after.count = 0;
	host_date_run(&recorder->info, time);
	return open_run(recorder);
}

uint64_t recorder_bytes(const struct recorder *recorder)
{
	return recorder->finished_bytes + (recorder->run.model ? run_size(&recorder->run) : 0);
}

/* Until a segment is compressed its size is only bounded, so do that before deciding. */
static int reaches(struct recorder *recorder, uint64_t before_run, uint64_t limit)
{
	struct run *run = &recorder->run;
	int error;

	if (!limit || before_run + run_size(run) < limit)
		return 0;
	error = run->archive ? archive_flush(run->archive, true) : 0;
	return error ?: before_run + run_size(run) >= limit - limit / 64;
}

static int check_size(struct recorder *recorder, uint64_t time)
{
	const struct output_options *options = recorder->options;
	int status = reaches(recorder, recorder->finished_bytes, options->max_bytes);

	recorder->until_size_check = options->max_bytes || options->split_bytes ?
					     SIZE_CHECK_RECORDS :
					     UINT_MAX;
	recorder->full = status > 0;
	if (!status)
		status = reaches(recorder, 0, recorder->split_bytes);
	time = MAX(time, recorder->run.steps_end_ns);
	if (status > 0 && !recorder->full && time < recorder->split_ns) {
		set_split_time(recorder, time);
		/* The disks' counters were not read then. */
		recorder->after.count = 0;
	}
	return MIN(status, 0);
}

static int split_and_add(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct recorder *recorder = context;
	int error = 0;

	if (recorder->splits) {
		if (record->time >= recorder->split_ns)
			error = split(recorder);
		error = error ?: glossary_note(&recorder->glossary, cpu, record);
	}
	error = error ?: add_to_whole(recorder, cpu, record);
	return error ?: run_add(&recorder->run, cpu, record);
}

static int add_unfolded(struct recorder *recorder, uint64_t next_time, unsigned int next_cpu)
{
	return unfolder_flush(&recorder->unfolder, next_time, next_cpu,
			      &(struct record_sink){ recorder, NULL, split_and_add });
}

/* Near a split each step gets a record of its own, so that it goes into the run of its time. */
static noinline int check_and_add(struct recorder *recorder, unsigned int cpu,
				  const struct iotrace_record *record)
{
	int error = 0;

	if (!recorder->until_size_check && !recorder->full)
		error = check_size(recorder, record->time);
	if (error || recorder->full)
		return error;
	if (record->time >= recorder->unfold_ns)
		return unfolder_pass(&recorder->unfolder, cpu, record,
				     &(struct record_sink){ recorder, NULL, split_and_add });
	return add_unfolded(recorder, record->time, cpu) ?: split_and_add(recorder, cpu, record);
}

/* Most records concern nothing but the run. */
static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct recorder *recorder = context;

	if (unlikely(!--recorder->until_size_check || recorder->full || recorder->whole ||
		     recorder->unfolder.first || record->time >= recorder->unfold_ns ||
		     glossary_concerns(record)))
		return check_and_add(recorder, cpu, record);
	return run_add(&recorder->run, cpu, record);
}

struct record_sink recorder_sink(struct recorder *recorder)
{
	return (struct record_sink){ .context = recorder, .record = on_record };
}

/* The stream runs behind the clock: read the counters now, and split when it gets here. */
static int plan_split(struct recorder *recorder, uint64_t now)
{
	uint64_t every = recorder->options->split_ns;

	if (recorder->split_ns != NO_SPLIT && recorder->capture->reached >= recorder->split_ns)
		return add_unfolded(recorder, recorder->split_ns, NO_CPU) ?: split(recorder);
	if (recorder->split_ns != NO_SPLIT)
		return 0;
	recorder->wants_split |= every && now - recorder->info.start_ns >= every;
	if (!recorder->wants_split || !recorder->splits || recorder->stopping)
		return 0;
	recorder->wants_split = false;
	set_split_time(recorder, now);
	recorder->capture->awaited_ns = now;
	return disk_snapshot_take(&recorder->after);
}

static bool is_due(uint64_t *next, uint64_t now, uint64_t interval)
{
	if (now < *next)
		return false;
	*next = now + interval;
	return true;
}

int recorder_tick(struct recorder *recorder)
{
	uint64_t now = monotonic_ns(), sync_ns = recorder->options->sync_ns;
	struct run *run = &recorder->run;
	int error = recorder->full ? 0 : plan_split(recorder, now);

	if (!error && run->logs && is_due(&recorder->next_log_flush, now, LOG_FLUSH_NS))
		error = logs_flush(run->logs);
	if (!error && sync_ns && is_due(&recorder->next_sync, now, sync_ns))
		error = run_sync(run);
	if (!error && run->archive && is_due(&recorder->next_archive_flush, now, ARCHIVE_FLUSH_NS))
		error = archive_flush(run->archive, false);
	if (!error)
		remove_old_runs(recorder);
	return error;
}

int recorder_note_stop(struct recorder *recorder)
{
	/* A split that the stream has yet to reach would leave a run of a few milliseconds. */
	set_split_time(recorder, NO_SPLIT);
	recorder->stopping = true;
	return disk_snapshot_take(&recorder->at_stop);
}

int recorder_finish(struct recorder *recorder, int error, const char *stop_reason)
{
	struct disk_snapshot spare = recorder->after;

	recorder->after = recorder->at_stop;
	recorder->at_stop = spare;
	/* Records were turned away before the counters were read. */
	if (recorder->full)
		recorder->after.count = 0;
	if (!error && !recorder->full)
		error = add_unfolded(recorder, UINT64_MAX, NO_CPU);
	if (!error && recorder->whole)
		error = model_finish(recorder->whole);
	if (!error)
		error = close_run(recorder, recorder->full ? 0 : recorder->capture->reached,
				  recorder->full ? "max_size" : stop_reason);
	if (error)
		run_abandon(&recorder->run, error);
	else
		remove_old_runs(recorder);
	return error;
}

uint64_t recorder_events(const struct recorder *recorder)
{
	const struct model *model = recorder->run.model;

	return count_events(recorder->totals.events) +
	       (model ? count_events(model_totals(model)->events) : 0);
}

void recorder_free(struct recorder *recorder)
{
	run_close(&recorder->run);
	model_free(recorder->whole);
	glossary_free(&recorder->glossary);
	unfolder_free(&recorder->unfolder);
	free(recorder->before.disks);
	free(recorder->after.disks);
	free(recorder->at_stop.disks);
	free(recorder->kept);
	free(recorder->tallies);
}
