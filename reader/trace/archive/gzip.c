// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* zlib's way to ask for a gzip header and trailer. */
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define LEVEL_FASTEST 1
#define LEVEL_USUAL 6

struct gzip_reader {
	z_stream stream;
	int fd;
	bool (*wait)(void *context);
	void *context;
	uint64_t bytes_read;
	unsigned char input[1 << 16];
};

/* libdeflate compresses records in a third of zlib's instructions, but cannot read a stream. */
int gzip_member(struct buffer *out, const struct iovec *pieces, unsigned int count, bool text)
{
	struct libdeflate_compressor *compressor =
		libdeflate_alloc_compressor(text ? LEVEL_USUAL : LEVEL_FASTEST);
	struct buffer whole = { 0 };
	size_t room, length = 0;

	for (unsigned int i = 0; i < count; i++)
		buffer_add(&whole, pieces[i].iov_base, pieces[i].iov_len);
	room = libdeflate_gzip_compress_bound(NULL, whole.length);
	if (compressor && !whole.failed && buffer_room(out, room))
		length = libdeflate_gzip_compress(compressor, whole.data, whole.length,
						  out->data + out->length, room);
	out->length += length;
	libdeflate_free_compressor(compressor);
	buffer_free(&whole);
	return length ? 0 : -ENOMEM;
}

static ssize_t read_stream(void *file, char *data, size_t size)
{
	int length = gzread(file, data, MIN(size, INT_MAX)), status;

	gzerror(file, &status);
	return length > 0 || status == Z_OK ? length : -1;
}

static int close_stream(void *file)
{
	return gzclose(file);
}

FILE *gzip_stream(int fd)
{
	int copy = lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	gzFile file = copy < 0 ? NULL : gzdopen(copy, "r");
	FILE *stream;

	if (!file) {
		if (copy >= 0)
			close(copy);
		return NULL;
	}
	stream = fopencookie(file, "r",
			     (cookie_io_functions_t){ read_stream, .close = close_stream });
	if (!stream)
		gzclose(file);
	return stream;
}

struct gzip_reader *gzip_open(int fd, bool (*wait)(void *context), void *context)
{
	struct gzip_reader *reader = calloc(1, sizeof(*reader));

	if (!reader || inflateInit2(&reader->stream, GZIP_WINDOW_BITS) != Z_OK) {
		free(reader);
		return NULL;
	}
	reader->fd = fd;
	reader->wait = wait;
	reader->context = context;
	return reader;
}

void gzip_preload(struct gzip_reader *reader, const void *data, size_t length)
{
	reader->stream.next_in = memcpy(reader->input, data, length);
	reader->stream.avail_in = length;
	reader->bytes_read = length;
}

void gzip_close(struct gzip_reader *reader)
{
	if (reader)
		inflateEnd(&reader->stream);
	free(reader);
}

static int refill(struct gzip_reader *reader)
{
	ssize_t length;

	do
		length = read(reader->fd, reader->input, sizeof(reader->input));
	while (length < 0 ? errno == EINTR :
			    !length && reader->wait && reader->wait(reader->context));
	if (length <= 0)
		return length ? -errno : -ENODATA;
	reader->stream.next_in = reader->input;
	reader->stream.avail_in = length;
	reader->bytes_read += length;
	return 0;
}

/* Inflates until the output is full, and with @to_end on to the member's end if that is next. */
static int inflate_into(struct gzip_reader *reader, void *data, size_t length, bool to_end)
{
	z_stream *stream = &reader->stream;

	stream->next_out = data;
	stream->avail_out = length;
	for (;;) {
		int status = inflate(stream, Z_NO_FLUSH), error;

		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status != Z_OK && status != Z_BUF_ERROR)
			return status == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
		/* A total of 0 means that a member has just ended. */
		if (!stream->avail_out && (!to_end || !stream->total_in || stream->avail_in))
			return 0;
		error = stream->avail_in ? 0 : refill(reader);
		if (error)
			return error;
	}
}

int gzip_read(struct gzip_reader *reader, void *data, size_t length)
{
	return length ? inflate_into(reader, data, length, false) : 0;
}

int gzip_verify(struct gzip_reader *reader)
{
	char nothing;

	return reader->stream.total_in ? inflate_into(reader, &nothing, 0, true) : 0;
}

bool gzip_between_members(const struct gzip_reader *reader)
{
	return !reader->stream.total_in;
}

uint64_t gzip_position(const struct gzip_reader *reader)
{
	return reader->bytes_read - reader->stream.avail_in;
}
