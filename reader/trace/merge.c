// SPDX-License-Identifier: GPL-2.0
#include "trace/merge.h"

#include <stdlib.h>
#include <string.h>

#include "util/files.h"
#include "util/threads.h"

#define CHUNK_RECORDS 1024
#define SPARE_CHUNKS_MAX 256
/* One part in this many of the memory is divided among the CPUs, and the rest is for any. */
#define RESERVED_PART 8

struct chunk {
	struct iotrace_record records[CHUNK_RECORDS];
	struct chunk *next;
};

/* Positions count records from the start. Every chunk but the last is full. */
struct stream {
	/* The filler's. */
	struct chunk *last;
	uint64_t filled, capacity, last_time;

	/* Under the lock. */
	uint64_t published;
	size_t chunk_count;

	/* The consumer's. */
	struct chunk *first __attribute__((aligned(64)));
	struct iotrace_record *next, *stop;
	uint64_t taken, available; /* up to .stop, and as last published */
};

struct merge {
	pthread_mutex_t lock;
	pthread_cond_t published;
	uint64_t watermark;
	struct chunk *spare;
	size_t spare_count, chunk_count, chunk_limit, chunks_reserved_each;

	uint64_t held_back; /* the filler's */

	/* The consumer's. */
	uint64_t time, reached;
	const struct stream *last_stream;
	struct stream **heap;
	unsigned int cpu_count;
	struct stream *streams;
};

struct merge *merge_new(unsigned int cpu_count, size_t byte_limit)
{
	struct merge *merge = calloc(1, sizeof(*merge));

	if (!merge)
		return NULL;
	pthread_mutex_init(&merge->lock, NULL);
	pthread_cond_init(&merge->published, NULL);
	merge->chunk_limit = byte_limit / sizeof(struct chunk);
	merge->chunks_reserved_each = MAX(merge->chunk_limit / RESERVED_PART / cpu_count, 2);
	merge->held_back = UINT64_MAX;
	merge->heap = calloc(cpu_count, sizeof(struct stream *));
	merge->streams = aligned_alloc(_Alignof(struct stream), cpu_count * sizeof(struct stream));
	if (!merge->heap || !merge->streams) {
		free(merge->streams);
		free(merge->heap);
		free(merge);
		return NULL;
	}
	memset(merge->streams, 0, cpu_count * sizeof(struct stream));
	merge->cpu_count = cpu_count;
	return merge;
}

static void free_chunks(struct chunk *chunk)
{
	while (chunk) {
		struct chunk *next = chunk->next;

		free(chunk);
		chunk = next;
	}
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	for (unsigned int cpu = 0; cpu < merge->cpu_count; cpu++)
		free_chunks(merge->streams[cpu].first);
	free_chunks(merge->spare);
	free(merge->streams);
	free(merge->heap);
	free(merge);
}

static bool add_chunk(struct merge *merge, struct stream *stream)
{
	struct chunk *chunk = NULL;

	pthread_mutex_lock(&merge->lock);
	/* The CPU that holds the watermark back must be able to move on, and at full speed. */
	if (merge->chunk_count < merge->chunk_limit - merge->chunk_limit / RESERVED_PART ||
	    stream->chunk_count < merge->chunks_reserved_each)
		chunk = merge->spare ?: malloc(sizeof(*chunk));
	if (chunk) {
		if (chunk == merge->spare) {
			merge->spare = chunk->next;
			merge->spare_count--;
		}
		chunk->next = NULL;
		*(stream->last ? &stream->last->next : &stream->first) = chunk;
		stream->last = chunk;
		stream->capacity += CHUNK_RECORDS;
		stream->chunk_count++;
		merge->chunk_count++;
	}
	pthread_mutex_unlock(&merge->lock);
	return chunk;
}

struct iotrace_record *merge_room(struct merge *merge, unsigned int cpu, size_t *count)
{
	struct stream *stream = &merge->streams[cpu];

	if (stream->filled == stream->capacity && !add_chunk(merge, stream))
		return NULL;
	*count = stream->capacity - stream->filled;
	return &stream->last->records[stream->filled % CHUNK_RECORDS];
}

void merge_filled(struct merge *merge, unsigned int cpu, size_t count)
{
	struct stream *stream = &merge->streams[cpu];
	struct iotrace_record *record = &stream->last->records[stream->filled % CHUNK_RECORDS];

	/* A CPU's clock may step back a little, and merge_behind() relies on order. */
	for (size_t i = 0; i < count; i++, record++) {
		if (unlikely(record->time < stream->last_time))
			record->time = stream->last_time;
		stream->last_time = record->time;
	}
	stream->filled += count;
}

