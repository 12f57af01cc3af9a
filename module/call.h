/* SPDX-License-Identifier: GPL-2.0 */
/* Recording a call on a file, and later its result. */
#ifndef _IOTRACE_CALL_H
#define _IOTRACE_CALL_H

#include "compat.h"
#include "filter.h"
#include "id.h"
#include "names.h"
#include "tasks.h"

struct iotrace_call {
	u8 type, via;
	u16 flags; /* IOTRACE_CALL_AWAITS if a result is to be had */
	const struct file *file;
	const struct path *path;
	const struct inode *inode;
	u64 offset, size;
	const void *request; /* of an asynchronous call */
};

/* For an initializer, given an open file. */
#define CALL_ON(open_file) \
	.file = open_file, .path = &(open_file)->f_path, .inode = file_inode(open_file)

static __always_inline unsigned long iotrace_context_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

/* Returns whether it was recorded. */
static __always_inline bool iotrace_record_call(struct iotrace_cpu *cpu, struct iotrace_task *task,
						const struct iotrace_call *call)
{
	enum iotrace_counter counter = call->flags & IOTRACE_CALL_INNER ? IOTRACE_COUNT_LINKS :
									  IOTRACE_COUNT_VFS;
	int slot = iotrace_file_slot(cpu, call->file, call->path, call->inode, counter);
	struct iotrace_record *record;
	u64 start;

	if (unlikely(slot < 0))
		return false;
	record = iotrace_reserve_for(cpu, task, counter, call->type, call->via, call->flags);
	if (unlikely(!record))
		return false;
	start = record->time;
	record->call.offset = call->offset;
	record->call.size = call->size;
	record->call.file = slot;
	record->call.open_flags = generic_open_flags(call->file->f_flags);

	if (call->request) {
		record->call.token = iotrace_id(call->request);
		if (iotrace_filter.results && task->has_syscalls)
			task->calling = CALLING_ASYNC;
	} else if (call->flags & IOTRACE_CALL_AWAITS) {
		if (!(call->flags & (IOTRACE_CALL_LOOKED_UP | IOTRACE_CALL_PAIRED)))
			task->call_start = start;
		task->calling = CALLING_SYNC;
		task->result_flags = 0;
		/* A copy comes to the page cache in pieces, and may take less than it asked for. */
		task->file = call->via <= IOTRACE_VIA_VECTOR ? call->file : NULL;
		task->offset = call->offset;
		task->switches = iotrace_context_switches();
		/* Most calls return before anything else happens, and then one record serves. */
		iotrace_hold(cpu, record);
		return true;
	} else if (call->type == IOTRACE_READ && call->via == IOTRACE_VIA_PLAIN) {
		/* With no result to come, the page cache's hook may yet add to it. */
		cpu->held_read = call->file;
		iotrace_hold(cpu, record);
		return true;
	}
	iotrace_commit(cpu, record);
	return true;
}

/* Fills in where a read or write lands. Streams have no position. */
static __always_inline void iotrace_call_position(struct iotrace_call *call, const loff_t *position,
						  bool appends)
{
	if (unlikely(!position)) {
		call->flags |= IOTRACE_CALL_NO_OFFSET;
	} else if (unlikely(appends) && S_ISREG(call->inode->i_mode)) {
		call->flags |= IOTRACE_CALL_APPEND;
		call->offset = i_size_read(call->inode);
	} else {
		call->offset = *position;
	}
}

/* Fills in the range of an fsync, whose end is inclusive. */
static inline void iotrace_call_range(struct iotrace_call *call, loff_t start, loff_t end)
{
	call->offset = start;
	if (end != LLONG_MAX && end >= start)
		call->size = end - start + 1;
}

/* For a call that ends when its system call does. */
static __always_inline u16 iotrace_awaits_return(void)
{
	return iotrace_filter.results ? IOTRACE_CALL_AWAITS : 0;
}

/* Overlayfs repeats each call on a real file. A device filter can see only that one. */
static inline bool iotrace_stands_in(const struct file *file, const struct inode *inode)
{
	return iotrace_filter.by_device && file_is_backing(file, inode);
}

/* Ends the asynchronous call that @request stands for. In any context. */
void iotrace_record_completion(struct iotrace_cpu *cpu, const void *request, long result,
			       u16 flags);

/* Records a call that is not a hot one. */
bool iotrace_record_rare_call(struct iotrace_cpu *cpu, struct iotrace_task *task,
			      const struct iotrace_call *call);

#endif
