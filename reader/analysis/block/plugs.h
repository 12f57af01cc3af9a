/* SPDX-License-Identifier: GPL-2.0 */
/* A disk's plugs as btt counts them: from a plug to the next unplug, whichever task made it. */
#ifndef ANALYSIS_BLOCK_PLUGS_H
#define ANALYSIS_BLOCK_PLUGS_H

#include "trace/record.h"

/* Starts zeroed. */
struct plugs {
	uint64_t unplugs, forced; /* forced ones came when the task slept: btt's "timer" */
	uint64_t requests, forced_requests;
	uint64_t plugged_ns;
	uint64_t since_ns; /* 0 unless plugged */
};

/* Takes a PLUG or an UNPLUG. */
void plugs_step(struct plugs *plugs, const struct iotrace_record *step);
/* A plug that is still in counts as pulled at @end_ns. */
void plugs_finish(struct plugs *plugs, uint64_t end_ns);
void plugs_merge(struct plugs *sum, const struct plugs *part);

#endif
