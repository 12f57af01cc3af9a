// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/stream.h"

#include <byteswap.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/message.h"

#define MAGIC (BLK_IO_TRACE_MAGIC | BLK_IO_TRACE_VERSION)
#define HEADER_SIZE sizeof(struct blk_io_trace)
#define CGROUP_ID_SIZE 8
/* The kernel's longest is a message of 128 bytes; drivers' data and SCSI commands are shorter. */
#define PAYLOAD_MAX 1024
/* An event, and the header that follows it. */
#define LOOKAHEAD (2 * HEADER_SIZE + PAYLOAD_MAX)
/* Clocks step back a little. More than this is damage. */
#define TIME_FALL_MAX (10 * NSEC_PER_MSEC)
/* Centuries, and a sector whose end still fits in 64 bits. */
#define FIELD_MAX (1ULL << 62)
#define WARNINGS_MAX 5
#define PREVIEW_BUFFER_SIZE (32 << 10)

static bool is_any_version(uint32_t magic)
{
	return (magic & ~0xffU) == BLK_IO_TRACE_MAGIC;
}

bool blktrace_is_magic(const void *bytes)
{
	uint32_t magic;

	memcpy(&magic, bytes, sizeof(magic));
	return is_any_version(magic) || is_any_version(bswap_32(magic));
}

int blktrace_add_extent(struct blktrace_stream *stream, uint64_t offset, uint64_t length)
{
	if (ARRAY_RESERVE(stream->extents, stream->extent_capacity, stream->extent_count + 1))
		return -ENOMEM;
	stream->extents[stream->extent_count++] = (struct blktrace_extent){ offset, length };
	return 0;
}

struct blktrace_stream blktrace_stream_preview(const struct blktrace_stream *stream)
{
	struct blktrace_stream copy = *stream;

	copy.capacity = PREVIEW_BUFFER_SIZE;
	copy.quiet = true;
	return copy;
}

static size_t bytes_left(const struct blktrace_stream *stream)
{
	return stream->length - stream->position;
}

/* Returns 0, or a negative errno. */
static int read_extents(struct blktrace_stream *stream, int fd)
{
	while (stream->length < stream->capacity && stream->extent < stream->extent_count) {
		const struct blktrace_extent *extent = &stream->extents[stream->extent];
		ssize_t got = pread(fd, stream->buffer + stream->length,
				    MIN(stream->capacity - stream->length,
					extent->length - stream->extent_done),
				    extent->offset + stream->extent_done);

		if (got < 0)
			return -errno;
		stream->length += got;
		stream->extent_done = got ? stream->extent_done + got : 0;
		stream->extent += !got;
	}
	stream->at_end = stream->extent == stream->extent_count;
	return 0;
}

