/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plays the module's part: a test writes records for the join, and reads what observers were told
 * as lines of text. One script runs at a time, and any error ends the test.
 *
 * A task is named by its pid, which is also its slot, and a file by its inode number, likewise.
 * Each record comes a microsecond after the one before.
 */
#ifndef SELFTESTS_SCRIPT_H
#define SELFTESTS_SCRIPT_H

#include "model/model.h"

#include "generate.h"

#define SCRIPT_PAGE 4096

struct script {
	uint64_t now_ns; /* add to it to let time pass */
	unsigned int cpu;
	uint32_t disk; /* of the files and block records that follow; GENERATED_DISK at first */
	struct model_totals totals; /* once it has ended */
};

extern struct script script;

/* NULL stands for generated_info, for no filter, and for no observer beside the script's own. */
void script_begin(const struct trace_info *info, const struct selection *selection,
		  const struct observer *observer);
/* Also checks the promises of observer.h. */
void script_end(void);

/* Any record, as in SCRIPT(.type = IOTRACE_EXIT, .task = 7). */
#define SCRIPT(...) script_add((struct iotrace_record){ __VA_ARGS__ })
void script_add(struct iotrace_record record);
/* The name that the next record carries. */
void script_text(const char *text);

void script_device(uint32_t dev, const char *name, unsigned int flags);
/* A new process. @flags are IOTRACE_TASK_*. */
void script_task(uint32_t pid, uint32_t ppid, const char *comm, unsigned int flags);
/* A regular file on script.disk, for script.cpu. */
void script_file(uint32_t ino, const char *path);

/* A system call that lasts until script_result(). */
void script_call(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t offset,
		 uint64_t size);
void script_result(uint32_t pid, int64_t result);
/* DEMAND, FETCH, FAULT or MAP. */
void script_pages(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t first,
		  uint64_t count);
/* DIRTY, EXTENT or FORGET. */
void script_extent(uint32_t pid, enum iotrace_type type, uint32_t ino, uint64_t offset,
		   uint64_t bytes);

/* A bio, or a request with its first bio in .link. */
struct script_io {
	uint64_t id, link;
	enum iotrace_op op;
	unsigned int flags;
	uint64_t sector;
	uint32_t bytes, from_dev;
	int error;
};

void script_step(uint32_t pid, enum iotrace_type type, struct script_io io);
/* A bio's QUEUE and GET_REQUEST, and its request's ISSUE. Returns the request, to COMPLETE. */
struct script_io script_submit(uint32_t pid, enum iotrace_op op, unsigned int flags,
			       uint64_t sector, uint32_t bytes);
/* The same, and its COMPLETE. */
void script_transfer(uint32_t pid, enum iotrace_op op, unsigned int flags, uint64_t sector,
		     uint32_t bytes);

/*
 * What was told, a line each. "-" is unknown, and "incomplete" or "unfinished" may end a line.
 *
 *	operations	1 READ cat /a 0+8192 = 8192
 *	cache		miss /a 0+2 cat op 1
 *	parts		1 sda data 800+8192 /a@0 cat op 1	(the request, then one part of it)
 *	waits		op 1 caused 1
 */
const char *script_operations(void);
const char *script_cache(void);
const char *script_parts(void);
const char *script_waits(void);

#endif
