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
/* The lengths of its columns, and then each of those. */
#define SEGMENT_PARTS (1 + CODEC_COLUMNS)

struct segment {
	uint8_t *ends[CODEC_COLUMNS];
	size_t sure_to_fit; /* how many more records, before its length must be looked at */
	uint8_t columns[CODEC_COLUMNS][SEGMENT_BYTES + CODEC_RECORD_MAX];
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

/* A file is at most as many @parts as a segment is. */
static int append_file(struct archive_writer *writer, const char *name, const struct iovec *parts,
		       unsigned int count, bool text)
{
	char header[TAR_BLOCK];
	struct iovec pieces[1 + SEGMENT_PARTS + 1] = { { header, sizeof(header) } };
	size_t length = 0;

	for (unsigned int i = 0; i < count; i++) {
		pieces[1 + i] = parts[i];
		length += parts[i].iov_len;
	}
	pieces[1 + count] = (struct iovec){ (void *)zeros, tar_padding(length) };
	tar_header_format(header, name, length, writer->mtime);
	return append_member(writer, pieces, 1 + count + 1, text);
}

static int append_text(struct archive_writer *writer, const char *name, const struct buffer *text)
{
	return append_file(writer, name, &(struct iovec){ text->data, text->length }, 1, true);
}

static void empty_segment(struct segment *segment)
{
	for (int column = 0; column < CODEC_COLUMNS; column++)
		segment->ends[column] = segment->columns[column];
	segment->sure_to_fit = 1;
}

static size_t segment_length(const struct segment *segment)
{
	size_t length = 0;

	for (int column = 0; column < CODEC_COLUMNS; column++)
		length += segment->ends[column] - segment->columns[column];
	return length;
}

static void *store_segment(void *context)
{
	struct archive_writer *writer = context;
	struct segment *segment = writer->stored;
	uint32_t lengths[CODEC_COLUMNS];
	struct iovec parts[SEGMENT_PARTS] = { { lengths, sizeof(lengths) } };
	char name[TAR_NAME_SIZE];

	for (int column = 0; column < CODEC_COLUMNS; column++) {
		lengths[column] = segment->ends[column] - segment->columns[column];
		parts[1 + column] = (struct iovec){ segment->columns[column], lengths[column] };
	}
	snprintf(name, sizeof(name), ARCHIVE_SEGMENT_FORMAT, ++writer->segment_count);
	writer->error = append_file(writer, name, parts, SEGMENT_PARTS, false);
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
	if (wait_for_thread(writer) || !segment_length(writer->filling))
		return writer->error;
	writer->stored = writer->filling;
	writer->in_progress = segment_length(writer->stored);
	writer->filling = &writer->segments[writer->stored == writer->segments];
	empty_segment(writer->filling);
	memset(&writer->codec, 0, sizeof(writer->codec));
	writer->storing = !wait && !pthread_create(&writer->thread, NULL, store_segment, writer);
	if (writer->storing)
		return 0;
	store_segment(writer);
	return writer->error;
}

static noinline int flush_if_full(struct archive_writer *writer)
{
	size_t length = segment_length(writer->filling);

	if (length >= SEGMENT_BYTES)
		return archive_flush(writer, false);
	writer->filling->sure_to_fit = DIV_ROUND_UP(SEGMENT_BYTES - length, CODEC_RECORD_MAX);
	return 0;
}

int archive_add(struct archive_writer *writer, unsigned int cpu,
		const struct iotrace_record *record)
{
	struct segment *segment = writer->filling;

	if (unlikely(!codec_encode_columns(&writer->codec, segment->ends, cpu, record)))
		return refuse_record(record);
	return likely(--segment->sure_to_fit) ? 0 : flush_if_full(writer);
}

uint64_t archive_size(const struct archive_writer *writer)
{
	return writer->in_progress + writer->written + segment_length(writer->filling);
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
	empty_segment(writer->filling);
	trace_info_format(info, &text);
	error = text.failed ? out_of_memory() : append_text(writer, ARCHIVE_INFO_NAME, &text);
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
		error = append_text(writer, ARCHIVE_MANIFEST_NAME, manifest);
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
