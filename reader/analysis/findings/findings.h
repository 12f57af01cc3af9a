/* SPDX-License-Identifier: GPL-2.0 */
/* What is worth knowing about a trace, in plain words. docs/report.md gives the thresholds. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/summary.h"
#include "util/macros.h"

/* A warning is something to put right. A note says where to look. */
enum severity {
	SEVERITY_WARNING,
	SEVERITY_NOTE
};

/* Its texts may hold raw names. */
struct finding {
	const char *id;
	enum severity severity;
	char title[192], evidence[512];
	const char *next_step;
	/* What is behind it; each may be NULL. */
	const struct device *device;
	const struct usage *process, *file;
};

/* Starts zeroed, and points into the summary. */
struct findings {
	struct finding *list; /* the trace's own faults, then warnings, then notes */
	size_t count, capacity;
	bool failed;
	struct finding overflow;
};

/* Returns 0, or -ENOMEM having reported it. */
int findings_collect(struct findings *findings, const struct summary *summary);
void findings_free(struct findings *findings);
const char *severity_name(enum severity severity);

/*
 * Every finding, in the order in which they are looked for: its id, its severity, and whether
 * find_ID() is called once or for each disk.
 */
#define FINDING_RULES(RULE)                                    \
	RULE(lost_events, SEVERITY_WARNING, FOR_TRACE)         \
	RULE(incomplete_trace, SEVERITY_WARNING, FOR_TRACE)    \
	RULE(failed_hooks, SEVERITY_WARNING, FOR_TRACE)        \
	RULE(missing_results, SEVERITY_WARNING, FOR_TRACE)     \
	RULE(forgotten, SEVERITY_WARNING, FOR_TRACE)           \
	RULE(unfollowed_bios, SEVERITY_WARNING, FOR_TRACE)     \
	RULE(fsync_bound, SEVERITY_WARNING, FOR_TRACE)         \
	RULE(wasted_readahead, SEVERITY_WARNING, FOR_TRACE)    \
	RULE(write_amplification, SEVERITY_WARNING, FOR_TRACE) \
	RULE(io_errors, SEVERITY_WARNING, FOR_EACH_DISK)       \
	RULE(slow_device, SEVERITY_WARNING, FOR_EACH_DISK)     \
	RULE(request_wait, SEVERITY_WARNING, FOR_EACH_DISK)    \
	RULE(scheduler_wait, SEVERITY_WARNING, FOR_EACH_DISK)  \
	RULE(plugging, SEVERITY_WARNING, FOR_EACH_DISK)        \
	RULE(slow_layer, SEVERITY_WARNING, FOR_EACH_DISK)      \
	RULE(unknown_origin, SEVERITY_NOTE, FOR_EACH_DISK)     \
	RULE(device_bound, SEVERITY_NOTE, FOR_EACH_DISK)       \
	RULE(idle_device, SEVERITY_NOTE, FOR_EACH_DISK)

/* What a rule is given. */
struct inquiry {
	struct findings *findings;
	const struct finding_rule *rule;
	const struct summary *summary;
	/* Only for a rule that is called for each disk. */
	const struct disk *disk;
	const char *name;
	double busy; /* the share of the time from its first step to its last */
};

#define DECLARE_RULE(id, severity, scope) void find_##id(const struct inquiry *inquiry);
FINDING_RULES(DECLARE_RULE)

/* For the rules. If memory runs out, these write where nobody looks, and set .failed. */
__printf(2, 3) struct finding *finding_add(const struct inquiry *inquiry, const char *title, ...);
__printf(2, 3) void finding_evidence(struct finding *finding, const char *format, ...);

/* 0 when there is no whole. */
static inline double share_of(double part, double whole)
{
	return whole ? part / whole : 0;
}

#endif
