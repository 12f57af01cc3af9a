/* SPDX-License-Identifier: GPL-2.0 */
/* One operation's time by reason, with who it waited for. */
#ifndef ANALYSIS_SLOW_REASONS_H
#define ANALYSIS_SLOW_REASONS_H

#include "model/observer.h"

/* For each reason. A later culprit takes the place of the least, if it is larger. */
#define SLOW_CULPRITS_MAX 32

struct slow_culprit {
	uint32_t pid; /* 0 for the cgroup of a limit */
	char comm[IOTRACE_COMM_SIZE + 1];
	char *cgroup;
	uint64_t ns;
};

struct slow_reason {
	enum wait_reason reason;
	uint64_t ns, longest_ns;
	char *detail; /* of the longest stall; NULL if there is none */
	struct slow_culprit *by;
	size_t by_count, by_capacity;
};

/* Starts zeroed. */
struct slow_reasons {
	struct slow_reason *list;
	size_t count, capacity;
};

/* These return 0, or -ENOMEM having reported it. */
int slow_reasons_add(struct slow_reasons *reasons, const struct stall *stall);
/* Makes them add up to the latency of @call, which has ended, and puts the largest first. */
int slow_reasons_finish(struct slow_reasons *reasons, const struct operation *call);
void slow_reasons_free(struct slow_reasons *reasons);

#endif
