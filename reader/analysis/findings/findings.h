/* SPDX-License-Identifier: GPL-2.0 */
/* What is worth knowing about a trace, in plain words. docs/report.md gives the thresholds. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/summary.h"
#include "util/macros.h"

/* Less than this with no known origin is not worth a finding. */
#define UNKNOWN_BYTES_MIN (16 << 20)

/* A warning is something to put right. A note says where to look. */
enum severity {
	SEVERITY_WARNING,
	SEVERITY_NOTE
};

/* A process that a finding names. Its name is NULL if there is none. */
struct party {
	uint32_t pid;
	const char *name;
	const struct program *program; /* may be NULL */
};

/* Its texts may hold raw names. */
struct finding {
	const char *id;
	const struct finding_rule *rule;
	enum severity severity;
	uint64_t ns; /* the time in calls that it explains; 0 if that is not known */
	struct party cause, victim;
	bool gave_way; /* to a more specific one */
	char title[384], evidence[512];
	const char *next_step;
	/* What is behind it; each may be NULL. */
	const struct device *device;
	const struct usage *file;
	const char *path; /* in place of a file's row */
};

/* Starts zeroed, and points into the summary. */
struct findings {
	struct finding *list; /* the trace's own faults, then warnings by time, then notes */
	size_t count, capacity;
	bool failed;
	struct finding overflow;
};

/* Returns 0, or -ENOMEM having reported it. */
int findings_collect(struct findings *findings, const struct summary *summary);
void findings_free(struct findings *findings);
const char *severity_name(enum severity severity);

/* What a rule is given. */
struct inquiry {
	struct findings *findings;
	const struct finding_rule *rule;
	const struct summary *summary;
	const struct program *program; /* only for a rule that is called for each */
	/* Only for a rule that is called for each disk. */
	const struct disk *disk;
	const char *name;
	double busy; /* the share of the time from its first step to its last */
};

#define FINDER(id) void find_##id(const struct inquiry *inquiry)
#define RULE(id, ...) FINDER(id);
#include "analysis/findings/rules.def"
#undef RULE

/* For the rules. If memory runs out, these write where nobody looks, and set .failed. */
__printf(2, 3) struct finding *finding_add(const struct inquiry *inquiry, const char *title, ...);
__printf(2, 3) void finding_evidence(struct finding *finding, const char *format, ...);
/* Names the process of a row as the cause, unless @process is NULL. */
void finding_blame(struct finding *finding, const struct usage *process);

/* 0 when there is no whole. */
static inline double share_of(double part, double whole)
{
	return whole ? part / whole : 0;
}

#endif
