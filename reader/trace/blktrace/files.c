// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/archive/gzip.h"
#include "trace/blktrace/blktrace.h"
#include "trace/blktrace/unpack.h"
#include "util/buffer.h"
#include "util/message.h"
#include "util/outfile.h"

#define GZIP_SUFFIX ".gz"

struct file_identity {
	dev_t dev;
	ino_t ino;
};

int blktrace_cpu_in_name(const char *name, size_t *prefix_length)
{
	const char *infix = NULL, *number;
	unsigned long cpu;
	char *end;

	for (const char *at = name; (at = strstr(at, BLKTRACE_INFIX)); at++)
		infix = at;
	if (!infix)
		return -1;
	number = infix + strlen(BLKTRACE_INFIX);
	cpu = strtoul(number, &end, 10);
	if (*number < '0' || *number > '9' || (*number == '0' && end > number + 1) ||
	    cpu >= TRACE_CPUS_MAX || (*end && strcmp(end, GZIP_SUFFIX)))
		return -1;
	if (prefix_length)
		*prefix_length = infix - name;
	return cpu;
}

static void list_cpus(const char *prefix, bool present[TRACE_CPUS_MAX])
{
	const char *base = basename(prefix);
	char directory[PATH_MAX];
	struct dirent *entry;
	DIR *listing;

	snprintf(directory, sizeof(directory), "%.*s.", (int)(base - prefix), prefix);
	listing = opendir(directory);
	if (!listing)
		return;
	while ((entry = readdir(listing))) {
		size_t length;
		int cpu = blktrace_cpu_in_name(entry->d_name, &length);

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
	struct stat status;
	int result = 0;

	list_cpus(prefix, present);
	for (int cpu = 0; !result && cpu < TRACE_CPUS_MAX; cpu++) {
		if (!present[cpu])
			continue;
		snprintf(path, sizeof(path), "%s" BLKTRACE_INFIX "%d", prefix, cpu);
		if (lstat(path, &status))
			snprintf(path, sizeof(path), "%s" BLKTRACE_INFIX "%d" GZIP_SUFFIX, prefix,
				 cpu);
		result = visit(context, path, cpu);
	}
	return result;
}

/* What @path is the prefix of: itself, unless it names a per-CPU file. */
static bool prefix_of(const char *path, char prefix[PATH_MAX])
{
	size_t length = strlen(path);
	bool per_cpu = blktrace_cpu_in_name(path, &length) >= 0;

	snprintf(prefix, PATH_MAX, "%.*s", (int)length, path);
	return per_cpu;
}

static int stop_at_first(void *context, const char *path, int cpu)
{
	return 1;
}

bool blktrace_names_set(const char *path)
{
	char prefix[PATH_MAX];

	return (prefix_of(path, prefix) || access(path, F_OK)) &&
	       blktrace_visit_set(prefix, stop_at_first, NULL);
}

struct blktrace_stream *blktrace_add_stream(struct blktrace_files *files, const char *path, int cpu)
{
	char *copy = NULL;

	if (ARRAY_RESERVE(files->streams, files->capacity, files->count + 1) ||
	    copy_text(&copy, path))
		return NULL;
	files->streams[files->count] = (struct blktrace_stream){ .path = copy, .cpu = cpu };
	return &files->streams[files->count++];
}

static int add_contents(struct blktrace_files *files, int fd, const char *path, int cpu, off_t size)
{
	struct blktrace_stream *stream;
	char magic[4] = "";

	if (pread(fd, magic, sizeof(magic), 0) < 0)
		return fail(errno, "cannot read %s: %m", path);
	if (!blktrace_is_magic(magic) && (cpu < 0 || !memcmp(magic, GZIP_MAGIC, 2)))
		return blktrace_unpack(files, fd, path, cpu);
	stream = blktrace_add_stream(files, path, cpu);
	return stream ? blktrace_add_extent(stream, 0, size) : -ENOMEM;
}

/* Returns 1 if the file was there already. */
static int add_file(void *context, const char *path, int cpu)
{
	struct blktrace_files *files = context;
	struct stat status;
	int fd, error;

	if (stat(path, &status))
		return fail(errno, "cannot open %s: %m", path);
	for (size_t i = 0; i < files->seen_count; i++)
		if (files->seen[i].dev == status.st_dev && files->seen[i].ino == status.st_ino)
			return 1;
	error = outfile_protect(path) ?:
			ARRAY_RESERVE(files->seen, files->seen_capacity, files->seen_count + 1);
	if (error)
		return error;
	files->seen[files->seen_count++] = (struct file_identity){ status.st_dev, status.st_ino };
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail(errno, "cannot open %s: %m", path);
	error = add_contents(files, fd, path, cpu, status.st_size);
	close(fd);
	return error;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct blktrace_stream *)a)->path,
			  ((const struct blktrace_stream *)b)->path);
}

