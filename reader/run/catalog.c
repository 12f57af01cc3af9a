// SPDX-License-Identifier: GPL-2.0
/*
 * A run's name is no guide to its place: it has the wall clock, which can step back, or a later
 * second if that name was taken. Within a boot, the monotonic clock gives the order.
 */
#include "run/catalog.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "run/directory.h"
#include "trace/archive/archive.h"
#include "util/json_read.h"
#include "util/message.h"

static bool is_stamped(const char *name, const char *prefix, const char *suffix)
{
	return strlen(name) == strlen(prefix) + TRACE_STAMP_SIZE - 1 + strlen(suffix) &&
	       !strncmp(name, prefix, strlen(prefix)) &&
	       !strcmp(name + strlen(name) - strlen(suffix), suffix);
}

/* Takes over @path, which is NULL if memory ran out. */
static int add_run(struct catalog *catalog, char *path, bool is_archive)
{
	if (path && !ARRAY_RESERVE(catalog->runs, catalog->capacity, catalog->count + 1)) {
		catalog->runs[catalog->count++] = (struct listed_run){ path, is_archive };
		return 0;
	}
	free(path);
	return out_of_memory();
}

static int list(struct catalog *catalog, const char *directory, bool of_archives)
{
	const char *slash = strchr(directory, '\0')[-1] == '/' ? "" : "/";
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	int error = 0;

	if (!listing)
		return fail(errno, "cannot read %s: %m; only its owner can read a run directory",
			    directory);
	while (!error && (entry = readdir(listing))) {
		char *path;

		if (of_archives ? !is_stamped(entry->d_name, ARCHIVE_PREFIX, ARCHIVE_SUFFIX) :
				  !is_stamped(entry->d_name, RUN_DIRECTORY_PREFIX, ""))
			continue;
		if (asprintf(&path, "%s%s%s", directory, slash, entry->d_name) < 0)
			path = NULL;
		error = add_run(catalog, path, of_archives);
	}
	closedir(listing);
	return error;
}

void catalog_free(struct catalog *catalog)
{
	while (catalog->count)
		free(catalog->runs[--catalog->count].path);
	free(catalog->runs);
	*catalog = (struct catalog){ 0 };
}

static bool read_manifest(struct listed_run *run)
{
	json_object *manifest, *clocks;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/" ARCHIVE_MANIFEST_NAME, run->path);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	manifest = json_object_from_fd(fd);
	close(fd);
	clocks = json_object_object_get(manifest, "clocks");
	snprintf(run->boot_id, sizeof(run->boot_id), "%s", json_text_of(manifest, "boot_id"));
	run->start_ns = json_object_get_uint64(json_object_object_get(clocks, "start_ns"));
	run->wall_start_ns =
		json_object_get_uint64(json_object_object_get(clocks, "wall_start_ns"));
	run->continues = *json_text_of(manifest, "previous_run_id");
	run->is_continued = !strcmp(json_text_of(manifest, "stop_reason"), "split");
	json_object_put(manifest);
	return run->wall_start_ns;
}

static int keep_info(void *copy, const struct trace_info *info)
{
	*(struct trace_info *)copy = *info;
	return -ECANCELED;
}

int archive_peek(const char *path, struct trace_info *info)
{
	struct archive_file file = { open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path };
	int error;

	if (file.fd < 0)
		return fail(errno, "cannot read %s: %m; only its owner can read a run", path);
	error = archive_replay(&file, &(struct source_options){ .quiet = true },
			       &(struct record_sink){ info, keep_info });
	close(file.fd);
	return error == -ECANCELED ? 0 : error;
}

/*
 * An archive on its own tells its boot only at its end, which is too far to read. A run with no
 * manifest, as when it has only just begun, has its name to go by.
 */
static void describe(struct listed_run *run, bool is_alone)
{
	struct trace_info info = { 0 };
	struct tm date = { 0 };

	if (run->is_archive) {
		if (!is_alone && !archive_peek(run->path, &info))
			run->wall_start_ns = info.wall_start_ns;
	} else if (!read_manifest(run)) {
		*run = (struct listed_run){ run->path };
		if (strptime(basename(run->path), RUN_DIRECTORY_PREFIX TRACE_STAMP_FORMAT, &date))
			run->wall_start_ns = (timegm(&date) + 1) * NSEC_PER_SEC - 1;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct listed_run *a = left, *b = right;

	return COMPARE(a->boot_wall_ns, b->boot_wall_ns) ?:
		       strcmp(a->boot_id, b->boot_id)	 ?:
		       COMPARE(a->start_ns, b->start_ns) ?:
							   strcmp(a->path, b->path);
}

/* The first sort groups the runs by boot, and the second puts the boots in order. */
static void sort(struct catalog *catalog)
{
	struct listed_run *runs = catalog->runs;

	if (!catalog->count)
		return;
	for (size_t i = 0; i < catalog->count; i++)
		describe(&runs[i], catalog->count == 1);
	qsort(runs, catalog->count, sizeof(*runs), by_time);
	for (size_t i = catalog->count; i--;) {
		bool is_last = i + 1 == catalog->count || !*runs[i].boot_id ||
			       strcmp(runs[i].boot_id, runs[i + 1].boot_id);

		runs[i].boot_wall_ns = is_last ? runs[i].wall_start_ns : runs[i + 1].boot_wall_ns;
	}
	qsort(runs, catalog->count, sizeof(*runs), by_time);
}

int catalog_list(struct catalog *catalog, const char *directory)
{
	int error = list(catalog, directory, true);

	if (!error && !catalog->count)
		error = list(catalog, directory, false);
	if (!error)
		sort(catalog);
	return error;
}

int catalog_name(struct catalog *catalog, char *const *paths, unsigned int count)
{
	int error = 0;

	for (unsigned int i = 0; !error && i < count; i++) {
		const char *name = basename(paths[i]);
		bool is_archive = is_stamped(name, ARCHIVE_PREFIX, ARCHIVE_SUFFIX);

		error = add_run(catalog,
				!is_archive	 ? strdup(paths[i]) :
				name == paths[i] ? strdup(".") :
						   strndup(paths[i], name - paths[i]),
				false);
	}
	if (!error)
		sort(catalog);
	return error;
}

/* One boot has one recording at a time, so this holds even if runs between the two are missing. */
static bool follows(const struct listed_run *earlier, const struct listed_run *later)
{
	return earlier->is_continued && later->continues && earlier->start_ns < later->start_ns &&
	       *later->boot_id && !strcmp(earlier->boot_id, later->boot_id);
}

size_t catalog_recording_start(const struct catalog *catalog, size_t index)
{
	while (index && follows(&catalog->runs[index - 1], &catalog->runs[index]))
		index--;
	return index;
}

int catalog_archive(const struct listed_run *run, char path[PATH_MAX])
{
	struct catalog archives = { 0 };
	int error = run->is_archive ? 0 : list(&archives, run->path, true);

	if (!error && !run->is_archive && !archives.count)
		error = fail(ENOENT, "there is no trace in %s; name another run directory",
			     run->path);
	if (!error) {
		sort(&archives);
		snprintf(path, PATH_MAX, "%s",
			 run->is_archive ? run->path : archives.runs[archives.count - 1].path);
	}
	catalog_free(&archives);
	return error;
}
