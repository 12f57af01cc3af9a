// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/files.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "trace/blktrace/blktrace.h"
#include "util/buffer.h"
#include "util/message.h"
#include "util/outfile.h"
#include "util/units.h"

struct file_identity {
	dev_t dev;
	ino_t ino;
};

/* The CPU in a per-CPU file's name, or -1. */
static int parse_name(const char *name, size_t *prefix_length)
{
	const char *dot = strrchr(name, '.'), *number = dot ? dot + 1 : name;
	size_t infix = strlen(BLKTRACE_INFIX);
	uint64_t cpu;

	if (number - name < infix || strncmp(number - infix, BLKTRACE_INFIX, infix) ||
	    parse_count(number, &cpu) || cpu >= TRACE_CPUS_MAX || (number[0] == '0' && number[1]))
		return -1;
	*prefix_length = number - infix - name;
	return cpu;
}

static void list_cpus(const char *prefix, bool present[TRACE_CPUS_MAX])
{
	const char *slash = strrchr(prefix, '/'), *base = slash ? slash + 1 : prefix;
	char directory[PATH_MAX];
	struct dirent *entry;
	DIR *listing;

	snprintf(directory, sizeof(directory), "%.*s.", (int)(base - prefix), prefix);
	listing = opendir(directory);
	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		size_t length;
		int cpu = parse_name(entry->d_name, &length);

		if (cpu >= 0 && length == strlen(base) && !strncmp(entry->d_name, base, length))
			present[cpu] = true;
	}
	closedir(listing);
}

int blktrace_visit_set(const char *prefix, int (*visit)(void *context, const char *path, int cpu),
		       void *context)
{
	bool present[TRACE_CPUS_MAX] = { false };
	char path[PATH_MAX + 32];
	int result = 0;

	list_cpus(prefix, present);
	for (int cpu = 0; !result && cpu < TRACE_CPUS_MAX; cpu++) {
		if (!present[cpu])
			continue;
		snprintf(path, sizeof(path), "%s" BLKTRACE_INFIX "%d", prefix, cpu);
		result = visit(context, path, cpu);
	}
	return result;
}

/* What @path is the prefix of: itself, unless it names a per-CPU file. */
static bool prefix_of(const char *path, char prefix[PATH_MAX])
{
	size_t length = strlen(path);
	bool per_cpu = parse_name(path, &length) >= 0;

	snprintf(prefix, PATH_MAX, "%.*s", (int)length, path);
	return per_cpu;
}

static int stop_at_first(void *context, const char *path, int cpu)
{
	return 1;
}

bool blktrace_recognize(const char *path)
{
	char prefix[PATH_MAX];
	struct stat status;

	if (!prefix_of(path, prefix) && !stat(path, &status))
		return blktrace_has_magic(path);
	return blktrace_visit_set(prefix, stop_at_first, NULL);
}

/* Returns 1 if the file was there already. */
static int add_file(struct blktrace_files *files, const char *path, int cpu)
{
	struct stat status;
	char *copy;

	if (stat(path, &status))
		return fail(errno, "cannot open %s: %m", path);
	for (size_t i = 0; i < files->count; i++)
		if (files->seen[i].dev == status.st_dev && files->seen[i].ino == status.st_ino)
			return 1;
	if (outfile_protect(path))
		return -EINVAL;
	if (ARRAY_RESERVE(files->streams, files->capacity, files->count + 1) ||
	    ARRAY_RESERVE(files->seen, files->seen_capacity, files->count + 1))
		return -ENOMEM;
	copy = strdup(path);
	if (!copy)
		return out_of_memory();
	files->bytes += status.st_size;
	files->seen[files->count] = (struct file_identity){ status.st_dev, status.st_ino };
	files->streams[files->count++] = (struct blktrace_stream){ .path = copy, .cpu = cpu };
	return 0;
}

struct set_walk {
	struct blktrace_files *files;
	const char *prefix;
	int next_cpu;
};

static void warn_of_missing(struct set_walk *walk, int last)
{
	char range[32] = "";

	if (last > walk->next_cpu)
		snprintf(range, sizeof(range), " to .%d", last);
	warning("%s" BLKTRACE_INFIX
		"%d%s is missing, and its events with it, unless that CPU was offline; copy it beside the others",
		walk->prefix, walk->next_cpu, range);
	walk->files->missing_cpu = true;
}

static int add_member(void *context, const char *path, int cpu)
{
	struct set_walk *walk = context;
	int result = add_file(walk->files, path, cpu);

	if (!result && cpu > walk->next_cpu)
		warn_of_missing(walk, cpu - 1);
	walk->next_cpu = cpu + 1;
	return result;
}

int blktrace_files_add(struct blktrace_files *files, const char *path)
{
	char prefix[PATH_MAX];
	struct set_walk walk = { .files = files, .prefix = prefix };
	bool per_cpu = prefix_of(path, prefix);
	struct stat status;
	int result;

	if (!per_cpu && blktrace_has_magic(path)) {
		result = add_file(files, path, -1);
		return MIN(result, 0);
	}
	if (per_cpu && stat(path, &status))
		return fail(errno, "cannot open %s: %m", path);
	result = blktrace_visit_set(prefix, add_member, &walk);
	if (!walk.next_cpu)
		return fail(
			EINVAL,
			"%s is not blktrace data; name a prefix, its per-CPU files, or what 'blkparse -d' wrote",
			path);
	return MIN(result, 0);
}

void blktrace_files_free(struct blktrace_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		blktrace_stream_free(&files->streams[i]);
	free(files->streams);
	free(files->seen);
}