/* Opens the file each time: disks times CPUs can be more than a process may keep open. */
static int refill(struct blktrace_stream *stream)
{
	int fd, error;

	if (!stream->buffer)
		stream->buffer = malloc(stream->capacity);
	if (!stream->buffer)
		return out_of_memory();
	fd = stream->spool ? fileno(stream->spool) :
			     open(stream->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail(errno, "cannot open %s: %m", stream->path);
	memmove(stream->buffer, stream->buffer + stream->position, bytes_left(stream));
	stream->buffer_offset += stream->position;
	stream->length -= stream->position;
	stream->position = 0;
	error = read_extents(stream, fd);
	if (!stream->spool)
		close(fd);
	return error ? fail(-error, "cannot read %s: %m", stream->path) : 0;
}

static inline int look_ahead(struct blktrace_stream *stream)
{
	return likely(bytes_left(stream) >= LOOKAHEAD) || stream->at_end ? 0 : refill(stream);
}

static void swap_header(struct blk_io_trace *header)
{
	header->sequence = bswap_32(header->sequence);
	header->time = bswap_64(header->time);
	header->sector = bswap_64(header->sector);
	header->bytes = bswap_32(header->bytes);
	header->action = bswap_32(header->action);
	header->pid = bswap_32(header->pid);
	header->device = bswap_32(header->device);
	header->cpu = bswap_32(header->cpu);
	header->error = bswap_16(header->error);
	header->pdu_len = bswap_16(header->pdu_len);
}

/* Whether there is a sound header @ahead bytes on. It keeps the file's order in its magic. */
static inline bool read_header(const struct blktrace_stream *stream, size_t ahead,
			       struct blk_io_trace *header)
{
	if (bytes_left(stream) < ahead + HEADER_SIZE)
		return false;
	memcpy(header, stream->buffer + stream->position + ahead, HEADER_SIZE);
	if (unlikely(header->magic != MAGIC)) {
		if (header->magic != bswap_32(MAGIC))
			return false;
		swap_header(header);
	}
	return header->pdu_len <= PAYLOAD_MAX && header->cpu < TRACE_CPUS_MAX &&
	       header->time < FIELD_MAX && header->sector + 1 < FIELD_MAX;
}

static void damaged(struct blktrace_stream *stream, uint64_t offset, const char *what)
{
	if (stream->quiet)
		return;
	if (++stream->damages <= WARNINGS_MAX)
		warning("%s, %s %" PRIu64 ": %s", stream->path, stream->text ? "line" : "byte",
			stream->text ? stream->event.header.sequence : offset, what);
	else if (stream->damages == WARNINGS_MAX + 1)
		warning("%s has more such damage, which is left out too", stream->path);
}

static int check_version(const struct blktrace_stream *stream)
{
	uint32_t magic;

	if (bytes_left(stream) < sizeof(magic))
		return 0;
	memcpy(&magic, stream->buffer, sizeof(magic));
	if (!is_any_version(magic))
		magic = bswap_32(magic);
	if (!is_any_version(magic) || magic == MAGIC)
		return 0;
	return fail(
		EPROTONOSUPPORT,
		"%s is blktrace data of version %u, and this reader knows only version %u; record with blktrace 1.2 or 1.3, or with iotrace-reader",
		stream->path, magic & 0xff, BLK_IO_TRACE_VERSION);
}

/* Moves to the next sound header, or to the end. */
static int recover(struct blktrace_stream *stream)
{
	uint64_t offset = blktrace_stream_offset(stream);
	struct blk_io_trace header;
	int error = offset ? 0 : check_version(stream);

	if (error)
		return error;
	if (bytes_left(stream) < HEADER_SIZE ||
	    (read_header(stream, 0, &header) &&
	     bytes_left(stream) < HEADER_SIZE + header.pdu_len)) {
		damaged(stream, offset, "the file is cut inside an event; using what comes before");
		stream->position = stream->length;
		return 0;
	}
	damaged(stream, offset, "this is no blktrace event; going on at the next one");
	do {
		stream->position++;
		error = look_ahead(stream);
	} while (!error && bytes_left(stream) && !read_header(stream, 0, &header));
	return error;
}

/* One wild time would drag all that follows along with it, so the next event has a say. */
static inline bool is_in_order(const struct blktrace_stream *stream,
			       const struct blk_io_trace *header)
{
	struct blk_io_trace next;

	if (header->time + TIME_FALL_MAX < stream->time)
		return false;
	if (likely(header->time <= stream->time + TIME_FALL_MAX))
		return true;
	return !read_header(stream, HEADER_SIZE + header->pdu_len, &next) ||
	       (stream->cpu < 0 && blktrace_is_note(&next)) || next.time < stream->time ||
	       next.time + TIME_FALL_MAX >= header->time;
}

static void read_payload(struct blktrace_stream *stream)
{
	struct blktrace_event *event = &stream->event;
	size_t skip = event->header.action & __BLK_TA_CGROUP ? CGROUP_ID_SIZE : 0;

	memset(&event->payload, 0, sizeof(event->payload));
	event->header.action &= ~__BLK_TA_CGROUP;
	if (event->header.pdu_len <= skip)
		return;
	memcpy(&event->payload, stream->buffer + stream->position + HEADER_SIZE + skip,
	       MIN(event->header.pdu_len - skip, sizeof(event->payload)));
	/* The one payload that is in the order of the machine that wrote it. */
	if (event->header.action == BLK_TN_TIMESTAMP && event->header.magic != MAGIC)
		for (size_t i = 0; i < ARRAY_SIZE(event->payload.wall_clock); i++)
			event->payload.wall_clock[i] = bswap_32(event->payload.wall_clock[i]);
}

/* Notes have no number, and a dump may have been filtered. */
static void check_sequence(struct blktrace_stream *stream)
{
	const struct blk_io_trace *header = &stream->event.header;
	int32_t skipped = header->sequence - stream->sequence - 1;

	stream->missing = 0;
	if (stream->cpu < 0 || blktrace_is_note(header))
		return;
	if (unlikely(skipped > 0) && stream->sequence && header->device == stream->device)
		stream->missing = skipped;
	stream->sequence = header->sequence;
	stream->device = header->device;
}

int blktrace_stream_next(struct blktrace_stream *stream)
{
	struct blk_io_trace *header = &stream->event.header;
	int error;

	while (!(error = look_ahead(stream)) && bytes_left(stream)) {
		if (unlikely(!read_header(stream, 0, header) ||
			     bytes_left(stream) < HEADER_SIZE + header->pdu_len)) {
			error = recover(stream);
			if (error)
				break;
			continue;
		}
		/* blkparse counts a dump's times from 0, but not those of its notes. */
		if (!stream->any_order && (stream->cpu >= 0 || !blktrace_is_note(header))) {
			if (unlikely(!is_in_order(stream, header))) {
				damaged(stream, blktrace_stream_offset(stream),
					"an event is out of order, and left out");
				stream->position += HEADER_SIZE + header->pdu_len;
				continue;
			}
			stream->time = MAX(stream->time, header->time);
		}
		read_payload(stream);
		if (unlikely(stream->text) && !blktrace_is_note(header))
			blkparse_amend(stream->text, &stream->event);
		check_sequence(stream);
		stream->position += HEADER_SIZE + header->pdu_len;
		return 1;
	}
	return error;
}

void blktrace_stream_free(struct blktrace_stream *stream)
{
	if (stream->text)
		map_free(&stream->text->devices, NULL);
	free(stream->text);
	free(stream->extents);
	free(stream->buffer);
	free(stream->path);
}
