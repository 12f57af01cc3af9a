/* SPDX-License-Identifier: GPL-2.0 */
/* Who waited for whom, and the facts about each program's waits that findings rest on. */
#ifndef ANALYSIS_WAITING_H
#define ANALYSIS_WAITING_H

#include "model/observer.h"
#include "util/map.h"

/* Past this many rows, further processes share one for their program; past twice that, none. */
#define BLAME_ROWS_MAX (1 << 16)
#define WAITING_PROGRAMS_MAX (1 << 14)

/* A program's longest wait for one reason. */
struct longest_wait {
	uint64_t ns;
	uint32_t pid;
	enum operation_type type;
	char *path, *detail; /* NULL if unknown */
};

/* The processes of one name in one cgroup, which are taken to be one piece of work. */
struct program {
	char name[IOTRACE_COMM_SIZE + 1];
	char *cgroup;
	uint32_t pid; /* the first that made a selected call, or else the first that was seen */
	/* Of its calls. Loading code from a file server is left out of all of these. */
	uint64_t first_ns, last_ns, call_ns;
	uint64_t reason_ns[REASONS];
	struct longest_wait longest[REASONS];
	uint64_t sync_journal_ns; /* the part of its wait for the journal that was in syncs */

	/* Calls that looked up or changed names and inodes, and waited for a disk. */
	uint64_t metadata_ns, metadata_calls[OP_TYPES];
	char *metadata_directory; /* All of them were below it. */
	uint64_t changes;

	uint64_t missed_pages, miss_ns, refault_pages;
	uint64_t limited_pages, limit_bytes; /* refaults while .limit_cgroup was at this limit */
	char *limit_cgroup;

	const struct blame_row *first_row; /* of those that it is the victim of, largest first */

	/* These count whatever the filters. */
	uint64_t disk_bytes, cached_bytes;
};

struct blame_row {
	struct program *victim;
	const struct program *culprit;
	uint32_t victim_pid, pid; /* 0 for many processes, and for the cgroup of a limit */
	enum wait_reason reason;
	uint64_t ns;
	struct device disk; /* of the longest wait; zeroed if there is none */
	uint64_t longest_ns;
	const struct blame_row *next; /* of the same victim */
};

/* Starts zeroed. */
struct waiting {
	struct map programs, rows;
	struct blame_row **ranked; /* the rows, largest first, after waiting_finish() */
	uint64_t changes;
	struct map disk_ns; /* the time that calls waited, by disk and reason */
};

/* These return 0, or -ENOMEM having reported it. */
int waiting_add_call(struct waiting *waiting, const struct operation *call);
int waiting_add_stall(struct waiting *waiting, const struct stall *stall);
int waiting_add_refault(struct waiting *waiting, const struct refault *refault);
int waiting_add_request(struct waiting *waiting, const struct request *request);
int waiting_finish(struct waiting *waiting);

/* @reason is REASON_DEVICE or REASON_QUEUE. */
uint64_t waiting_for_disk(const struct waiting *waiting, const struct device *disk,
			  enum wait_reason reason);
void waiting_free(struct waiting *waiting);

/* Whether @path is likely to be a program or a library. */
bool is_code(const char *path);

#endif
