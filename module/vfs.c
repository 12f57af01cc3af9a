// SPDX-License-Identifier: GPL-2.0
/*
 * Opens, closes, reads and writes, once each whatever their way in. Every read and write passes
 * rw_verify_area(), many of them more than once; the work here is to keep the outermost.
 */
#include <linux/cred.h>
#include <linux/splice.h>

#include "async.h"
#include "hook.h"
#include "meta.h"
#include "syscalls.h"

#define SIZE_UNKNOWN U64_MAX

/* Overlayfs works on its layers, as in a copy-up, with its mounter's credentials. */
static bool has_borrowed_cred(const struct iotrace_task *task)
{
	return task->has_syscalls &&
	       rcu_access_pointer(current->cred) != rcu_access_pointer(current->real_cred);
}

/* Takes one end of a splice, sendfile or copy_file_range, unless it has been seen. */
static bool claim_copy(struct iotrace_task *task, int direction, const loff_t *position,
		       struct iotrace_call *call)
{
	if (!(task->copy_directions & BIT(direction)))
		return false;
	task->copy_directions &= ~BIT(direction);
	if (task->copy_size != SIZE_UNKNOWN)
		call->size = task->copy_size;
	/* These calls are commonly given a huge count, to mean all of the file. */
	if (direction == READ && position && S_ISREG(call->inode->i_mode))
		call->size = clamp_t(s64, i_size_read(call->inode) - *position, 0,
				     min_t(u64, call->size, S64_MAX));
	task->copy_size = call->size;
	if (task->copy_is_paired)
		call->flags |= IOTRACE_CALL_PAIRED;
	return true;
}

/* Decides whose call this is, and fills in its way in. Returns false if it is no call of its own. */
static bool claim_transfer(struct iotrace_task *task, int direction, const loff_t *position,
			   struct iotrace_call *call, bool *appends)
{
	enum iotrace_syscall syscall = iotrace_syscall(task);
	bool stands_in = file_is_backing(call->file, call->inode);
	const struct kiocb *kiocb = iotrace_uring_claim_transfer(task, position, call);

	if (kiocb) {
		*appends |= position && (kiocb->ki_flags & IOCB_APPEND);
		return true;
	}
	call->via = syscall;
	switch (syscall) {
	case SYSCALL_PWRITEV2:
		*appends |= !!(iotrace_syscall_argument(5) & (__force int)RWF_APPEND);
		call->via = IOTRACE_VIA_VECTOR;
		fallthrough;
	case SYSCALL_READ_WRITE:
	case SYSCALL_VECTOR:
		call->flags |= iotrace_awaits_return();
		return task->calling != CALLING_SYNC;
	case SYSCALL_AIO:
		if (stands_in || !position)
			return true;
		kiocb = container_of(position, struct kiocb, ki_pos);
		if (object_is_on_stack(kiocb))
			return false;
		*appends |= !!(kiocb->ki_flags & IOCB_APPEND);
		call->flags |= IOTRACE_CALL_AWAITS;
		call->request = kiocb;
		return true;
	case SYSCALL_IO_URING:
		if (!iotrace_uring_claim(task, URING_SPLICE, call))
			return stands_in;
		return claim_copy(task, direction, position, call);
	case SYSCALL_SPLICE:
	case SYSCALL_SENDFILE:
	case SYSCALL_COPY_FILE_RANGE:
		call->flags |= iotrace_awaits_return();
		return claim_copy(task, direction, position, call) ||
		       (stands_in && !task->copy_is_paired);
	default:
		if (syscall != SYSCALL_EXEC)
			call->via = IOTRACE_VIA_KERNEL;
		return task->calling != CALLING_SYNC && (stands_in || !has_borrowed_cred(task));
	}
}

static noinline void record_rare_transfer(struct iotrace_cpu *cpu, struct iotrace_task *task,
					  int direction, const struct file *file,
					  const loff_t *position, size_t count)
{
	struct iotrace_call call = {
		.type = direction == READ ? IOTRACE_READ : IOTRACE_WRITE,
		CALL_ON(file),
		.size = count,
	};
	bool appends = file->f_flags & O_APPEND;

	if (file_is_backing(file, call.inode) && !iotrace_stands_in(file, call.inode)) {
		/* The reader must know which inode the write dirties. A read's DEMAND tells it. */
		if (direction == READ)
			return;
		call.flags = IOTRACE_CALL_INNER;
	} else if (!claim_transfer(task, direction, position, &call, &appends)) {
		return;
	}
	iotrace_call_position(&call, position, direction == WRITE && appends);
	if (iotrace_record_rare_call(cpu, task, &call) && !(call.flags & IOTRACE_CALL_INNER))
		task->copy_is_paired = true;
}

static noinline void record_transfer(int direction, const struct file *file, const loff_t *position,
				     size_t count)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);

	if (!task)
		goto out;
	if (likely(!task->calling && !task->uring_work &&
		   iotrace_syscall(task) == SYSCALL_READ_WRITE &&
		   !file_is_backing(file, file_inode(file)))) {
		struct iotrace_call call = {
			.type = direction == READ ? IOTRACE_READ : IOTRACE_WRITE,
			.via = IOTRACE_VIA_PLAIN,
			.flags = iotrace_awaits_return(),
			CALL_ON(file),
			.size = count,
		};

		iotrace_call_position(&call, position,
				      (file->f_flags & O_APPEND) && direction != READ);
		iotrace_record_call(cpu, task, &call);
	} else {
		record_rare_transfer(cpu, task, direction, file, position, count);
	}
