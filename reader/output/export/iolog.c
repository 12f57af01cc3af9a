// SPDX-License-Identifier: GPL-2.0
#include "output/export/iolog.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/identity.h"
#include "util/buffer.h"
#include "util/map.h"
#include "util/message.h"
#include "util/outfile.h"
#include "util/units.h"

/* fio reads a name of at most 255 bytes, up to the first space. */
#define NAME_SIZE 64
#define SCRATCH_MAX (255 - NAME_SIZE)
/* Well under the usual limit of 1,024 descriptors. */
#define OPEN_MAX 512
/* The most that Linux moves in one call. */
#define TRANSFER_MAX 0x7ffff000
/* fio takes a time of 0 for none, and would not wait for the action after it. */
#define FIRST_TIME_US 1
/* What direct I/O needs on any common disk. */
#define DIRECT_ALIGNMENT 4096

enum {
	REPLAY,
	FILL,
	LOGS
};

struct iolog_file {
	char name[NAME_SIZE];
	uint64_t size;
	uint64_t filled_from, filled_to; /* the latest stretch that was given data */
	bool added[LOGS], open[LOGS];
};

struct log {
	struct outfile out;
	uint64_t time_us;
	uint64_t opens;
	struct iolog_file *open[OPEN_MAX]; /* a ring */
};

struct iolog {
	const char *path;
	char *scratch;
	struct log logs[LOGS];
	struct map files;
	uint64_t first_ns, actions, unaligned, fill_bytes;
};

static FILE *begin_line(struct iolog *iolog, int which, const struct iolog_file *file)
{
	struct log *log = &iolog->logs[which];

	fprintf(log->out.stream, "%" PRIu64 " %s/%s ", log->time_us, iolog->scratch, file->name);
	return log->out.stream;
}

static void close_file(struct iolog *iolog, int which, struct iolog_file *file)
{
	if (!file)
		return;
	/* Clean pages can be dropped when the replay opens the file, so that it starts cold. */
	if (which == FILL)
		fputs("sync 0 0\n", begin_line(iolog, which, file));
	fputs("close\n", begin_line(iolog, which, file));
	file->open[which] = false;
}

/* The trace's own closes are not replayed: fio drops a file's cache each time it opens it. */
static int write_action(struct iolog *iolog, int which, struct iolog_file *file,
			enum iolog_action action, uint64_t offset, uint64_t bytes)
{
	static const char *const words[] = { "read", "write", "sync", "datasync" };
	struct log *log = &iolog->logs[which];

	if (!file->added[which])
		fputs("add\n", begin_line(iolog, which, file));
	file->added[which] = true;
	if (!file->open[which]) {
		struct iolog_file **slot = &log->open[log->opens++ % OPEN_MAX];

		close_file(iolog, which, *slot);
		*slot = file;
		fputs("open\n", begin_line(iolog, which, file));
		file->open[which] = true;
	}
	fprintf(begin_line(iolog, which, file), "%s %" PRIu64 " %" PRIu64 "\n", words[action],
		offset, bytes);
	return outfile_check(&log->out);
}

static int fill(struct iolog *iolog, struct iolog_file *file, uint64_t offset, uint64_t bytes)
{
	uint64_t end = offset + bytes;

	if (offset < file->filled_from || offset > file->filled_to) {
		file->filled_from = offset;
		file->filled_to = offset;
	}
	if (end <= file->filled_to)
		return 0;
	offset = file->filled_to;
	file->filled_to = end;
	iolog->fill_bytes += end - offset;
	return write_action(iolog, FILL, file, IOLOG_WRITE, offset, end - offset);
}

int iolog_add(struct iolog *iolog, uint64_t time_ns, struct iolog_file *file,
	      enum iolog_action action, uint64_t offset, uint64_t bytes)
{
	struct log *log = &iolog->logs[REPLAY];
	int error = 0;

	if (!iolog->actions++)
		iolog->first_ns = time_ns;
	log->time_us = MAX(log->time_us, FIRST_TIME_US + (time_ns - MIN(time_ns, iolog->first_ns)) /
								 NSEC_PER_USEC);
	bytes = MIN(bytes, TRANSFER_MAX);
	iolog->unaligned += !!((offset | bytes) % DIRECT_ALIGNMENT);
	file->size = MAX(file->size, offset + bytes);
	if (action == IOLOG_READ)
		error = fill(iolog, file, offset, bytes);
	return error ?: write_action(iolog, REPLAY, file, action, offset, bytes);
}

struct iolog_file *iolog_file(struct iolog *iolog, const struct file_key *key, const char *name)
{
	struct iolog_file *file = map_find_or_add(&iolog->files, key_of_file(key), sizeof(*file));

