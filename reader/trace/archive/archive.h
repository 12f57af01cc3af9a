/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tar.gz that is only ever appended to, a whole gzip member at a time, so that it reads up to
 * wherever it was cut. docs/archive.md gives the format. Errors are reported.
 */
#ifndef TRACE_ARCHIVE_ARCHIVE_H
#define TRACE_ARCHIVE_ARCHIVE_H

#include "trace/source.h"

#define ARCHIVE_INFO_NAME "trace.info"
#define ARCHIVE_MANIFEST_NAME "manifest.json"
#define ARCHIVE_SEGMENT_FORMAT "records/%08u"
/* The most that a reader takes as one file of an archive. */
#define ARCHIVE_ENTRY_MAX (64U << 20)

struct archive_writer;

/* @path, which is for messages, and @fd stay the caller's. @fd is locked, to tell followers. */
int archive_create(struct archive_writer **writer, int fd, const char *path,
		   const struct trace_info *info);
int archive_add(struct archive_writer *writer, unsigned int cpu,
		const struct iotrace_record *record);
/* Ends the segment. With @wait, it is in the file on return. */
int archive_flush(struct archive_writer *writer, bool wait);
/* The bytes written, plus an upper bound for those to come from the records so far. */
uint64_t archive_size(const struct archive_writer *writer);
int archive_finish(struct archive_writer *writer, const struct buffer *manifest);
void archive_free(struct archive_writer *writer);

struct archive_file {
	int fd;
	const char *path;
	const void *head; /* what has been read from it already: at most 64 KiB */
	size_t head_length;
};

/* Whether a file that begins so is surely something else, and not just a damaged archive. */
bool archive_is_foreign(const void *head, size_t length);
/* Returns as a source's .read does. */
int archive_replay(const struct archive_file *file, const struct source_options *options,
		   const struct record_sink *sink);

#endif
