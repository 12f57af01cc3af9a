/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks, files and devices that records refer to. */
#ifndef MODEL_NAMES_NAMES_H
#define MODEL_NAMES_NAMES_H

#include <stdlib.h>

#include "model/join.h"
#include "model/names/ranges.h"

/* The room for a number in a log line's field. */
#define NUMBER_SIZE sizeof(" 18446744073709551615")

struct names {
	struct join *join;
	uint64_t tasks_made;
	struct map selected_pids, inodes, devices;
	struct map deletions; /* how often each inode number with no generation has been freed */
	struct map process_names; /* by pid, where the records do not give them */
	struct known_device *latest_device;
	struct known_file *no_file;
	bool reuses_numbers; /* Some device has a predecessor. */
	bool device_matched[IOTRACE_FILTER_MAX];
};

struct known_task {
	struct task task;
	unsigned int references;
	uint32_t slot;
	uint16_t flags; /* IOTRACE_TASK_* */
	bool selected, recorder, journal, worker;
	char strings[];
};

struct inode {
	struct file file; /* under the latest name seen, which it owns */
	unsigned int references;
	struct inode *same_hash;
	bool own; /* the recorder writes it */
	bool on_disk, cached; /* as IOTRACE_FILE_* */
	bool device_selected;
	bool path_selected; /* One of the names that it has had passes the filter. */
	bool forgot_fetches;
	/* Its open buffered operations and fsyncs: see calls/users.h. */
	struct list users;
	size_t user_count, append_count;
	uint64_t user_levels;
	struct open_operation *latest_append;
	struct range_set dirty, fetched;
	struct list with_ranges; /* holds a reference */
};

/* An inode by one of its names. */
struct known_file {
	struct file file;
	unsigned int references;
	bool selected;
	struct inode *inode;
	char strings[];
};

/* Which of the two device filters, the recording's and the reader's, something passes. */
enum {
	PASSES_RECORDING = 1,
	PASSES_SELECTION = 2,
	PASSES_BOTH = 3
};

struct known_device {
	struct device device;
	unsigned int flags; /* IOTRACE_DEVICE_* */
	unsigned int passes;
	bool holds_selected; /* one of its partitions passes the reader's filter */
	struct disk_audit audit;
	uint64_t first_sector; /* of a partition, once a bio has shown it */
	char kernel_name[sizeof(((struct iotrace_record *)0)->device.name) + 1];
	uint32_t generation; /* as in its DEVICE record, or its disk's */
	uint64_t requests_before; /* the disk's audited ones, when this device took the number */
	struct list flush_waiters;
};

static inline bool filters_paths(const struct join *join)
{
	return join->selection->paths.count || join->info.path_filter;
}

static inline struct known_task *task_get(struct known_task *task)
{
	if (task)
		task->references++;
	return task;
}

static inline void task_put(struct known_task *task)
{
	if (task && !--task->references)
		free(task);
}

static inline const struct task *task_view(const struct known_task *task)
{
	return task ? &task->task : NULL;
}

/* The reverse, for a task that the join gave out. */
static inline struct known_task *task_known(const struct task *task)
{
	return task ? container_of(task, struct known_task, task) : NULL;
}

static inline struct inode *inode_get(struct inode *inode)
{
	if (inode)
		inode->references++;
	return inode;
}

static inline struct known_file *file_get(struct known_file *file)
{
	file->references++;
	return file;
}

void inode_put(struct names *names, struct inode *inode);
void file_put(struct names *names, struct known_file *file);

/* With no reference taken; NULL if it is not known. */
struct inode *inode_find(struct names *names, const struct file_key *key);
/* With a reference; NULL if memory ran out. */
struct inode *inode_find_or_add(struct names *names, const struct file_key *key);
/* @file has taken @name as well; or if it is @moved, in place of its own. */
void files_rename(struct known_file *file, struct known_file *name, bool moved);
struct file_key extent_key(const struct iotrace_record *record);

noinline struct known_device *device_find_or_add(struct names *names, uint32_t dev);

/* Never NULL, unless memory ran out. */
static inline struct known_device *device_of(struct names *names, uint32_t dev)
{
	if (unlikely(!names->latest_device || names->latest_device->device.dev != dev))
		names->latest_device = device_find_or_add(names, dev);
	return names->latest_device;
}

static inline struct known_file *file_in_slot(const struct cpu_state *cpu, uint32_t slot)
{
	return slot < IOTRACE_FILE_SLOTS ? cpu->files[slot] : NULL;
}

/* The task that a TASK record describes, with a reference; NULL if memory ran out. */
struct known_task *task_new(struct names *names, const struct iotrace_record *record,
			    const char *texts);

/* A filter by pid follows @child if it follows @parent. */
void tasks_fork(struct names *names, uint32_t parent, uint32_t child);

/* What @cpu has sent ahead of its current record. It is valid until that CPU's next TEXT. */
const char *names_take_text(struct names *names, struct cpu_state *cpu);

/* The next of up to three texts that names_take_text() gave; "" if there is none. */
static inline const char *second_text(const char *first)
{
	return strchr(first, '\0') + 1;
}

/* What stands in for the file of an operation that has none; NULL if memory ran out. */
struct known_file *no_file(struct names *names);
/* The file that a FILE record describes, with a reference; NULL if memory ran out. */
struct known_file *file_new(struct names *names, const struct iotrace_record *record,
			    const char *texts);
void files_free(struct names *names);
void names_free(struct names *names);

#endif
