// SPDX-License-Identifier: GPL-2.0
#include "run/stored.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/pieces.h"
#include "trace/archive/archive.h"
#include "trace/blktrace/blktrace.h"
#include "util/message.h"
#include "util/outfile.h"
#include "util/spool.h"

/* Enough for gzip's header, with a file's name in it, and the first of the data. */
#define HEAD_SIZE 1024

static int read_head(struct archive_file *file, char head[HEAD_SIZE])
{
	ssize_t length = 1;

	file->head = head;
	while (length > 0 && file->head_length < HEAD_SIZE) {
		length = read(file->fd, head + file->head_length, HEAD_SIZE - file->head_length);
		file->head_length += MAX(length, 0);
	}
	return length < 0 ? -errno : 0;
}

/* The importer reads its data more than once. */
static int import_pipe(const struct archive_file *file, const struct source_options *options,
		       const struct record_sink *sink)
{
	FILE *spool = spool_create(), *in;
	int result;

	if (!spool)
		return -EIO;
	fwrite(file->head, 1, file->head_length, spool);
	in = fdopen(dup(file->fd), "r");
	result = in ? spool_copy(spool, in, UINT64_MAX) : 0;
	if (!result && (!in || ferror(in)))
		result = fail(errno, "cannot read %s: %m", file->path);
	result = result ?: blktrace_replay_descriptor(fileno(spool), file->path, options, sink);
	if (in)
		fclose(in);
	fclose(spool);
	return result;
}

static int read_file(char *path, const struct source_options *options,
		     const struct record_sink *sink)
{
	bool is_stdin = !strcmp(path, "-");
	struct archive_file file = { .path = is_stdin ? "standard input" : path };
	char head[HEAD_SIZE];
	int result;

	if (is_stdin && isatty(STDIN_FILENO))
		return fail(EINVAL,
			    "'-' reads a trace from standard input; pipe one in, or name it");
	if (outfile_protect(is_stdin ? "/dev/stdin" : path))
		return -EINVAL;
	file.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (file.fd < 0 || read_head(&file, head))
		result = fail(
			errno,
			"cannot read %s: %m; name a run directory, its archive, or blktrace data",
			file.path);
	else if (!archive_is_foreign(head, file.head_length))
		result = archive_replay(&file, options, sink);
	else if (is_stdin || lseek(file.fd, 0, SEEK_SET))
		result = import_pipe(&file, options, sink);
	else
		result = blktrace_replay(&path, 1, options, sink);
	if (file.fd >= 0)
		close(file.fd);
	return result;
}

static int read_newest(struct catalog *catalog, const char *directory,
		       const struct source_options *options, const struct record_sink *sink)
{
	size_t last = catalog->count - 1, first = catalog_recording_start(catalog, last);
	const struct listed_run *run = &catalog->runs[first];
	char archive[PATH_MAX];

	if (first < last && !options->quiet)
		notice("Reading the newest recording: %zu runs, from %s", last + 1 - first,
		       run->path);
	else if (!run->is_archive && !options->quiet)
		notice("Reading the newest run, %s", run->path);
	if (first < last || (options->idle && !run->is_archive))
		return pieces_replay(catalog, first, directory, options, sink);
	return catalog_archive(run, archive) ?: read_file(archive, options, sink);
}

static int read_directory(char *path, const struct source_options *options,
			  const struct record_sink *sink)
{
	struct catalog catalog = { 0 };
	int result = catalog_list(&catalog, path);

	if (!result)
		result = catalog.count ? read_newest(&catalog, path, options, sink) :
					 blktrace_replay(&path, 1, options, sink);
	catalog_free(&catalog);
	return result;
}

static bool is_blktrace_data(const char *path)
{
	struct archive_file file = { .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
	char head[HEAD_SIZE];
	bool foreign = file.fd >= 0 && !lseek(file.fd, 0, SEEK_SET) && !read_head(&file, head) &&
		       archive_is_foreign(head, file.head_length);

	if (file.fd >= 0)
		close(file.fd);
	return foreign || blktrace_names_set(path);
}

static int read_several(const struct stored_source *stored, const struct source_options *options,
			const struct record_sink *sink)
{
	struct catalog catalog = { 0 };
	int result;

	if (is_blktrace_data(stored->paths[0]))
		return blktrace_replay(stored->paths, stored->path_count, options, sink);
	result = catalog_name(&catalog, stored->paths, stored->path_count) ?:
			 pieces_replay(&catalog, 0, NULL, options, sink);
	catalog_free(&catalog);
	return result;
}

static int read_stored(const struct source *source, const struct source_options *options,
		       const struct record_sink *sink)
{
	const struct stored_source *stored = container_of(source, struct stored_source, source);
	char *first = stored->paths[0];
	struct stat status;
	int result;

	if (stored->path_count > 1)
		result = read_several(stored, options, sink);
	else if (blktrace_names_set(first))
		result = blktrace_replay(stored->paths, stored->path_count, options, sink);
	else if (strcmp(first, "-") && !stat(first, &status) && S_ISDIR(status.st_mode))
		result = read_directory(first, options, sink);
	else
		result = read_file(first, options, sink);
	status_clear();
	return result;
}

struct stored_source stored_source(char *const *paths, unsigned int path_count)
{
	return (struct stored_source){ { read_stored }, paths, path_count };
}

bool stored_combine(char *const *paths, unsigned int count)
{
	struct catalog catalog = { 0 };
	bool combine = is_blktrace_data(paths[0]) ||
		       (!catalog_name(&catalog, paths, count) &&
			!catalog_recording_start(&catalog, count - 1));

	catalog_free(&catalog);
	return combine;
}
