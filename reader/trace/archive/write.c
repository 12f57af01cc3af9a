// SPDX-License-Identifier: GPL-2.0
/* Segments are compressed and written by a thread of their own, while the next one fills. */
#include "trace/archive/archive.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "trace/archive/codec.h"
#include "trace/archive/gzip.h"
#include "trace/archive/tar.h"
#include "util/files.h"
#include "util/message.h"

#define SEGMENT_BYTES (1U << 20)

struct segment {
	size_t length;
	uint8_t data[SEGMENT_BYTES + CODEC_RECORD_MAX];
};

struct archive_writer {
	int fd;
	const char *path;
	uint64_t mtime;
	struct codec codec;
	struct segment segments[2], *filling;

	/* While .storing, the rest is the thread's. */
	bool storing;
	pthread_t thread;
	struct segment *stored;
	unsigned int segment_count;
	int error;
	struct buffer member;
	atomic_ullong written, in_progress;
};

static const char zeros[2 * TAR_BLOCK];

static int append_member(struct archive_writer *writer, const struct iovec *pieces,
			 unsigned int count, bool text)
{
	int error;

	writer->member.length = 0;
	if (gzip_member(&writer->member, pieces, count, text))
		return out_of_memory();
	error = write_all(writer->fd, writer->member.data, writer->member.length);
	if (!error) {
		writer->written += writer->member.length;
		return 0;
	}
	/* Half a member is of no use, and would make tar complain of damage. */
	if (ftruncate(writer->fd, writer->written))
		warning("%s ends in a partial segment", writer->path);
	return fail(-error, "cannot write %s: %m; %s", writer->path, write_remedy(-error));
}

static int append_file(struct archive_writer *writer, const char *name, const void *data,
		       size_t length, bool text)
{
	char header[TAR_BLOCK];
	const struct iovec pieces[] = {
		{ header, sizeof(header) },
		{ (void *)data, length },
		{ (void *)zeros, tar_padding(length) },
	};

	tar_header_format(header, name, length, writer->mtime);
	return append_member(writer, pieces, ARRAY_SIZE(pieces), text);
}

static void *store_segment(void *context)
{
	struct archive_writer *writer = context;
	char name[TAR_NAME_SIZE];

	snprintf(name, sizeof(name), ARCHIVE_SEGMENT_FORMAT, ++writer->segment_count);
	writer->error = append_file(writer, name, writer->stored->data, writer->stored->length,
				    false);
	writer->in_progress = 0;
	return NULL;
}

static int wait_for_thread(struct archive_writer *writer)
{
	if (writer->storing)
		pthread_join(writer->thread, NULL);
	writer->storing = false;
	return writer->error;
}

noinline int archive_flush(struct archive_writer *writer, bool wait)
{
	if (wait_for_thread(writer) || !writer->filling->length)
		return writer->error;
	writer->stored = writer->filling;
	writer->in_progress = writer->stored->length;
	writer->filling = &writer->segments[writer->stored == writer->segments];
	writer->filling->length = 0;
	memset(&writer->codec, 0, sizeof(writer->codec));
	writer->storing = !wait && !pthread_create(&writer->thread, NULL, store_segment, writer);
	if (writer->storing)
		return 0;
	store_segment(writer);
	return writer->error;
}

int archive_add(struct archive_writer *writer, unsigned int cpu,
		const struct iotrace_record *record)
{
	struct segment *segment = writer->filling;
	uint8_t *end = codec_encode(&writer->codec, segment->data + segment->length, cpu, record);

	if (unlikely(!end))
		return refuse_record(record);
	segment->length = end - segment->data;
	return unlikely(segment->length >= SEGMENT_BYTES) ? archive_flush(writer, false) : 0;
}

uint64_t archive_size(const struct archive_writer *writer)
{
	return writer->in_progress + writer->written + writer->filling->length;
}

int archive_create(struct archive_writer **result, int fd, const char *path,
		   const struct trace_info *info)
{
	struct archive_writer *writer = calloc(1, sizeof(*writer));
	struct buffer text = { 0 };
	int error;

	if (!writer)
		return out_of_memory();
	/* Where there are no locks, a follower goes by the time of the last write. */
	flock(fd, LOCK_EX | LOCK_NB);
	writer->fd = fd;
	writer->path = path;
	writer->mtime = info->wall_start_ns / NSEC_PER_SEC;
	writer->filling = writer->segments;
	trace_info_format(info, &text);
	error = text.failed ? out_of_memory() :
			      append_file(writer, ARCHIVE_INFO_NAME, text.data, text.length, true);
	buffer_free(&text);
	if (error)
		archive_free(writer);
	else
		*result = writer;
	return error;
}

int archive_finish(struct archive_writer *writer, const struct buffer *manifest)
{
	const struct iovec end = { (void *)zeros, sizeof(zeros) };
	int error = archive_flush(writer, true);

	if (!error)
		error = append_file(writer, ARCHIVE_MANIFEST_NAME, manifest->data, manifest->length,
				    true);
	return error ?: append_member(writer, &end, 1, true);
}

void archive_free(struct archive_writer *writer)
{
	if (!writer)
		return;
	wait_for_thread(writer);
	buffer_free(&writer->member);
	free(writer);
}
