/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to sort I/O into rows: the keys of --by. */
#ifndef ANALYSIS_GROUPING_H
#define ANALYSIS_GROUPING_H

#include "model/observer.h"

#define GROUPINGS_MAX 16

/* The first rows of groupings[], which other code asks for by name. */
enum {
	GROUP_PROCESS,
	GROUP_FILE,
	GROUP_CGROUP,
	GROUP_DEVICE
};

/* Whose a call, a run of pages or a part of a request is. Each may be NULL. */
struct subject {
	const struct task *task;
	const struct file *file;
	const struct device *device; /* of a request */
};

/* What tells a row from the others. A number that does not apply is 0. */
struct group {
	uint64_t key; /* 0 for a row that stands for no one thing */
	uint64_t ino;
	uint32_t pid, tid, dev;
	bool is_cgroup; /* It stands among processes for I/O of which only the cgroup is known. */
	const char *name; /* raw; NULL if unknown */
	size_t name_length;
};

enum {
	HAS_PID = 1,
	HAS_TID = 2,
	HAS_INODE = 4,
	HAS_DEV = 8
};

struct grouping {
	const char *name; /* for --by */
	const char *title, *heading; /* of its table, and of the column of names */
	const char *name_key; /* that column, for programs */
	unsigned int numbers; /* HAS_* */
	/* The key is 0 if the subject's group is unknown. The name points into the subject. */
	struct group (*identify)(const struct subject *subject);
};

/* Ends with a zeroed row. */
extern const struct grouping groupings[GROUPINGS_MAX];

/* An option's .set: the target is an unsigned int, which gets an index into groupings[]. */
int option_grouping(void *target, const char *name);
struct subject subject_of_part(const struct trace_info *info, const struct request *request,
			       const struct request_part *part);

#endif
