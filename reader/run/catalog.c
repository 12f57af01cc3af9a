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

struct listed_run {
	char *path;
	char boot_id[48]; /* empty if unknown */
	uint64_t start_ns, wall_start_ns;
	uint64_t boot_wall_ns; /* the wall_start_ns of the last run of its boot */
};

/* Starts zeroed. */
struct catalog {
	struct listed_run *runs;
	size_t count, capacity;
};

static bool is_stamped(const char *name, const char *prefix, const char *suffix)
{
	return strlen(name) == strlen(prefix) + TRACE_STAMP_SIZE - 1 + strlen(suffix) &&
	       !strncmp(name, prefix, strlen(prefix)) &&
	       !strcmp(name + strlen(name) - strlen(suffix), suffix);
}

static int list(struct catalog *catalog, const char *directory, const char *prefix,
		const char *suffix)
{
	const char *slash = strchr(directory, '\0')[-1] == '/' ? "" : "/";
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	int error = 0;

	if (!listing)
		return fail(errno, "cannot read %s: %m; only its owner can read a run directory",
			    directory);
	while (!error && (entry = readdir(listing))) {
		if (!is_stamped(entry->d_name, prefix, suffix))
			continue;
		error = ARRAY_RESERVE(catalog->runs, catalog->capacity, catalog->count + 1);
		if (!error && asprintf(&catalog->runs[catalog->count].path, "%s%s%s", directory,
				       slash, entry->d_name) < 0)
			error = out_of_memory();
		catalog->count += !error;
	}
	closedir(listing);
	return error;
}

static void catalog_free(struct catalog *catalog)
{
	while (catalog->count)
		free(catalog->runs[--catalog->count].path);
	free(catalog->runs);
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
	snprintf(run->boot_id, sizeof(run->boot_id), "%s",
		 json_object_get_string(json_object_object_get(manifest, "boot_id")) ?: "");
	run->start_ns = json_object_get_uint64(json_object_object_get(clocks, "start_ns"));
	run->wall_start_ns =
		json_object_get_uint64(json_object_object_get(clocks, "wall_start_ns"));
	json_object_put(manifest);
	return run->wall_start_ns;
}

static int keep_clock(void *run, const struct trace_info *info)
{
	((struct listed_run *)run)->wall_start_ns = info->wall_start_ns;
	return -ECANCELED;
}

/* For an archive on its own. It tells its boot only at its end, which is too far to read. */
static void read_info(struct listed_run *run)
{
	struct archive_file file = { open(run->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				     run->path };

	if (file.fd < 0)
		return;
	archive_replay(&file, &(struct source_options){ .quiet = true },
		       &(struct record_sink){ run, keep_clock });
	close(file.fd);
}

/* A run that has no manifest, as when it has only just begun, has its name to go by. */
static void read_stamp(struct listed_run *run)
{
	struct tm date = { 0 };

	*run->boot_id = '\0';
	if (strptime(basename(run->path), RUN_DIRECTORY_PREFIX "%Y%m%d_%H%M%S", &date))
		run->wall_start_ns = (timegm(&date) + 1) * NSEC_PER_SEC - 1;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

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

	qsort(runs, catalog->count, sizeof(*runs), by_time);
	for (size_t i = catalog->count; i--;) {
		bool is_last = i + 1 == catalog->count || !*runs[i].boot_id ||
			       strcmp(runs[i].boot_id, runs[i + 1].boot_id);

		runs[i].boot_wall_ns = is_last ? runs[i].wall_start_ns : runs[i + 1].boot_wall_ns;
	}
	qsort(runs, catalog->count, sizeof(*runs), by_time);
}

/* Returns as catalog_newest() does. @path may be @directory. */
static int find_newest(const char *directory, bool of_archives, char path[PATH_MAX])
{
	struct catalog catalog = { 0 };
	int error = list(&catalog, directory, of_archives ? ARCHIVE_PREFIX : RUN_DIRECTORY_PREFIX,
			 of_archives ? ARCHIVE_SUFFIX : "");
	bool found = !error && catalog.count;

	for (size_t i = 0; found && catalog.count > 1 && i < catalog.count; i++) {
		if (of_archives)
			read_info(&catalog.runs[i]);
		else if (!read_manifest(&catalog.runs[i]))
			read_stamp(&catalog.runs[i]);
	}
	if (found) {
		sort(&catalog);
		snprintf(path, PATH_MAX, "%s", catalog.runs[catalog.count - 1].path);
	}
	catalog_free(&catalog);
	return error ?: found;
}

int catalog_newest(const char *directory, char archive[PATH_MAX], bool quiet)
{
	int found = find_newest(directory, true, archive);

	if (found)
		return found;
	found = find_newest(directory, false, archive);
	if (found <= 0)
		return found;
	if (!quiet)
		notice("Reading the newest run, %s", archive);
	return find_newest(archive, true, archive) ?:
		       fail(ENOENT, "there is no trace in %s; name another run directory", archive);
}