static bool same_set(const struct blktrace_stream *a, const struct blktrace_stream *b)
{
	char left[PATH_MAX], right[PATH_MAX];

	return prefix_of(a->path, left) && prefix_of(b->path, right) && !strcmp(left, right);
}

static void warn_of_missing(const struct blktrace_stream *next, int first)
{
	char prefix[PATH_MAX], range[32] = "";

	prefix_of(next->path, prefix);
	if (next->cpu - 1 > first)
		snprintf(range, sizeof(range), " to .%d", next->cpu - 1);
	warning("%s" BLKTRACE_INFIX
		"%d%s is missing, and its events with it, unless that CPU was offline; copy it beside the others",
		prefix, first, range);
}

/* @owners has, for each device, a stream whose first event is of that device. */
static int refuse_second_capture(struct map *owners, struct blktrace_stream *stream,
				 const char *container)
{
	struct blktrace_stream ahead = blktrace_stream_preview(stream);
	int result = blktrace_stream_next(&ahead);
	uint32_t dev = ahead.event.header.device;
	const struct blktrace_stream *owner = map_get(owners, dev);

	free(ahead.buffer);
	if (result <= 0)
		return result;
	if (!owner || (same_set(owner, stream) && owner->cpu != stream->cpu))
		return map_put(owners, dev, stream);
	return fail(EINVAL, "%s holds two captures of device %u:%u, in %s and %s; name one of them",
		    container, DEV_MAJOR(dev), DEV_MINOR(dev), owner->path, stream->path);
}

int blktrace_check_sets(struct blktrace_files *files, size_t first, const char *container)
{
	struct map owners = { 0 };
	int error = 0;

	if (files->count > first)
		qsort(files->streams + first, files->count - first, sizeof(*files->streams),
		      by_name);
	for (size_t i = first; !error && i < files->count; i++) {
		struct blktrace_stream *stream = &files->streams[i];
		int expected = i > first && same_set(stream - 1, stream) ? stream[-1].cpu + 1 : 0;

		if (stream->cpu > expected)
			warn_of_missing(stream, expected);
		files->incomplete |= stream->cpu > expected;
		error = container ? refuse_second_capture(&owners, stream, container) : 0;
	}
	map_free(&owners, NULL);
	return error;
}

static int add_entry(struct blktrace_files *files, const char *path, struct blktrace_choice *choice)
{
	char prefix[PATH_MAX];
	struct stat status;
	int fd;

	if (prefix_of(path, prefix))
		return blktrace_visit_set(prefix, add_file, files);
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0) {
		blktrace_consider(choice, fd, path);
		close(fd);
	}
	return 0;
}

static int add_directory(struct blktrace_files *files, DIR *listing, const char *name)
{
	struct blktrace_choice choice = { 0 };
	size_t first = files->count;
	bool has_sets = false;
	struct dirent *entry;
	int result = 0;

	while (result >= 0 && (entry = readdir(listing))) {
		char path[PATH_MAX];

		if (entry->d_name[0] == '.')
			continue;
		snprintf(path, sizeof(path), "%s%s%s", name,
			 strchr(name, '\0')[-1] == '/' ? "" : "/", entry->d_name);
		has_sets |= blktrace_cpu_in_name(entry->d_name, NULL) >= 0;
		result = add_entry(files, path, &choice);
	}
	result = MIN(result, 0) ?: blktrace_check_sets(files, first, name);
	if (!result && !has_sets)
		result = outfile_protect(choice.path);
	return blktrace_choose(files, &choice, name, !result && !has_sets) ?: result;
}

int blktrace_files_add(struct blktrace_files *files, const char *path)
{
	size_t first = files->count;
	char prefix[PATH_MAX];
	DIR *listing = opendir(path);
	int result;

	if (listing) {
		result = add_directory(files, listing, path);
		closedir(listing);
		return result;
	}
	if (!blktrace_names_set(path) || (prefix_of(path, prefix) && access(path, F_OK))) {
		result = add_file(files, path, -1);
		return MIN(result, 0);
	}
	result = blktrace_visit_set(prefix, add_file, files);
	return MIN(result, 0) ?: blktrace_check_sets(files, first, NULL);
}

void blktrace_files_free(struct blktrace_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		blktrace_stream_free(&files->streams[i]);
	if (files->spool)
		fclose(files->spool);
	free(files->streams);
	free(files->seen);
}
