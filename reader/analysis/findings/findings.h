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

/* For the rules. If memory runs out, these write where nobody looks, and set .failed. */
__printf(4, 5) struct finding *finding_add(struct findings *findings, const char *id,
					   enum severity severity, const char *title, ...);
__printf(2, 3) void finding_evidence(struct finding *finding, const char *format, ...);
void find_in_trace(struct findings *findings, const struct summary *summary);
void find_in_programs(struct findings *findings, const struct summary *summary);
void find_in_disks(struct findings *findings, const struct summary *summary);

/* 0 when there is no whole. */
static inline double share_of(double part, double whole)
{
	return whole ? part / whole : 0;
}

#endif
