// SPDX-License-Identifier: GPL-2.0
#include "run/run.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/directory.h"
#include "trace/unfold.h"
#include "util/files.h"
#include "util/message.h"

/* What the last manifest, and its copy in the archive, may add to the first. */
#define MANIFEST_GROWTH 8192
#define MANIFEST_GAP_BYTES 256

static int on_gap(void *context, const struct gap *gap)
{
	struct run *run = context;
	size_t count = run->manifest.gap_count;

	if (count == MANIFEST_GAPS_MAX)
		return 0;
	if (ARRAY_RESERVE(run->gaps, run->gap_capacity, count + 1))
		return -ENOMEM;
	run->gaps[count] = *gap;
	run->manifest.gaps = run->gaps;
	run->manifest.gap_count++;
	return 0;
}

static int note_file(const struct run *run, int fd)
{
	return run->setup.on_file ? run->setup.on_file(run->setup.context, fd) : 0;
}

static bool syncs(const struct run *run)
{
	return run->manifest.output->sync_ns;
}

static int write_manifest(struct run *run, const struct buffer *text, bool quietly)
{
	struct outfile file = { 0 };
	int error = directory_draft_file(&file, run->directory, run->path, ARCHIVE_MANIFEST_NAME) ?:
			    note_file(run, fileno(file.stream));

	file.quiet = quietly;
	run->manifest_size = text->length;
	if (!error) {
		fwrite(text->data, 1, text->length, file.stream);
		error = syncs(run) ? outfile_sync(&file) : 0;
	}
	error = error ?: outfile_commit(&file);
	outfile_discard(&file);
	return error;
}

static int format_manifest(const struct run *run, struct buffer *text)
{
	const struct buffer *original = run->setup.original_manifest;
	struct buffer own = { 0 };
	int error;

	if (!run->setup.key)
		return manifest_format(&run->manifest, text);
	if (original && original->failed)
		return out_of_memory();
	if (original && original->length)
		return anonymize_manifest(run->setup.key, original->data, false, text);
	error = manifest_format(&run->manifest, &own) ?:
			anonymize_manifest(run->setup.key, own.data, true, text);
	buffer_free(&own);
	return error;
}

static int update_manifest(struct run *run, bool quietly)
{
	struct buffer text = { 0 };
	int error = format_manifest(run, &text) ?: write_manifest(run, &text, quietly);

	buffer_free(&text);
	return error;
}

static int create_files(struct run *run)
{
	const char *parent = run->setup.parent_name;
	char name[64];
	int error;

	run->directory = directory_create_run(run->setup.parent, parent, &run->info,
					      run->manifest.previous_run_id ? run->info.stamp :
									      NULL);
	if (run->directory < 0)
		return run->directory;
	snprintf(run->path, sizeof(run->path), "%s%s" RUN_DIRECTORY_PREFIX "%s", parent,
		 parent[strlen(parent) - 1] == '/' ? "" : "/", run->info.stamp);
	snprintf(name, sizeof(name), ARCHIVE_PREFIX "%s" ARCHIVE_SUFFIX, run->info.stamp);
	snprintf(run->archive_path, sizeof(run->archive_path), "%s/%s", run->path, name);
	run->archive_fd = directory_create_file(run->directory, run->path, name);
	if (run->archive_fd < 0)
		return run->archive_fd;
	error = note_file(run, run->archive_fd) ?:
			archive_create(&run->archive, run->archive_fd, run->archive_path,
				       &run->info);
	if (error || run->manifest.output->no_logs)
		return error;
	error = logs_create(&run->logs, run->directory, run->path, &run->info, false);
	for (unsigned int layer = 0; !error && layer < LOG_COUNT; layer++)
		error = note_file(run, logs_descriptor(run->logs, layer));
	return error;
}

