// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/unpack.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trace/archive/gzip.h"
#include "trace/archive/tar.h"
#include "util/message.h"
#include "util/spool.h"

/* Enough for a title above the first event. */
#define HEAD_SIZE 8192

static enum blktrace_form peek(int fd, char head[HEAD_SIZE + 1], size_t *length)
{
	char name[TAR_NAME_SIZE + 1];
	FILE *in = gzip_stream(fd);
	uint64_t size;

	memset(head, 0, HEAD_SIZE + 1);
	*length = in ? fread(head, 1, HEAD_SIZE, in) : 0;
	if (in)
		fclose(in);
	if (blktrace_is_magic(head))
		return FORM_BINARY;
	if (!tar_header_parse(head, name, &size))
		return FORM_TAR;
	return blkparse_has_event(head) ? FORM_TEXT : FORM_UNKNOWN;
}

enum blktrace_form blktrace_form_of(int fd)
{
	char head[HEAD_SIZE + 1];
	size_t length;

	return peek(fd, head, &length);
}

void blktrace_consider(struct blktrace_choice *choice, int fd, const char *path)
{
	enum blktrace_form form = blktrace_form_of(fd);

	if (form < FORM_TEXT || form < choice->form)
		return;
	if (form == choice->form) {
		choice->count++;
		snprintf(choice->other_path, PATH_MAX, "%s", path);
		return;
	}
	if (choice->count)
		close(choice->fd);
	*choice = (struct blktrace_choice){ form, 1, fcntl(fd, F_DUPFD_CLOEXEC, 0) };
	snprintf(choice->path, PATH_MAX, "%s", path);
}

int blktrace_choose(struct blktrace_files *files, struct blktrace_choice *choice,
		    const char *container, bool wanted)
{
	int error = 0;

	if (wanted && choice->count == 1)
		notice("Reading %s", choice->path);
	if (wanted && choice->count == 1)
		error = blktrace_unpack(files, choice->fd, choice->path, -1);
	else if (wanted && choice->count)
		error = fail(EINVAL, "%s holds several traces, such as %s and %s; name one of them",
			     container, basename(choice->path), basename(choice->other_path));
	else if (wanted)
		error = fail(
			ENOENT,
			"there is no trace in %s; name a run directory, its archive, or blktrace data",
			container);
	if (choice->count)
		close(choice->fd);
	return error;
}

/* A member may itself be gzipped, so it gets a file of its own. */
static int unpack_member(struct blktrace_files *files, FILE *in, const char *tar,
			 const struct tar_member *member, struct blktrace_choice *choice)
{
	FILE *copy = spool_create();
	int error = copy ? spool_copy(copy, in, member->size) : -EIO;
	char path[2 * PATH_MAX];
	int cpu = blktrace_cpu_in_name(member->name, NULL);

	snprintf(path, sizeof(path), "%s/%s", tar, member->name);
	/* macOS adds a "._" file beside each real one. */
	if (!error && member->is_file && basename(path)[0] != '.') {
		if (cpu >= 0)
			error = blktrace_unpack(files, fileno(copy), path, cpu);
		else
			blktrace_consider(choice, fileno(copy), path);
	}
	if (copy)
		fclose(copy);
	return error;
}

static int unpack_tar(struct blktrace_files *files, FILE *in, const char *path)
{
	struct blktrace_choice choice = { 0 };
	struct tar_member member = { 0 };
	size_t first = files->count;
	int error = 0, status;

	while (!error && !(status = tar_next(in, &member)))
		error = unpack_member(files, in, path, &member, &choice);
	if (!error && status < 0) {
		warning("%s is cut or damaged after the start of %s; using what comes before", path,
			member.name);
		files->incomplete = true;
	}
	error = error ?: blktrace_check_sets(files, first, path);
	return blktrace_choose(files, &choice, path, !error && files->count == first) ?: error;
}

static int unpack_events(struct blktrace_files *files, FILE *in, const char *path, int cpu,
			 bool is_text)
{
	struct blktrace_stream *stream;
	uint64_t start;
	int error;

	files->spool = files->spool ?: spool_create();
	stream = files->spool ? blktrace_add_stream(files, path, cpu) : NULL;
	if (!stream)
		return -EIO;
	stream->spool = files->spool;
	start = ftello(files->spool);
	if (is_text) {
		stream->text = calloc(1, sizeof(*stream->text));
		if (!stream->text)
			return out_of_memory();
		error = blkparse_convert(in, path, files->spool, stream->text) ?:
				spool_check(files->spool);
		files->incomplete |= stream->text->cut;
	} else {
		error = spool_copy(files->spool, in, UINT64_MAX);
	}
	return error ?: blktrace_add_extent(stream, start, ftello(files->spool) - start);
}

/* Text with no event at its head is parsed all the same, to name the line that does not fit. */
static int refuse_unless_text(const char *path, const char *head, size_t length)
{
	if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2))
		return fail(EINVAL, "%s is UTF-16 text; convert it with 'iconv -f utf-16 -t utf-8'",
			    path);
	if (strlen(head) == length)
		return 0;
	return fail(
		EINVAL,
		"%s is not an iotrace archive or blktrace data; if it is compressed by other than gzip, unpack it first",
		path);
}

int blktrace_unpack(struct blktrace_files *files, int fd, const char *path, int cpu)
{
	char head[HEAD_SIZE + 1];
	size_t length;
	enum blktrace_form form = peek(fd, head, &length);
	FILE *in;
	int error;

	/* The file of an idle CPU is empty, and a damaged one is stepped through. */
	if (cpu >= 0)
		form = FORM_BINARY;
	if (form == FORM_UNKNOWN && refuse_unless_text(path, head, length))
		return -EINVAL;
	in = gzip_stream(fd);
	if (!in)
		return fail(errno, "cannot read %s: %m", path);
	if (form == FORM_TAR)
		error = unpack_tar(files, in, path);
	else
		error = unpack_events(files, in, path, cpu, form != FORM_BINARY);
	/* The checksum comes last. */
	while (!error && !ferror(in) && fread(head, 1, HEAD_SIZE, in))
		continue;
	if (!error && ferror(in)) {
		warning("%s is cut or damaged, and gzip cannot read all of it; using what it gave",
			path);
		files->incomplete = true;
	}
	fclose(in);
	return error;
}
