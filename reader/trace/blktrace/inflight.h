/* SPDX-License-Identifier: GPL-2.0 */
/* Follows bios from step to step by their sectors, and so tells which bios a request holds. */
#ifndef TRACE_BLKTRACE_INFLIGHT_H
#define TRACE_BLKTRACE_INFLIGHT_H

#include "trace/record.h"

/* Past this many bios, 24 MiB of them, the oldest are forgotten. */
#define INFLIGHT_BIOS_MAX (1 << 17)

/* The caller's notes: zero at first, and copied to the pieces of a split. */
struct bio_history {
	uint64_t queued_ns, got_ns, merged_ns, inserted_ns, unplugged_ns, issued_ns;
};

struct inflight_bio {
	/* Both 0 until known. A request whose first bio was never seen gets a stand-in with id 0. */
	uint64_t id, request;
	uint64_t sector;
	uint32_t disk, dev, bytes;
	/* Of the request that it leads; or, once dm has split it, its own at first. */
	uint32_t request_bytes;
	uint32_t from_dev; /* the device that passed it down, or 0 */
	struct inflight_bio *next; /* in the list that a step returns */
	bool flush_follows; /* it completes twice: with its data, and after a flush */
	bool moved; /* .from_dev passed it on as it was, and has no end of its own to show */
	struct bio_history history;

	/* The table's own. */
	uint8_t op, state;
	uint16_t flags;
	uint64_t born_ns;
	struct inflight_bio *same_bucket, **bucket_link, *older, *newer;
};

/* Starts zeroed. */
struct inflight {
	/* The steps have no ids, so make them up. Otherwise theirs tell bios on one sector apart. */
	bool make_ids;
	uint64_t forgotten;
	/* Of the last step: those of PARTIAL, UNSTARTED and FLUSH_SEQUENCE that the module gives. */
	uint16_t implied_flags;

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
