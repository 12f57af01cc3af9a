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
		struct sizes sizes;
		struct histogram latency;
	} kinds[SERVICE_KINDS];
	struct coverage coverage;

	/* After service_finish(). */
	uint64_t busy_ns; /* with at least one request at the driver */
	uint64_t requests, errors, total_ns;
};

const char *service_kind_name(enum service_kind kind);
/* @end is a completion. Returns 0, or -ENOMEM having reported it. */
int service_add(struct service *service, const struct iotrace_record *end, uint64_t began_ns,
		uint32_t bytes);
void service_finish(struct service *service);
/* Of finished ones. Busy times add up, as if the disks took turns. */
void service_merge(struct service *sum, const struct service *part);
void service_free(struct service *service);

#endif
