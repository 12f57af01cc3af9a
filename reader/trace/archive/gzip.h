/* SPDX-License-Identifier: GPL-2.0 */
/* A file of gzip members, one after another. All is silent, and fails with a negative errno. */
#ifndef TRACE_ARCHIVE_GZIP_H
#define TRACE_ARCHIVE_GZIP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "util/buffer.h"

#define GZIP_MAGIC "\x1f\x8b"

/* Appends to @out one member that holds @pieces. */
int gzip_member(struct buffer *out, const struct iovec *pieces, unsigned int count, bool text);

/*
 * Reads the seekable @fd from its start, gunzipping it if need be. A cut or damage is an error on
 * the stream. Closing the stream leaves @fd open.
 */
FILE *gzip_stream(int fd);

struct gzip_reader;

/* At the end of the file, @wait says whether to look again. It may be NULL. */
struct gzip_reader *gzip_open(int fd, bool (*wait)(void *context), void *context);
/* Before the first read: the file's first bytes, at most 64 KiB, if they have been taken from it. */
void gzip_preload(struct gzip_reader *reader, const void *data, size_t length);
void gzip_close(struct gzip_reader *reader);
/* All @length bytes; or -ENODATA if the file ends first, or -EBADMSG if it is damaged. */
int gzip_read(struct gzip_reader *reader, void *data, size_t length);
/* If a member ends here, checks its checksum. */
int gzip_verify(struct gzip_reader *reader);
bool gzip_between_members(const struct gzip_reader *reader);
/* How much of the file has been used. */
uint64_t gzip_position(const struct gzip_reader *reader);

#endif
