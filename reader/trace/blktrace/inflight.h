/* SPDX-License-Identifier: GPL-2.0 */
/* blktrace names bios and requests only by their sectors. This gives them ids, as the module does. */
#ifndef TRACE_BLKTRACE_INFLIGHT_H
#define TRACE_BLKTRACE_INFLIGHT_H

#include "trace/record.h"

/* Past this many bios, 24 MiB of them, the oldest are forgotten. */
#define INFLIGHT_BIOS_MAX (1 << 17)

struct inflight_bio {
	/* Both 0 until known. A request whose first bio was never seen gets a placeholder with id 0. */
	uint64_t id, request;
	uint64_t sector;
	uint32_t disk, dev, bytes;
	uint32_t request_bytes; /* of the request that it leads */
	struct inflight_bio *next; /* in the list that a step returns */
	bool flush_follows; /* it completes twice: with its data, and after a flush */

	/* The table's own. */
	uint8_t op, state;
	uint16_t flags;
	uint64_t born_ns;
	struct inflight_bio *same_bucket, **bucket_link, *older, *newer;
};

/* Starts zeroed. */
struct inflight {
	/* Of the last step: those of PARTIAL, UNSTARTED and FLUSH_SEQUENCE that the module gives. */
	uint16_t implied_flags;
	bool gathered; /* The last step put its request together, so its bios must be listed. */

	struct inflight_bio **buckets;
	struct inflight_bio *oldest, *newest, *ended, *spare;
	unsigned int bucket_bits;
	size_t count, grow_at;
	uint64_t last_id;
};

/*
 * Sets *@bios to those that @step concerns, valid until the next call: all that an ISSUE, REQUEUE
 * or COMPLETE covers, both pieces of a SPLIT, else one. NULL if none is known. Returns 0, or
 * -ENOMEM having reported it.
 */
int inflight_step(struct inflight *table, const struct iotrace_record *step,
		  struct inflight_bio **bios);
/* Forgets every bio, and leaves the table fit for use. */
void inflight_clear(struct inflight *table);

#endif
