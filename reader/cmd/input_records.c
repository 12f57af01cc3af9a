// SPDX-License-Identifier: GPL-2.0
/* Finds the trace that a command's arguments name, and reads its records. */
#include "cmd/input.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/directory.h"
#include "trace/archive/archive.h"
#include "trace/blktrace/blktrace.h"
#include "util/files.h"
#include "util/units.h"

#define PROGRESS_NS (NSEC_PER_SEC / 4)

struct reading {
	const struct input *input;
	bool finished_following;
};

/* Appends to @path its last entry by name that has @prefix and @suffix. Returns how many had. */
static int append_last(char path[PATH_MAX], const char *prefix, const char *suffix)
{
	DIR *directory = opendir(path);
	char last[NAME_MAX + 1] = "";
	size_t used = strlen(path);
	const struct dirent *entry;
	int count = 0;

	if (!directory)
		return fail(errno, "cannot read %s: %m; only its owner can read a run directory",
			    path);
	while ((entry = readdir(directory))) {
		const char *name = entry->d_name;

		if (strlen(name) != strlen(prefix) + TRACE_STAMP_SIZE - 1 + strlen(suffix) ||
		    strncmp(name, prefix, strlen(prefix)) ||
		    strcmp(name + strlen(name) - strlen(suffix), suffix))
			continue;
		count++;
		if (strcmp(name, last) > 0)
			snprintf(last, sizeof(last), "%s", name);
	}
	closedir(directory);
	if (count)
		snprintf(path + used, PATH_MAX - used, "%s%s", path[used - 1] == '/' ? "" : "/",
			 last);
	return count;
}

static int find_archive_in(char path[PATH_MAX], bool quiet)
{
	int count = append_last(path, ARCHIVE_PREFIX, ARCHIVE_SUFFIX);

	if (!count) {
		count = append_last(path, RUN_DIRECTORY_PREFIX, "");
		if (count > 0 && !quiet)
			notice("Reading the newest run, %s", path);
		if (count > 0)
			count = append_last(path, ARCHIVE_PREFIX, ARCHIVE_SUFFIX);
	}
	if (count)
		return MIN(count, 0);
	return fail(ENOENT,
		    "there is no trace in %s; name a run directory, its archive, or blktrace data",
		    path);
}

static bool wait_for_more(void *context)
{
	struct reading *reading = context;
	const struct input *input = reading->input;

	reading->finished_following = input->idle(input->idle_context);
	return !reading->finished_following;
}

/* A short job shows none. */
static void show_progress(uint64_t done, uint64_t total)
{
	static uint64_t last_ns;

	last_ns = last_ns ?: monotonic_ns();
	if (monotonic_ns() < last_ns + PROGRESS_NS || done >= total)
		return;
	last_ns = monotonic_ns();
	status_line("Reading: %u%%", (unsigned int)(100.0 * done / total));
}

static int replay_archive(const struct input *input, const char *name,
			  const struct record_sink *sink)
{
	struct reading reading = { .input = input };
	char path[PATH_MAX];
	struct archive_source source = {
		.path = path,
		.quiet = input->quiet,
		.wait = input->idle ? wait_for_more : NULL,
		.progress = input->quiet || input->idle ? NULL : show_progress,
		.context = &reading,
		.manifest = input->manifest,
	};
	struct stat status;
	int result;

	snprintf(path, sizeof(path), "%s", name);
	if (!stat(path, &status) && S_ISDIR(status.st_mode) && find_archive_in(path, input->quiet))
		return -ENOENT;
	source.fd = open(path, O_RDONLY | O_CLOEXEC);
	if (source.fd < 0)
		return fail(
			errno,
			"cannot read %s: %m; name a run directory, its archive, or blktrace data",
			path);
	result = archive_replay(&source, sink);
	close(source.fd);
	/* A run that is still growing is not cut. */
	return reading.finished_following ? MIN(result, 0) : result;
}

int input_records(const struct input *input, char *const *paths, unsigned int path_count,
		  const struct record_sink *sink)
{
	bool imported;
	int result;

	if (!path_count) {
		error_line(
			"no trace was named; give a run directory, an archive, or blktrace data");
		return STATUS_USAGE;
	}
	imported = blktrace_recognize(paths[0]);
	if (path_count > 1 && !imported) {
		error_line("unexpected '%s'; give one trace, unless it is blktrace's files",
			   paths[1]);
		return STATUS_USAGE;
	}
	if (imported)
		result = blktrace_replay(paths, path_count, sink,
					 input->quiet ? NULL : show_progress);
	else
		result = replay_archive(input, paths[0], sink);
	status_clear();
	return result < 0 ? STATUS_ERROR : result ? STATUS_NOT_WHOLE : STATUS_OK;
}
