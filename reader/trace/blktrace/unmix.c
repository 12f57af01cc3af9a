// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/unmix.h"

#include <stdlib.h>

#include "util/buffer.h"
#include "util/message.h"

/* Past these, about 100 MiB in all, the data is read in the order that it has. */
#define STRETCHES_MAX (1 << 21)
#define STREAMS_MAX (1 << 13)

/* Events of one CPU and device, up to the start of the next stretch. */
struct stretch {
	uint64_t key, offset;
};

struct scan {
	struct stretch *stretches;
	size_t count, capacity;
	bool mixed;
};

static int find_stretches(struct scan *scan, const struct blktrace_stream *stream)
{
	struct blktrace_stream ahead = blktrace_stream_preview(stream);
	const struct blk_io_trace *header = &ahead.event.header;
	uint64_t offset = 0, time = 0;
	int result = 0;

	ahead.any_order = true;
	while (scan->count < STRETCHES_MAX && (result = blktrace_stream_next(&ahead)) > 0) {
		uint64_t key = (uint64_t)header->device << 32 | header->cpu;

		/* blkparse has sorted a dump, and counts its time from 0. */
		if (!blktrace_is_note(header) && !time && !header->time)
			break;
		if (!scan->count || key != scan->stretches[scan->count - 1].key) {
			result = ARRAY_RESERVE(scan->stretches, scan->capacity, scan->count + 1);
			if (result)
				break;
			scan->stretches[scan->count++] = (struct stretch){ key, offset };
			scan->mixed |= header->time < time;
		}
		time = blktrace_is_note(header) ? time : header->time;
		offset = blktrace_stream_offset(&ahead);
	}
	scan->mixed &= !result;
	free(ahead.buffer);
	return MIN(result, 0);
}

static int add_streams(struct blktrace_files *files, size_t index, const struct scan *scan)
{
	const struct blktrace_stream whole = files->streams[index];
	struct map numbers = { 0 }; /* of the new streams, by key */
	int error = 0;

	for (size_t i = 0; !error && i < scan->count; i++) {
		const struct stretch *stretch = &scan->stretches[i];
		uint64_t end = i + 1 < scan->count ? stretch[1].offset : whole.extents->length;
		uintptr_t number = (uintptr_t)map_get(&numbers, stretch->key);

		if (!number && numbers.count == STREAMS_MAX) {
			error = fail(
				E2BIG,
				"%s mixes more than %d CPUs and devices; sort it with 'blkparse -i - -d'",
				whole.path, STREAMS_MAX);
		} else if (!number) {
			number = files->count;
			error = blktrace_add_stream(files, whole.path, -1) ?
					map_put(&numbers, stretch->key, (void *)number) :
					-ENOMEM;
		}
		if (error)
			break;
		files->streams[number].spool = whole.spool;
		error = blktrace_add_extent(&files->streams[number],
					    whole.extents->offset + stretch->offset,
					    end - stretch->offset);
	}
	files->streams[index].extent_count = 0;
	map_free(&numbers, NULL);
	return error;
}

int blktrace_unmix(struct blktrace_files *files)
{
	int error = 0;

	for (size_t i = 0, count = files->count; !error && i < count; i++) {
		struct scan scan = { 0 };

		if (files->streams[i].cpu >= 0 || files->streams[i].text)
			continue;
		error = find_stretches(&scan, &files->streams[i]);
		if (!error && scan.mixed)
			error = add_streams(files, i, &scan);
		free(scan.stretches);
	}
	return error;
}
