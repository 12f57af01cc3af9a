/* SPDX-License-Identifier: GPL-2.0 */
/* A file of gzip members, one after another. All is silent, and fails with a negative errno. */
#ifndef TRACE_ARCHIVE_GZIP_H
#define TRACE_ARCHIVE_GZIP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "util/buffer.h"

/* Appends to @out one member that holds @pieces. */
int gzip_member(struct buffer *out, const struct iovec *pieces, unsigned int count, bool text);

struct gzip_reader;

/* At the end of the file, @wait says whether to look again. It may be NULL. */
struct gzip_reader *gzip_open(int fd, bool (*wait)(void *context), void *context);
void gzip_close(struct gzip_reader *reader);
/* All @length bytes; or -ENODATA if the file ends first, or -EBADMSG if it is damaged. */
int gzip_read(struct gzip_reader *reader, void *data, size_t length);
/* If a member ends here, checks its checksum. */
int gzip_verify(struct gzip_reader *reader);
bool gzip_between_members(const struct gzip_reader *reader);
/* How much of the file has been used. */
uint64_t gzip_position(const struct gzip_reader *reader);

#endif
