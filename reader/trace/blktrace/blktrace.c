// SPDX-License-Identifier: GPL-2.0
/* Merges the files by time. */
#include "trace/blktrace/blktrace.h"

#include <stdlib.h>

#include "trace/blktrace/files.h"
#include "trace/blktrace/import.h"
#include "trace/blktrace/unmix.h"
#include "trace/blktrace/unpack.h"
#include "util/message.h"

/* Small enough to be read while still in the processor's cache. */
#define BUFFER_MAX (48 << 10)
#define BUFFER_MIN (4 << 10)
#define BUFFERS_TOTAL (16 << 20)
/* Of each file. A device that shows its kind only later has its first bios taken as ordinary. */
#define SURVEYED_EVENTS 8192
#define PROGRESS_EVENTS (1 << 18)

/* The streams that have an event, the earliest first. */
struct heap {
	struct blktrace_stream **streams;
	size_t count;
};

/* A tie goes to the file that gave an event last, as in blkparse: plugs and seeks depend on it. */
static bool is_earlier(const struct blktrace_stream *a, const struct blktrace_stream *b)
{
	if (likely(a->time != b->time))
		return a->time < b->time;
	return a->last_turn != b->last_turn ? a->last_turn > b->last_turn : a < b;
}

static void sift_down(struct heap *heap, size_t at)
{
	struct blktrace_stream **streams = heap->streams, *sinking = streams[at];

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count && is_earlier(streams[child + 1], streams[child]))
			child++;
		if (!is_earlier(streams[child], sinking))
			break;
		streams[at] = streams[child];
	}
	streams[at] = sinking;
}

static int survey(struct blktrace_import *import, const struct blktrace_stream *stream)
{
	struct blktrace_stream ahead = blktrace_stream_preview(stream);
	int result = 0;

	for (int i = 0; !result && i < SURVEYED_EVENTS; i++) {
		result = blktrace_stream_next(&ahead);
		if (result <= 0)
			break;
		result = blktrace_import_survey(import, &ahead.event);
	}
	free(ahead.buffer);
	return result;
}

static int fill_heap(struct heap *heap, struct blktrace_files *files,
		     struct blktrace_import *import)
{
	for (size_t i = 0; i < files->count; i++) {
		struct blktrace_stream *stream = &files->streams[i];
		int result;

		stream->capacity = MAX(MIN(BUFFERS_TOTAL / files->count, BUFFER_MAX), BUFFER_MIN);
		result = survey(import, stream) ?: blktrace_stream_next(stream);
		if (result < 0)
			return result;
		if (result)
			heap->streams[heap->count++] = stream;
	}
	for (size_t i = heap->count / 2; i--;)
		sift_down(heap, i);
	return 0;
}

static uint64_t bytes_read(const struct blktrace_files *files)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < files->count; i++)
		bytes += blktrace_stream_offset(&files->streams[i]);
	return bytes;
}

static uint64_t bytes_in_all(const struct blktrace_files *files)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < files->count; i++)
		for (size_t j = 0; j < files->streams[i].extent_count; j++)
			bytes += files->streams[i].extents[j].length;
	return bytes;
}

static __flatten int merge(struct heap *heap, struct blktrace_import *import,
			   const struct blktrace_files *files, const struct source_options *options)
{
	uint64_t total = bytes_in_all(files);

	for (uint64_t turn = 1; heap->count; turn++) {
		struct blktrace_stream *stream = heap->streams[0];
		int result;

		if (unlikely(!(turn % PROGRESS_EVENTS)))
			source_progress(options, bytes_read(files), total);
		if (!blktrace_is_note(&stream->event.header))
			stream->last_turn = turn;
		result = blktrace_import_event(import, stream) ?: blktrace_stream_next(stream);
		if (!result)
			heap->streams[0] = heap->streams[--heap->count];
		else if (result > 0 && unlikely(stream->missing))
			result = blktrace_import_gap(import, stream);
		if (result < 0)
			return result;
		sift_down(heap, 0);
	}
	return 0;
}

static int replay_files(struct blktrace_files *files, const struct source_options *options,
			const struct record_sink *sink)
{
	struct heap heap = { .streams = calloc(files->count + 1, sizeof(*heap.streams)) };
	struct blktrace_import *import;
	bool whole = !files->incomplete;
	int error;

	if (!heap.streams)
		return out_of_memory();
	import = blktrace_import_create(sink);
	error = import ? fill_heap(&heap, files, import) : -ENOMEM;
	if (!error)
		error = merge(&heap, import, files, options);
	for (size_t i = 0; i < files->count; i++)
		whole &= !files->streams[i].damages;
	if (!error)
		error = blktrace_import_finish(import, whole);
	blktrace_import_destroy(import);
	free(heap.streams);
	return error ?: !whole;
}

static int replay_and_free(struct blktrace_files *files, int error,
			   const struct source_options *options, const struct record_sink *sink)
{
	int result = error ?: blktrace_unmix(files) ?: replay_files(files, options, sink);

	blktrace_files_free(files);
	return result;
}

int blktrace_replay(char *const *paths, unsigned int count, const struct source_options *options,
		    const struct record_sink *sink)
{
	struct blktrace_files files = { 0 };
	int error = 0;

	for (unsigned int i = 0; !error && i < count; i++)
		error = blktrace_files_add(&files, paths[i]);
	return replay_and_free(&files, error, options, sink);
}

int blktrace_replay_descriptor(int fd, const char *name, const struct source_options *options,
			       const struct record_sink *sink)
{
	struct blktrace_files files = { 0 };

	return replay_and_free(&files, blktrace_unpack(&files, fd, name, -1), options, sink);
}
