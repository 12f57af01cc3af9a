/* SPDX-License-Identifier: GPL-2.0 */
/* Calls and faults, from their beginning to their end. */
#ifndef MODEL_CALLS_OPERATIONS_H
#define MODEL_CALLS_OPERATIONS_H

#include "model/state.h"

struct open_operation {
	struct operation view;
	struct known_task *task;
	struct known_file *file;
	struct inode *data; /* whose pages it uses: not the file's own, under overlayfs */
	bool selected;
	bool awaits; /* its end will be seen; if not, it is over when the thread next does something */
	bool appends;
	bool fetched; /* it has missed the cache */
	bool indexed; /* in .operations_by_id */
	uint64_t token;
	struct thread *thread; /* that has it as .operation or .fault */
	struct open_operation *pair; /* the second half of a copy */
	struct demand demand;
	uint64_t demand_done; /* pages before this have been told */
	struct span asked; /* the pages that it needs, as against readahead */
	uint64_t direct_offset; /* where its next direct bio should begin */
	uint64_t last_waited_for; /* a request's id, so that each wait is told once */
	struct list by_age, on_inode, syncing;
};

static inline struct thread *thread_of(const struct model *model,
				       const struct iotrace_record *record)
{
	return record->task < model->thread_capacity ? model->threads[record->task] : NULL;
}

static inline struct known_file *file_in_slot(const struct cpu_state *cpu, uint32_t slot)
{
	return slot < IOTRACE_FILE_SLOTS ? cpu->files[slot] : NULL;
}

static inline bool operation_is_direct(const struct open_operation *operation)
{
	return operation->view.open_flags & OPEN_FLAG_DIRECT;
}

/* The thread's call: for a copy, the half that writes if @writing, else the other. May be NULL. */
struct open_operation *thread_call(const struct thread *thread, bool writing);
/* The fault that the thread is in, or else its call. */
struct open_operation *thread_activity(const struct thread *thread, bool writing);

void operations_on_call(struct model *model, struct cpu_state *cpu,
			const struct iotrace_record *record);
void operations_on_result(struct model *model, struct cpu_state *cpu,
			  const struct iotrace_record *record);
/* The thread's fault that a FAULT or MAP record belongs to, begun if need be. */
struct open_operation *operations_fault(struct model *model, struct thread *thread,
					struct known_file *file, struct span pages, bool continued);
void operation_set_data(struct model *model, struct open_operation *operation, struct inode *data);
/* Makes @operation one that requests can find again. Returns its id. */
uint64_t operation_index(struct model *model, struct open_operation *operation);
/* The thread has moved on from whatever it was doing. */
void operations_leave(struct model *model, struct thread *thread);
void operations_finish(struct model *model);

#endif
