/* SPDX-License-Identifier: GPL-2.0 */
/* What the join counts about the recording itself, for the manifest. */
#ifndef MODEL_AUDIT_H
#define MODEL_AUDIT_H

#include "model/observer.h"

/* How many ranges of pages are remembered; and a quarter as many bios, requests or operations. */
#define JOIN_LIMIT_DEFAULT (1U << 20)
#define JOIN_LIMIT_MIN 64U
#define JOIN_LIMIT_MAX (1U << 26)

/* One disk's requests, whatever the filters keep, in the terms of its own counters. */
struct disk_audit {
	const struct device *disk;
	bool takes_bios; /* it has no queue: what is counted is bios */
	bool replaced; /* Another device took its number, and may have begun its counters again. */
	uint64_t requests, sectors; /* issued, other than flushes and passthrough */
	uint64_t flushes, passthrough;
	uint64_t requeues, requeued_sectors, requeued_flushes; /* so issued once more */
	uint64_t empty_flushes; /* which the kernel counts as writes, though none is issued */
	uint64_t failed_unissued, failed_unissued_sectors; /* which it counts too */
	uint64_t own_requests, own_sectors; /* the recorder's data, left out of the logs */
	uint64_t joined_bytes, unknown_origin_bytes; /* of the requests that count on this disk */
	uint64_t unfinished; /* issued, with no end seen */
};

struct cpu_tally {
	uint64_t records, events, lost;
};

#endif
