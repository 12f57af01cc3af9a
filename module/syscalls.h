/* SPDX-License-Identifier: GPL-2.0 */
/* Which kind of system call a hook is running in. */
#ifndef _IOTRACE_SYSCALLS_H
#define _IOTRACE_SYSCALLS_H

#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/sched/task_stack.h>

#include "compat.h"
#include "tasks.h"

enum iotrace_syscall {
	SYSCALL_OTHER = IOTRACE_VIA_KERNEL,
	SYSCALL_READ_WRITE = IOTRACE_VIA_PLAIN,
	SYSCALL_VECTOR = IOTRACE_VIA_VECTOR,
	SYSCALL_AIO = IOTRACE_VIA_AIO,
	SYSCALL_IO_URING = IOTRACE_VIA_IO_URING,
	SYSCALL_SPLICE = IOTRACE_VIA_SPLICE,
	SYSCALL_SENDFILE = IOTRACE_VIA_SENDFILE,
	SYSCALL_COPY_FILE_RANGE = IOTRACE_VIA_COPY_FILE_RANGE,
	SYSCALL_FDATASYNC = IOTRACE_VIA_FDATASYNC,
	SYSCALL_MSYNC = IOTRACE_VIA_MSYNC,
	SYSCALL_EXEC = IOTRACE_VIA_EXEC,
	/* These have no enum iotrace_via of their own. */
	SYSCALL_OPEN = IOTRACE_VIAS,
	SYSCALL_FSYNC,
	SYSCALL_PWRITEV2,
};

#define SYSCALLS_KNOWN 512

/* For native calls, and for 32-bit ones. */
extern const u8 iotrace_syscalls[2][SYSCALLS_KNOWN];

/* After an interrupt or a fault from user space the number is -1, and so SYSCALL_OTHER. */
static __always_inline enum iotrace_syscall iotrace_syscall(const struct iotrace_task *task)
{
	unsigned int number;

	if (unlikely(!task->has_syscalls))
		return current->flags & PF_IO_WORKER ? SYSCALL_IO_URING : SYSCALL_OTHER;
	number = syscall_get_nr(current, task_pt_regs(current));
	if (unlikely(number >= SYSCALLS_KNOWN))
		return SYSCALL_OTHER;
	if (unlikely(in_compat_task_call()))
		return iotrace_syscalls[1][number];
	return iotrace_syscalls[0][number];
}

static inline unsigned long iotrace_syscall_argument(unsigned int index)
{
	unsigned long arguments[6];

	syscall_get_arguments(current, task_pt_regs(current), arguments);
	return arguments[index];
}

#endif
