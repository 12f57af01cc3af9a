/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slowest operations, and where their time went. Memory follows the number asked for and the
 * operations in progress: of each, only the first misses and the longest requests are listed.
 */
#ifndef ANALYSIS_SLOWEST_H
#define ANALYSIS_SLOWEST_H

#include "analysis/slow_reasons.h"

#define SLOW_MISSES_MAX 4
#define SLOW_REQUESTS_MAX 12

/* Pages in a row that were not in the cache. */
struct slow_miss {
	uint64_t page, pages;
	enum cache_outcome outcome; /* CACHE_MISS or CACHE_READAHEAD_USED */
};

/* A request that was waited for. Class and file are those of the operation's part, or the first. */
struct slow_request {
	uint64_t id;
	enum wait_link link;
	enum iotrace_op op;
	enum request_class class;
	struct device device;
	uint64_t sector;
	uint32_t bytes;
	char *path; /* NULL if none or unknown */
	uint64_t queued_ns, issued_ns, completed_ns; /* times, 0 where unknown */
	int error;
};

struct slow_operation {
	struct operation call; /* It holds its stack. Its task and file are NULL: see below. */
	uint32_t pid, tid;
	char comm[IOTRACE_COMM_SIZE + 1];
	char *path; /* NULL if unknown */
	struct file_key file;

	/*
	 * These add up to the call's latency. An instant is on the device if any of its requests
	 * was, and otherwise queued if any was, so overlapping requests count once.
	 */
	uint64_t device_ns, queued_ns, unexplained_ns;

	struct slow_reasons reasons;

	uint64_t miss_runs; /* all of them; miss_count are listed */
	unsigned int miss_count;
	struct slow_miss misses[SLOW_MISSES_MAX];

	uint64_t class_requests[CLASSES], class_bytes[CLASSES];
	uint64_t request_total; /* all of them; request_count are listed, oldest first */
	unsigned int request_count;
	struct slow_request *requests;
};

struct slowest_query {
	uint64_t limit; /* at least 1 */
	unsigned int types; /* a mask of 1 << enum operation_type; 0 for all */
};

/* Valid once the observer's .end has run. */
struct slowest {
	struct trace_info info;
	uint64_t matched; /* operations that the query took in */
	uint64_t untimed; /* of those, the ones whose latency is unknown */
	size_t count;
	struct slow_operation **operations; /* slowest first */
};

/* NULL means no memory, and is reported. */
struct slowest *slowest_create(const struct slowest_query *query);
struct observer slowest_observer(struct slowest *slowest);
void slowest_destroy(struct slowest *slowest);

#endif
