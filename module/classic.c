// SPDX-License-Identifier: GPL-2.0
/* The classic probes of the VFS and the page cache: one record for each call, at its entry. */
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/swap.h>

#include "call.h"
#include "extent.h"
#include "hook.h"
#include "syscalls.h"

/* vfs_fsync() is a few instructions long. */
#define VFS_FSYNC_BYTES 96

static __always_inline void record_transfer(const struct hooked_call *hooked, u8 type)
{
	const struct file *file = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);

	if (likely(task)) {
		struct iotrace_call call = {
			.type = type,
			.via = IOTRACE_VIA_CLASSIC,
			CALL_ON(file),
			.size = hooked->argument[2],
		};

		iotrace_call_position(&call, hook_pointer(hooked, 3),
				      type == IOTRACE_WRITE && (file->f_flags & O_APPEND));
		iotrace_record_call(cpu, task, &call);
	}
	iotrace_leave(interrupts);
}

static __always_inline void on_read(const struct hooked_call *hooked)
{
	record_transfer(hooked, IOTRACE_READ);
}

static __always_inline void on_write(const struct hooked_call *hooked)
{
	record_transfer(hooked, IOTRACE_WRITE);
}

DEFINE_DIRECT_HOOK(on_read)
DEFINE_DIRECT_HOOK(on_write)

static void record_call(struct iotrace_call *call)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);

	call->via = IOTRACE_VIA_CLASSIC;
	if (task)
		iotrace_record_rare_call(cpu, task, call);
	iotrace_leave(interrupts);
}

/* The file has neither path nor inode yet. */
static void on_open(const struct hooked_call *hooked)
{
	const struct path *path = hook_pointer(hooked, 0);

	record_call(&(struct iotrace_call){
		.type = IOTRACE_OPEN,
		.flags = IOTRACE_CALL_NO_OFFSET,
		.file = hook_pointer(hooked, 1),
		.path = path,
		.inode = d_inode(path->dentry),
	});
}

static void on_last_put(const struct hooked_call *hooked)
{
	const struct file *file = hook_pointer(hooked, 0);

	/* A failed open comes here too, with no inode. */
	if (!(file->f_mode & FMODE_OPENED))
		return;
	record_call(&(struct iotrace_call){
		.type = IOTRACE_CLOSE,
		.flags = IOTRACE_CALL_NO_OFFSET,
		CALL_ON(file),
	});
}

/*
 * vfs_fsync() may inline vfs_fsync_range(), call it, or jump to it. In the last two cases the return
 * address gives the second hook away.
 */
static bool is_inside_fsync(struct iotrace_task *task, const struct hooked_call *hooked)
{
	unsigned long outer_caller = task->fsync_caller;

	task->fsync_caller = 0;
	return outer_caller && (hooked->caller == outer_caller ||
				hooked->caller - (unsigned long)vfs_fsync < VFS_FSYNC_BYTES);
}

/* fsync.c has recorded these, since the compiler decides whether they reach our hooks. */
static bool is_fsync_syscall(const struct iotrace_task *task)
{
	enum iotrace_syscall syscall = task ? iotrace_syscall(task) : SYSCALL_OTHER;

	return syscall == SYSCALL_FSYNC || syscall == SYSCALL_FDATASYNC;
}

static void record_fsync(const struct hooked_call *hooked, bool has_range)
{
	const struct file *file = hook_pointer(hooked, 0);
	struct iotrace_call call = {
		.type = IOTRACE_FSYNC,
		.via = IOTRACE_VIA_CLASSIC,
		CALL_ON(file),
	};
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task;

	if (is_fsync_syscall(iotrace_task_slot(cpu)) && !iotrace_stands_in(file, call.inode))
		goto out;
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);
	if (!task || (has_range && is_inside_fsync(task, hooked)))
		goto out;
	if (has_range)
		iotrace_call_range(&call, hooked->argument[1], hooked->argument[2]);
	else
		task->fsync_caller = hooked->caller;
	/* Overlayfs nests one too. */
	if (!file_is_backing(file, call.inode) || iotrace_stands_in(file, call.inode))
		iotrace_record_rare_call(cpu, task, &call);
out:
	iotrace_leave(interrupts);
}

static void on_fsync(const struct hooked_call *hooked)
{
	record_fsync(hooked, false);
}

static void on_fsync_range(const struct hooked_call *hooked)
{
	record_fsync(hooked, true);
}

static __always_inline void record_cache_call(u8 type, const struct address_space *mapping)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_record *record;
	struct iotrace_task *task;

	if (unlikely(iotrace_filter.by_device) &&
	    !(mapping && mapping->host && iotrace_wants_device_of(mapping->host)))
		goto out;
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_CACHE);
	if (!task)
		goto out;
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_CACHE, type, 0, 0);
	if (record)
		iotrace_commit(cpu, record);
out:
	iotrace_leave(interrupts);
}

static void on_add_folio(const struct hooked_call *hooked)
{
	record_cache_call(IOTRACE_CLASSIC_MISS, hook_pointer(hooked, 0));
}

static __always_inline void on_mark_accessed(const struct hooked_call *hooked)
{
	const struct address_space *mapping = NULL;

	/* The folio is not locked, so only RCU keeps its inode from being freed. */
	rcu_read_lock();
	if (unlikely(iotrace_filter.by_device))
		mapping = iotrace_file_mapping_of(hook_pointer(hooked, 0));
	record_cache_call(IOTRACE_CLASSIC_HIT, mapping);
	rcu_read_unlock();
}

DEFINE_DIRECT_HOOK(on_mark_accessed)

const struct iotrace_hook iotrace_classic_hooks[] = {
	PUBLIC_HOOK(vfs_read, (struct file *, char __user *, size_t, loff_t *), on_read,
		    IOTRACE_LAYER_VFS, HOOK_CLASSIC, .direct = DIRECT_HOOK(on_read)),
	PUBLIC_HOOK(vfs_write, (struct file *, char __user *, size_t, loff_t *), on_write,
		    IOTRACE_LAYER_VFS, HOOK_CLASSIC, .direct = DIRECT_HOOK(on_write)),
	PUBLIC_HOOK(folio_mark_accessed, (struct folio *), on_mark_accessed, IOTRACE_LAYER_CACHE,
		    HOOK_CLASSIC, .direct = DIRECT_HOOK(on_mark_accessed)),
	PUBLIC_HOOK(filemap_add_folio, (struct address_space *, struct folio *, pgoff_t, gfp_t),
		    on_add_folio, IOTRACE_LAYER_CACHE, HOOK_CLASSIC),
	PRIVATE_HOOK(vfs_open, (struct path *, struct file *), on_open, IOTRACE_LAYER_VFS,
		     HOOK_CLASSIC),
	PRIVATE_HOOK(__fput, (struct file *), on_last_put, IOTRACE_LAYER_VFS, HOOK_CLASSIC),
	PUBLIC_HOOK(vfs_fsync, (struct file *, int), on_fsync, IOTRACE_LAYER_VFS, HOOK_CLASSIC),
	PUBLIC_HOOK(vfs_fsync_range, (struct file *, loff_t, loff_t, int), on_fsync_range,
		    IOTRACE_LAYER_VFS, HOOK_CLASSIC),
	{}
};