out:
	iotrace_leave(interrupts);
}

static __always_inline void on_verify_area(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 1);

	/* The rejected end of a copy still tells the other end its size. */
	if (iotrace_current_is_rejected() ||
	    (!iotrace_wants_device_of(file_inode(file)) && iotrace_current_expects_nothing()))
		return;
	record_transfer(hooked->argument[0], file, hook_pointer(hooked, 2), hooked->argument[3]);
}

DEFINE_DIRECT_HOOK(on_verify_area)

static void expect_copy(u64 size)
{
	unsigned long interrupts;
	struct iotrace_task *task = iotrace_task_slot(iotrace_enter(&interrupts));

	if (task) {
		task->copy_directions = BIT(READ) | BIT(WRITE);
		task->copy_is_paired = false;
		task->copy_size = size;
	}
	iotrace_leave(interrupts);
}

/* Some kernels cut the length to the pipe's room before they verify it. */
static void on_splice(const struct hooked_call *hooked)
{
	expect_copy(hooked->argument[4]);
}

static void on_copy(const struct hooked_call *hooked)
{
	expect_copy(SIZE_UNKNOWN);
}

static bool claim_open(struct iotrace_task *task, struct iotrace_call *call)
{
	enum iotrace_syscall syscall = iotrace_syscall(task);
	bool backing = file_is_backing(call->file, call->inode);

	if (backing && !iotrace_stands_in(call->file, call->inode))
		return false;
	if (!backing && has_borrowed_cred(task) &&
	    (syscall != SYSCALL_IO_URING || task->uring_work != URING_OPEN)) {
		task->borrowed_cred = call->file->f_cred;
		return false;
	}
	if (syscall == SYSCALL_IO_URING && iotrace_uring_claim(task, URING_OPEN, call))
		return true;
	/* Only the first file that a system call opens is the one that it returns. */
	if (syscall == SYSCALL_OPEN && (!task->calling || task->calling == CALLING_META)) {
		call->via = IOTRACE_VIA_PLAIN;
		call->flags |= task->calling ? IOTRACE_CALL_LOOKED_UP : 0;
		call->flags |= iotrace_awaits_return();
		return true;
	}
	call->via = syscall == SYSCALL_EXEC ? IOTRACE_VIA_EXEC : IOTRACE_VIA_KERNEL;
	return task->calling != CALLING_SYNC;
}

/* Unlike vfs_open(), this sees O_TMPFILE and the atomic opens of NFS, FUSE and 9p. */
static void on_open(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 0);
	struct iotrace_call call = {
		.type = IOTRACE_OPEN,
		.flags = IOTRACE_CALL_NO_OFFSET,
		.file = file,
		.path = &file->f_path,
		.inode = inode_being_opened(file, hook_pointer(hooked, 1)),
	};
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);

	if (task && claim_open(task, &call) && !iotrace_record_rare_call(cpu, task, &call) &&
	    (call.flags & IOTRACE_CALL_LOOKED_UP) && !iotrace_filter.by_device)
		iotrace_meta_withdraw(cpu, task);
	iotrace_leave(interrupts);
}

static bool is_inner_file(const struct iotrace_task *task, const struct file *file)
{
	if (file_is_backing(file, file_inode(file)))
		return !iotrace_stands_in(file, file_inode(file));
	/* Its close is put off until the thread has its own credentials back. */
	return file->f_cred == task->borrowed_cred &&
	       file->f_cred != rcu_access_pointer(current->real_cred);
}

static void on_last_put(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 0);
	struct iotrace_call call = {
		.type = IOTRACE_CLOSE,
		.flags = IOTRACE_CALL_NO_OFFSET,
		CALL_ON(file),
	};
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	/* A failed open comes here too, with no inode. */
	if (!(file->f_mode & FMODE_OPENED))
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);
	if (task && !is_inner_file(task, file)) {
		call.via = task->has_syscalls ? IOTRACE_VIA_PLAIN : IOTRACE_VIA_KERNEL;
		iotrace_record_rare_call(cpu, task, &call);
	}
	iotrace_leave(interrupts);
}

const struct iotrace_hook iotrace_vfs_hooks[] = {
	PUBLIC_HOOK(rw_verify_area, (int, struct file *, loff_t *, size_t), on_verify_area,
		    IOTRACE_LAYER_VFS, HOOK_FULL, .direct = DIRECT_HOOK(on_verify_area)),
	PRIVATE_HOOK(do_dentry_open, (OPEN_PARAMETERS), on_open, IOTRACE_LAYER_VFS, HOOK_FULL),
	PRIVATE_HOOK(__fput, (struct file *), on_last_put, IOTRACE_LAYER_VFS, HOOK_FULL),
	PUBLIC_HOOK(do_splice,
		    (struct file *, loff_t *, struct file *, loff_t *, size_t, unsigned int),
		    on_splice, IOTRACE_LAYER_VFS, HOOK_FULL),
	BARE_HOOK("do_sendfile", on_copy, IOTRACE_LAYER_VFS, HOOK_FULL),
	BARE_HOOK("vfs_copy_file_range", on_copy, IOTRACE_LAYER_VFS, HOOK_FULL),
	{}
};