	if (!file || *file->name)
		return file;
	/* The prefix keeps it off the traced file, even with that file's directory as scratch. */
	snprintf(file->name, sizeof(file->name), "replay-%zu-%s", iolog->files.count,
		 name ? basename(name) : "unknown");
	for (char *c = file->name; *c; c++)
		if ((*c & 0x80) || (!isalnum(*c) && *c != '.' && *c != '-'))
			*c = '_';
	return file;
}

/* fio makes no files for an iolog, and a read past the end of one would move nothing. */
static int make_scratch_file(const struct iolog *iolog, const struct iolog_file *file)
{
	char path[SCRATCH_MAX + NAME_SIZE + 2];
	struct stat status;
	int fd, error = 0;

	snprintf(path, sizeof(path), "%s/%s", iolog->scratch, file->name);
	if (outfile_check_target(path))
		return -EINVAL;
	fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	if (fd < 0 || fstat(fd, &status))
		error = errno;
	else if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
		error = EEXIST; /* replaying would write to whatever this stands for */
	else if (status.st_size < file->size && ftruncate(fd, file->size))
		error = errno;
	if (fd >= 0)
		close(fd);
	if (error)
		return fail(error,
			    "cannot make %s a plain file of %s: %m; choose another --scratch", path,
			    format_size(file->size).text);
	return 0;
}

static void say_how_to_replay(const struct iolog *iolog)
{
	if (!iolog->actions) {
		warning("%s is empty: the trace has no reads, writes or syncs that pass the filters",
			iolog->path);
		return;
	}
	notice("Wrote %s actions over %s, on files in %s. To replay them:",
	       format_count(iolog->actions).text,
	       format_duration((iolog->logs[REPLAY].time_us - FIRST_TIME_US) * NSEC_PER_USEC).text,
	       iolog->scratch);
	if (iolog->fill_bytes)
		notice("  fio --name=fill --read_iolog=%s.fill  # once: writes the %s to be read",
		       iolog->path, format_size(iolog->fill_bytes).text);
	notice("  fio --name=replay --read_iolog=%s", iolog->path);
	if (iolog->unaligned)
		notice("Leave out --direct=1: %s of the actions are not in whole blocks of 4 KiB.",
		       format_count(iolog->unaligned).text);
	else
		notice("Add --direct=1 to keep the page cache out of it.");
}

int iolog_commit(struct iolog *iolog)
{
	struct iolog_file *file;
	size_t cursor = 0;
	int error = 0;

	while (!error && (file = map_next(&iolog->files, &cursor)))
		if (file->added[REPLAY])
			error = make_scratch_file(iolog, file);
	for (int which = LOGS - 1; !error && which >= 0; which--) {
		for (int i = 0; i < OPEN_MAX; i++)
			close_file(iolog, which, iolog->logs[which].open[i]);
		error = outfile_commit(&iolog->logs[which].out);
	}
	if (!error)
		say_how_to_replay(iolog);
	return error;
}

static int make_scratch(struct iolog *iolog, const char *path)
{
	int error = outfile_make_directory(path);

	if (error)
		return error;
	iolog->scratch = realpath(path, NULL);
	if (!iolog->scratch)
		return fail(errno, "cannot use %s: %m; choose another --scratch", path);
	if (strlen(iolog->scratch) > SCRATCH_MAX || strpbrk(iolog->scratch, " \t\n\v\f\r"))
		return fail(
			EINVAL,
			"fio cannot read the path %s; give --scratch one with no spaces and at most %d bytes",
			iolog->scratch, SCRATCH_MAX);
	return 0;
}

static int open_files(struct iolog *iolog, const char *scratch)
{
	char path[PATH_MAX + sizeof(".scratch")];
	int error = outfile_open(&iolog->logs[REPLAY].out, iolog->path);

	snprintf(path, sizeof(path), "%s.fill", iolog->path);
	error = error ?: outfile_open(&iolog->logs[FILL].out, path);
	snprintf(path, sizeof(path), "%s.scratch", iolog->path);
	error = error ?: make_scratch(iolog, scratch ?: path);
	for (int which = 0; !error && which < LOGS; which++)
		fputs("fio version 3 iolog\n", iolog->logs[which].out.stream);
	return error;
}

struct iolog *iolog_open(const char *path, const char *scratch)
{
	struct iolog *iolog = allocate(1, sizeof(*iolog));

	if (!iolog)
		return NULL;
	iolog->path = path;
	if (!open_files(iolog, scratch))
		return iolog;
	iolog_free(iolog);
	return NULL;
}

void iolog_free(struct iolog *iolog)
{
	if (!iolog)
		return;
	for (int which = 0; which < LOGS; which++)
		outfile_discard(&iolog->logs[which].out);
	map_free(&iolog->files, free);
	free(iolog->scratch);
	free(iolog);
}
