/* SPDX-License-Identifier: GPL-2.0 */
/* The threads, files and devices that records refer to. */
#ifndef MODEL_NAMES_NAMES_H
#define MODEL_NAMES_NAMES_H

#include <stdlib.h>

#include "model/model.h"
#include "model/names/ranges.h"
#include "util/list.h"

struct cpu_state;
struct open_operation;

struct known_task {
	struct task task;
	unsigned int references;
	bool selected, recorder, journal;
	char strings[];
};

struct inode {
	struct file file; /* under the latest name seen, which it owns */
	unsigned int references;
	struct inode *same_hash;
	bool own; /* the recorder writes it */
	bool on_disk, cached; /* as IOTRACE_FILE_* */
	bool selected;
	bool forgot_fetches;
	struct list operations; /* open buffered ones, and fsyncs */
	struct range_set dirty, fetched;
	struct list with_ranges; /* holds a reference */
};

/* An inode by one of its names. */
struct known_file {
	struct file file;
	unsigned int references;
	struct inode *inode;
	char strings[];
};

/* Pages asked of the cache, whose outcome waits on what will be fetched. */
struct demand {
	struct known_file *file; /* NULL if there is none */
	struct span pending;
	uint64_t time;
};

struct thread {
	struct known_task *task;
	struct open_operation *operation; /* the call that it is in, as far as is known */
	struct open_operation *fault; /* may be inside that call */
	struct demand demand; /* made outside any operation */
	uint64_t stacked_flush; /* the id of a bio: see bios.c */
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
	struct list bios_to_pass, bios_passed; /* if it has no queue: see bios.c */
	struct list flush_waiters;
};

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

void inode_put(struct model *model, struct inode *inode);
void file_put(struct model *model, struct known_file *file);

/* With no reference taken; NULL if it is not known. */
struct inode *inode_find(struct model *model, const struct file_key *key);
/* With a reference; NULL if memory ran out. */
struct inode *inode_find_or_add(struct model *model, const struct file_key *key);
struct file_key extent_key(const struct iotrace_record *record);

/* Never NULL, unless memory ran out. */
struct known_device *device_of(struct model *model, uint32_t dev);

void names_on_text(struct cpu_state *cpu, const struct iotrace_record *record);
void names_on_task(struct model *model, struct cpu_state *cpu, const struct iotrace_record *record);
void names_on_file(struct model *model, struct cpu_state *cpu, const struct iotrace_record *record);
void names_on_device(struct model *model, const struct iotrace_record *record);
void names_on_own_file(struct model *model, const struct iotrace_record *record);
/* Ends what the thread in @slot left open, and forgets it. */
void thread_end(struct model *model, uint32_t slot);
void names_free(struct model *model);

#endif