int run_open(struct run *run, const struct run_setup *setup, const struct trace_info *info,
	     const struct manifest *manifest)
{
	unsigned int observer_count = 1;
	int error;

	*run = (struct run){
		.setup = *setup,
		.info = *info,
		.manifest = *manifest,
		.directory = -1,
		.archive_fd = -1,
		.observers = { { .context = run, .gap = on_gap } },
		.time = info->start_ns,
	};
	run->manifest.info = &run->info;
	error = setup->parent >= 0 ? create_files(run) : logs_stream(&run->logs, STDOUT_FILENO);
	if (error)
		return error;
	if (run->logs)
		run->observers[observer_count++] = logs_observer(run->logs);
	error = model_new(&run->model, &run->info, NULL, run->observers, observer_count);
	run->manifest.model = run->model;
	return error || !run->archive ? error : update_manifest(run, false);
}

int run_add(struct run *run, unsigned int cpu, const struct iotrace_record *record)
{
	int error = likely(run->archive) ? archive_add(run->archive, cpu, record) : 0;

	run->time = record->time;
	if (record->type == IOTRACE_STEPS)
		run->steps_end_ns = MAX(run->steps_end_ns, steps_end(record) + 1);
	return error ?: model_record(run->model, cpu, record);
}

static int sync_descriptors(const struct run *run)
{
	bool failed = fsync(run->archive_fd) || fsync(run->directory) || fsync(run->setup.parent);

	for (unsigned int layer = 0; run->logs && !failed && layer < LOG_COUNT; layer++)
		failed = fsync(logs_descriptor(run->logs, layer));
	return failed ? fail(errno, "cannot sync %s: %m; %s", run->path, write_remedy(errno)) : 0;
}

int run_sync(struct run *run)
{
	int error = run->logs ? logs_flush(run->logs) : 0;

	if (error || !run->archive)
		return error;
	return archive_flush(run->archive, true) ?: sync_descriptors(run);
}

uint64_t run_size(const struct run *run)
{
	uint64_t size = run->logs ? logs_size(run->logs) : 0;

	if (!run->archive)
		return size;
	size += archive_size(run->archive) + run->manifest_size;
	if (run->manifest.complete)
		return size;
	return size + MANIFEST_GROWTH + run->manifest.gap_count * MANIFEST_GAP_BYTES;
}

int run_finish(struct run *run, uint64_t end_ns, const char *stop_reason)
{
	const struct iotrace_record end = { .time = MAX(end_ns, MAX(run->time, run->steps_end_ns)),
					    .type = IOTRACE_END };
	int error = run_add(run, 0, &end) ?: model_finish(run->model);
	struct buffer text = { 0 };

	if (error || !run->archive)
		return error;
	run->manifest.complete = true;
	run->manifest.stop_reason = stop_reason;
	/* The manifest says that all is there, so it goes last. */
	error = format_manifest(run, &text) ?: archive_finish(run->archive, &text);
	if (!error && syncs(run))
		error = sync_descriptors(run);
	error = error ?: write_manifest(run, &text, false);
	buffer_free(&text);
	return error;
}

int run_leave_cut(struct run *run, const char *stop_reason)
{
	run->manifest.stop_reason = stop_reason;
	run->setup.original_manifest = NULL;
	return archive_flush(run->archive, true) ?:
		       model_finish(run->model)	 ?:
						   update_manifest(run, false);
}

void run_abandon(struct run *run, int error)
{
	char reason[128];

	if (!run->archive || !run->model)
		return;
	/* A full disk would refuse these too, and has been reported. */
	if (error != -ENOSPC && error != -EDQUOT) {
		archive_flush(run->archive, true);
		model_finish(run->model);
	}
	snprintf(reason, sizeof(reason), "error: %s", strerror(-error));
	run->manifest.complete = false;
	run->manifest.stop_reason = reason;
	update_manifest(run, true);
	run->manifest.stop_reason = NULL;
}

void run_close(struct run *run)
{
	model_free(run->model);
	logs_free(run->logs);
	archive_free(run->archive);
	if (run->archive_fd >= 0)
		close(run->archive_fd);
	if (run->directory >= 0)
		close(run->directory);
	free(run->gaps);
	*run = (struct run){ .directory = -1, .archive_fd = -1 };
}
