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

/*
 * Every finding: its id, its severity, whether find_ID() is called once or for each program or disk,
 * and its standing among the others (see findings.c).
 */
#define FINDING_RULES(RULE)                                                 \
	RULE(lost_events, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)        \
	RULE(incomplete_trace, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)   \
	RULE(failed_hooks, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)       \
	RULE(missing_results, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)    \
	RULE(forgotten, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)          \
	RULE(join_shortfall, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)     \
	RULE(unfollowed_bios, SEVERITY_WARNING, FOR_TRACE, OF_THE_TRACE)    \
	RULE(neighbour, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)       \
	RULE(io_limit, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)        \
	RULE(dirty_throttle, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)  \
	RULE(journal_wait, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)    \
	RULE(lock_wait, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)       \
	RULE(frozen, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)          \
	RULE(reclaim, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)         \
	RULE(cache_thrash, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)    \
	RULE(metadata_bound, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)  \
	RULE(slow_server, SEVERITY_WARNING, FOR_EACH_PROGRAM, SPECIFIC)     \
	RULE(cpu_starved, SEVERITY_WARNING, FOR_EACH_PROGRAM, INDEPENDENT)  \
	RULE(journal_traffic, SEVERITY_NOTE, FOR_EACH_PROGRAM, INDEPENDENT) \
	RULE(missing_completions, SEVERITY_WARNING, FOR_EACH_DISK)          \
	RULE(fsync_bound, SEVERITY_WARNING, FOR_TRACE, GENERAL)             \
	RULE(wasted_readahead, SEVERITY_WARNING, FOR_TRACE, INDEPENDENT)    \
	RULE(write_amplification, SEVERITY_WARNING, FOR_TRACE, INDEPENDENT) \
	RULE(io_errors, SEVERITY_WARNING, FOR_EACH_DISK, INDEPENDENT)       \
	RULE(slow_device, SEVERITY_WARNING, FOR_EACH_DISK, GENERAL)         \
	RULE(request_wait, SEVERITY_WARNING, FOR_EACH_DISK, GENERAL)        \
	RULE(scheduler_wait, SEVERITY_WARNING, FOR_EACH_DISK, GENERAL)      \
	RULE(plugging, SEVERITY_WARNING, FOR_EACH_DISK, GENERAL)            \
	RULE(slow_layer, SEVERITY_WARNING, FOR_EACH_DISK, INDEPENDENT)      \
	RULE(unknown_origin, SEVERITY_NOTE, FOR_EACH_DISK, INDEPENDENT)     \
	RULE(device_bound, SEVERITY_NOTE, FOR_EACH_DISK, GENERAL)           \
	RULE(idle_device, SEVERITY_NOTE, FOR_EACH_DISK, LAST_RESORT)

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

#define DECLARE_RULE(id, ...) void find_##id(const struct inquiry *inquiry);
FINDING_RULES(DECLARE_RULE)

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
