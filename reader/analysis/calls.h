/* SPDX-License-Identifier: GPL-2.0 */
/* Each type of operation: how many, how large, how slow, and how sequential. */
#ifndef ANALYSIS_CALLS_H
#define ANALYSIS_CALLS_H

#include "analysis/histogram.h"
#include "analysis/sizes.h"
#include "model/observer.h"

/* Of the pairs of a process and a file whose place is remembered; a newer pushes one out. */
#define CALL_STREAMS (1 << 14)

enum call_order {
	CALL_FIRST,
	CALL_SEQUENTIAL,
	CALL_RANDOM
};

/* Starts zeroed. */
struct calls {
	struct {
		uint64_t count, errors, bytes, unconfirmed_bytes;
		uint64_t following, sequential;
		struct sizes sizes;
		struct histogram latency;
	} types[OP_TYPES];
	uint64_t syncs; /* calls that sync, and writes with O_SYNC or O_DSYNC */
	struct {
		uint64_t key, next_offset;
	} streams[CALL_STREAMS];
};

/* CALL_FIRST also for what has no offset, and so no order. */
enum call_order calls_begin(struct calls *calls, const struct operation *call);
void calls_end(struct calls *calls, const struct operation *call);
/* What a read or write moved, and what it asked for if that is unknown. One of the two is 0. */
uint64_t call_bytes(const struct operation *call);
uint64_t call_unconfirmed_bytes(const struct operation *call);

#endif
