// SPDX-License-Identifier: GPL-2.0
/*
 * Each fsync once. The system calls are hooked themselves, because some kernels inline both
 * vfs_fsync() and vfs_fsync_range() into them.
 */
#include <linux/file.h>

#include "async.h"
#include "hook.h"
#include "syscalls.h"

static void record_syscall(u8 via)
{
	struct file *file = fget(iotrace_syscall_argument(0));
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!file)
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);
	if (task) {
		const struct iotrace_call call = {
			.type = IOTRACE_FSYNC,
			.via = via,
			.flags = iotrace_awaits_return(),
			CALL_ON(file),
		};

		iotrace_record_rare_call(cpu, task, &call);
	}
	iotrace_leave(interrupts);
	/* Never sleeps: if this is the last reference, the close is put off. */
	fput(file);
}

static void on_sys_fsync(const struct hooked_call *hooked)
{
	record_syscall(IOTRACE_VIA_PLAIN);
}

static void on_sys_fdatasync(const struct hooked_call *hooked)
{
	record_syscall(IOTRACE_VIA_FDATASYNC);
}

/* Returns false for one that is part of something else, such as an O_SYNC write. */
static bool claim_range(struct iotrace_task *task, struct iotrace_call *call)
{
	enum iotrace_syscall syscall = iotrace_syscall(task);
	bool backing = file_is_backing(call->file, call->inode);

	switch (syscall) {
	case SYSCALL_MSYNC:
		call->via = IOTRACE_VIA_MSYNC;
		call->flags = iotrace_awaits_return();
		return true;
	case SYSCALL_FSYNC:
	case SYSCALL_FDATASYNC:
		call->via = syscall == SYSCALL_FSYNC ? IOTRACE_VIA_PLAIN : IOTRACE_VIA_FDATASYNC;
		call->flags = iotrace_stands_in(call->file, call->inode) ? iotrace_awaits_return() :
									   IOTRACE_CALL_INNER;
		return backing;
	case SYSCALL_IO_URING:
		return iotrace_uring_claim(task, URING_FSYNC, call);
	default:
		return false;
	}
}

static void on_fsync_range(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 0);
	struct iotrace_call call = { .type = IOTRACE_FSYNC, CALL_ON(file) };
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	/* As a link, so that the recorder's own fsync is not counted twice. */
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_LINKS);

	if (task && claim_range(task, &call)) {
		iotrace_call_range(&call, hooked->argument[1], hooked->argument[2]);
		iotrace_record_rare_call(cpu, task, &call);
	}
	iotrace_leave(interrupts);
}

/* The kernel's own, as by the loop driver. */
static void on_fsync(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 0);
	const struct iotrace_call call = { .type = IOTRACE_FSYNC, CALL_ON(file) };
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!(current->flags & PF_KTHREAD))
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);
	if (task && task->in_aio_fsync)
		task->in_aio_fsync = false;
	else if (task)
		iotrace_record_rare_call(cpu, task, &call);
	iotrace_leave(interrupts);
}

/* In a classic run, each stands for the call of vfs_fsync() that the source has there. */
#define ALWAYS (HOOK_FULL | HOOK_CLASSIC)

const struct iotrace_hook iotrace_fsync_hooks[] = {
	BARE_HOOK(SYSCALL_SYMBOL("fsync"), on_sys_fsync, IOTRACE_LAYER_VFS, ALWAYS),
	BARE_HOOK(SYSCALL_SYMBOL("fdatasync"), on_sys_fdatasync, IOTRACE_LAYER_VFS, ALWAYS),
#ifdef CONFIG_IA32_EMULATION
	BARE_HOOK("__ia32_sys_fsync", on_sys_fsync, IOTRACE_LAYER_VFS, ALWAYS),
	BARE_HOOK("__ia32_sys_fdatasync", on_sys_fdatasync, IOTRACE_LAYER_VFS, ALWAYS),
#endif
	PUBLIC_HOOK(vfs_fsync_range, (struct file *, loff_t, loff_t, int), on_fsync_range,
		    IOTRACE_LAYER_VFS, HOOK_FULL),
	PUBLIC_HOOK(vfs_fsync, (struct file *, int), on_fsync, IOTRACE_LAYER_VFS, HOOK_FULL),
	{}
};
