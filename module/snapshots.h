/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the user stacks of chosen calls, for the recorder to unwind. */
#ifndef _IOTRACE_SNAPSHOTS_H
#define _IOTRACE_SNAPSHOTS_H

#include "filter.h"
#include "tasks.h"

struct iotrace_pending_snapshot;

/* Before any hook is attached, and after the last is gone. */
int iotrace_snapshots_create(void);
void iotrace_snapshots_destroy(void);

/* Whether the call that @task ends at @now is slow enough, or is the next to be sampled. */
static __always_inline bool iotrace_wants_stack(struct iotrace_cpu *cpu,
						const struct iotrace_task *task, u64 now)
{
	return likely(task->calling != CALLING_ASYNC) &&
	       (unlikely(!--cpu->calls_until_sample) ||
		unlikely((s64)(now - task->call_start) >= iotrace_filter.stack_ns));
}

/*
 * Records that the current call was chosen. Unless it returns NULL, the caller must go on to
 * iotrace_snapshot_fill(), once interrupts are on again.
 */
struct iotrace_pending_snapshot *iotrace_snapshot_reserve(struct iotrace_cpu *cpu,
							  struct iotrace_task *task, u64 now);
void iotrace_snapshot_fill(struct iotrace_pending_snapshot *pending);

/* These two are the recorder's, and need a session that has started. */
ssize_t iotrace_snapshot_read(char __user *buffer, size_t size);
/* An O_PATH file for a mapping of the snapshot that was last read, or an ERR_PTR(). */
struct file *iotrace_snapshot_open(unsigned int mapping);

#endif