void merge_behind(struct merge *merge, unsigned int cpu)
{
	merge->held_back = MIN(merge->held_back, merge->streams[cpu].last_time);
}

void merge_publish(struct merge *merge, uint64_t watermark)
{
	pthread_mutex_lock(&merge->lock);
	for (unsigned int cpu = 0; cpu < merge->cpu_count; cpu++)
		merge->streams[cpu].published = merge->streams[cpu].filled;
	watermark = MIN(watermark, merge->held_back);
	if (watermark > merge->watermark) {
		merge->watermark = watermark;
		pthread_cond_signal(&merge->published);
	}
	pthread_mutex_unlock(&merge->lock);
	merge->held_back = UINT64_MAX;
}

static void drop_first_chunk(struct merge *merge, struct stream *stream)
{
	struct chunk *chunk = stream->first;

	pthread_mutex_lock(&merge->lock);
	stream->first = chunk->next;
	stream->chunk_count--;
	merge->chunk_count--;
	if (merge->spare_count < SPARE_CHUNKS_MAX) {
		chunk->next = merge->spare;
		merge->spare = chunk;
		merge->spare_count++;
		chunk = NULL;
	}
	pthread_mutex_unlock(&merge->lock);
	free(chunk);
}

/* Makes .next a record, if the stream has one. */
static bool has_record(struct merge *merge, struct stream *stream)
{
	size_t start = stream->taken % CHUNK_RECORDS, count;

	if (likely(stream->next != stream->stop))
		return true;
	if (stream->taken == stream->available)
		return false;
	if (stream->taken && !start)
		drop_first_chunk(merge, stream);
	count = MIN(stream->available - stream->taken, CHUNK_RECORDS - start);
	stream->next = &stream->first->records[start];
	stream->stop = stream->next + count;
	stream->taken += count;
	return true;
}

static __always_inline void sift_down(struct stream **heap, unsigned int count, unsigned int parent)
{
	struct stream *stream = heap[parent];

	for (unsigned int child; (child = 2 * parent + 1) < count; parent = child) {
		if (child + 1 < count && heap[child + 1]->next->time < heap[child]->next->time)
			child++;
		if (stream->next->time <= heap[child]->next->time)
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = stream;
}

static uint64_t take_published(struct merge *merge, uint64_t wait_ns)
{
	uint64_t watermark;

	pthread_mutex_lock(&merge->lock);
	if (wait_ns && merge->watermark == merge->reached)
		wait_until(&merge->published, &merge->lock, monotonic_ns() + wait_ns);
	for (unsigned int cpu = 0; cpu < merge->cpu_count; cpu++)
		merge->streams[cpu].available = merge->streams[cpu].published;
	watermark = merge->watermark;
	pthread_mutex_unlock(&merge->lock);
	return watermark;
}

bool merge_is_filling(struct merge *merge)
{
	bool filling;

	pthread_mutex_lock(&merge->lock);
	filling = merge->chunk_count > merge->cpu_count + merge->chunk_limit / 4;
	pthread_mutex_unlock(&merge->lock);
	return filling;
}

uint64_t merge_time(const struct merge *merge)
{
	return merge->time;
}

void merge_skip_to(struct merge *merge, uint64_t time)
{
	merge->time = time;
}

int merge_consume(struct merge *merge, const struct record_sink *sink, uint64_t wait_ns,
		  size_t most, uint64_t *reached)
{
	uint64_t watermark = take_published(merge, wait_ns);
	struct stream **heap = merge->heap;
	unsigned int count = 0;
	int error = 0;

	for (unsigned int cpu = 0; cpu < merge->cpu_count; cpu++)
		if (has_record(merge, &merge->streams[cpu]))
			heap[count++] = &merge->streams[cpu];
	for (unsigned int parent = count / 2; parent--;)
		sift_down(heap, count, parent);

	for (; most && !error && count && heap[0]->next->time <= watermark; most--) {
		struct stream *stream = heap[0];
		struct iotrace_record *record = stream->next++;

		/* A tie between CPUs is broken, so that whoever sorts by time finds this order. */
		if (unlikely(record->time <= merge->time))
			record->time = merge->time + (stream != merge->last_stream);
		merge->time = record->time;
		merge->last_stream = stream;
		error = sink->record(sink->context, stream - merge->streams, record);
		if (!has_record(merge, stream))
			heap[0] = heap[--count];
		if (count > 1)
			sift_down(heap, count, 0);
	}
	merge->reached = most && !error ? watermark : merge->time - 1;
	*reached = merge->reached;
	return error;
}
