// SPDX-License-Identifier: GPL-2.0
/*
 * Any bytes as an archive. Few changes get past its checksums, so they are also read as a
 * trace.info, a zero and a segment, and packed with checksums that are right.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/archive/archive.h"
#include "trace/archive/gzip.h"
#include "trace/archive/tar.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct check {
	bool begun;
	uint64_t last_ns;
};

/* The stamp goes into the names of files. */
static int begin(void *context, const struct trace_info *info)
{
	struct check *check = context;

	if (check->begun || strpbrk(info->stamp, "./") || !info->page_size)
		abort();
	check->begun = true;
	return 0;
}

static int take(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct check *check = context;

	if (!check->begun || cpu >= TRACE_CPUS_MAX || record->type >= IOTRACE_TYPES ||
	    record->time < check->last_ns)
		abort();
	check->last_ns = record->time;
	return 0;
}

static void replay(const void *data, size_t size)
{
	const struct archive_file source = { memfd_create("archive", 0), "archive" };
	struct check check = { 0 };

	archive_is_foreign(data, MIN(size, 1024));
	if (pwrite(source.fd, data, size, 0) != size)
		abort();
	if (archive_replay(&source, &(struct source_options){ 0 },
			   &(struct record_sink){ &check, begin, take }) >= 0 &&
	    !check.begun)
		abort();
	close(source.fd);
}

static void pack(struct buffer *archive, const char *name, const void *data, size_t size)
{
	static char zeros[TAR_BLOCK];
	char header[TAR_BLOCK];
	const struct iovec pieces[] = {
		{ header, sizeof(header) },
		{ (void *)data, size },
		{ zeros, tar_padding(size) },
	};

	tar_header_format(header, name, size, 0);
	if (gzip_member(archive, pieces, ARRAY_SIZE(pieces), false))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *zero = memchr(data, 0, size);
	struct buffer archive = { 0 };

	replay(data, size);
	if (!zero)
		return 0;
	pack(&archive, ARCHIVE_INFO_NAME, data, zero - data);
	pack(&archive, "records/00000001", zero + 1, data + size - zero - 1);
	replay(archive.data, archive.length);
	buffer_free(&archive);
	return 0;
}
