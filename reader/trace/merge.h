/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns each CPU's records into one stream in order of time. One thread fills it and another
 * empties it. Its memory is capped: when that is full the filler must leave records where they are.
 */
#ifndef TRACE_MERGE_H
#define TRACE_MERGE_H

#include "trace/record.h"

struct merge;

struct merge *merge_new(unsigned int cpu_count, size_t byte_limit);
void merge_free(struct merge *merge);

/* Space for *@count of @cpu's records, or NULL if there is none for now. */
struct iotrace_record *merge_room(struct merge *merge, unsigned int cpu, size_t *count);
void merge_filled(struct merge *merge, unsigned int cpu, size_t count);
/* Says that @cpu has more records than there was room for, and holds back the next watermark. */
void merge_behind(struct merge *merge, unsigned int cpu);
/* Hands over what was filled. No record older than @watermark is still to come. */
void merge_publish(struct merge *merge, uint64_t watermark);

/* Whether a quarter of its memory is in use, so that the consumer should not pause. */
bool merge_is_filling(struct merge *merge);
/* For the consumer: the time of the last record. */
uint64_t merge_time(const struct merge *merge);
/* For the consumer: the stream has come to @time, and any older record is dated just after it. */
void merge_skip_to(struct merge *merge, uint64_t time);
/*
 * Waits up to @wait_ns for a watermark, then gives @sink at most @most of the records that are not
 * after it. *@reached is the time up to which the stream is now whole. Returns the sink's error.
 */
int merge_consume(struct merge *merge, const struct record_sink *sink, uint64_t wait_ns,
		  size_t most, uint64_t *reached);

#endif
