/* SPDX-License-Identifier: GPL-2.0 */
/* The observer that gathers every statistic of a report. */
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/amplification.h"
#include "analysis/block/disks.h"
#include "analysis/calls.h"
#include "analysis/miss_curve.h"
#include "analysis/stack_times.h"
#include "analysis/waiting.h"
#include "trace/selection.h"
#include "util/macros.h"

#define SUMMARY_GAPS_MAX 1000

/* Valid once the observer's .end has run. */
struct summary {
	struct trace_info info;
	struct model_totals totals;
	const struct selection *selection;
	unsigned int grouping; /* the one that the user asked for */
	bool steps_only; /* bytes are counted as bios are queued, and requests not at all */
	uint64_t duration_ns; /* of the part of the trace that was selected */

	struct gap gaps[SUMMARY_GAPS_MAX]; /* the first ones */
	size_t gap_count;
	uint64_t cache_pages[CACHE_OUTCOMES];
	uint64_t doubtful_hit_pages; /* a loss may have hidden their fetch */
	struct usage_set usage; /* by process, file and cgroup, and by .grouping */
	struct usage_set left_out; /* by the filters: only to name who is behind a finding */
	struct waiting waiting; /* empty without the wait layer */
	struct stack_times stack_times;
	struct amplification amplification;
	struct miss_curve miss_curve;
	struct calls calls;
	struct disks disks;
};

/* NULL means no memory, and is reported. @selection must outlive the result. */
struct summary *summary_create(const struct selection *selection, unsigned int grouping);
/* With @imported it asks for steps alone where it can, which spares the model its join. */
struct observer summary_observer(struct summary *summary, bool imported);
void summary_destroy(struct summary *summary);

/* The row of one of a disk's heaviest processes or files, kept by the filters or not; or NULL. */
const struct usage *summary_heaviest(const struct summary *summary, unsigned int grouping,
				     const struct heaviest *heaviest);

/* Whether the trace says which file and process is behind each request. */
static inline bool summary_is_joined(const struct summary *summary)
{
	return !summary->info.imported && !(summary->info.options & IOTRACE_OPTION_CLASSIC);
}

static inline bool summary_has_waits(const struct summary *summary)
{
	return trace_has_waits(&summary->info);
}

static inline double summary_seconds(const struct summary *summary, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - summary->info.start_ns) / NSEC_PER_SEC;
}

#endif
