/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a driver did, counted by request and not by bio. This needs no Q events, and takes in
 * flushes. On a device with no queue, each bio is a request.
 */
#ifndef ANALYSIS_BLOCK_SERVICE_H
#define ANALYSIS_BLOCK_SERVICE_H

#include "analysis/coverage.h"
#include "analysis/histogram.h"
#include "analysis/sizes.h"
#include "trace/record.h"

enum service_kind {
	SERVICE_READ,
	SERVICE_WRITE,
	SERVICE_FLUSH,
	SERVICE_DISCARD,
	SERVICE_OTHER,
	SERVICE_KINDS
};

/* Starts zeroed. */
struct service {
	struct {
		uint64_t bytes, errors;
		uint64_t unfinished; /* in the bytes and sizes, but with no latency */
		struct sizes sizes;
		struct histogram latency;
	} kinds[SERVICE_KINDS];
	struct coverage coverage;
	uint64_t overdue, overdue_bytes; /* unfinished, and too old to be still in flight */

	/* After service_finish(). */
	uint64_t busy_ns; /* with at least one request at the driver */
	uint64_t requests, errors, total_ns;
};

const char *service_kind_name(enum service_kind kind);
/* @end is a completion. Returns 0, or -ENOMEM having reported it. */
int service_add(struct service *service, const struct iotrace_record *end, uint64_t began_ns,
		uint32_t bytes);
/* For one with no completion. It is overdue past @patience_ns and twice the slowest that had one. */
void service_add_unfinished(struct service *service, enum iotrace_op op, uint32_t bytes,
			    uint64_t age_ns, uint64_t patience_ns);
void service_finish(struct service *service);
/* Of finished ones. Busy times add up, as if the disks took turns. */
void service_merge(struct service *sum, const struct service *part);

#endif
