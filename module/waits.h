/* SPDX-License-Identifier: GPL-2.0 */
/* When threads are off the CPU, and who woke them. */
#ifndef _IOTRACE_WAITS_H
#define _IOTRACE_WAITS_H

#include <linux/sched.h>

struct iotrace_cpu;
struct iotrace_task;

/* A thread's own, but for the three fields that its waker writes while it cannot run. */
struct iotrace_wait {
	u64 since; /* when it was switched out; 0 unless that is being timed */
	u64 woken;
	u32 waker, waking_cpu;
	u16 flags; /* IOTRACE_SLEEP_* */
	u8 kind; /* enum iotrace_sleep */
	int syscall;

	/* The owner of the lock that it is about to wait for. The pointer is only compared. */
	const struct task_struct *holder;
	pid_t holder_tid;
	u64 token; /* of the last asynchronous call that it ran as a kernel worker */
	unsigned long faults_before; /* valid while iotrace_task.in_fault */
	u64 reclaiming_since;
};

/* The count goes up as each fault ends. */
static __always_inline unsigned long iotrace_faults_ended(void)
{
	return current->min_flt + current->maj_flt;
}

int iotrace_waits_create(void);
void iotrace_waits_destroy(void);
/* Records the sleep so far of every thread that is still in one. */
void iotrace_waits_report_sleepers(bool only_calls);

/* Whether the current thread is in something that the reader will time. */
bool iotrace_is_timed(struct iotrace_task *task);
/* Records that the current thread has been freeing memory on the CPU until now. */
void iotrace_record_reclaiming(struct iotrace_cpu *cpu, struct iotrace_task *task);
/* Ends a system call that has slept, and was no recorded call. */
void iotrace_record_return(struct iotrace_cpu *cpu, struct iotrace_task *task, long result);

#endif
