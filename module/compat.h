/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels and architectures. features.sh finds the HAVE_ ones. */
#ifndef _IOTRACE_COMPAT_H
#define _IOTRACE_COMPAT_H

#include <linux/version.h>

/* These come first, so that they are not buried under the errors that follow from them. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "iotrace needs Linux 6.1 or later"
#endif
#ifndef CONFIG_KPROBES
#error "iotrace needs a kernel built with CONFIG_KPROBES"
#endif
#ifndef CONFIG_TRACEPOINTS
#error "iotrace needs a kernel built with CONFIG_TRACEPOINTS"
#endif
#ifndef CONFIG_RELAY
#error "iotrace needs a kernel built with CONFIG_RELAY"
#endif
#ifndef CONFIG_DEBUG_FS
#error "iotrace needs a kernel built with CONFIG_DEBUG_FS"
#endif
#ifndef CONFIG_CGROUPS
#error "iotrace needs a kernel built with CONFIG_CGROUPS"
#endif
#ifndef CONFIG_BLOCK
#error "iotrace needs a kernel built with CONFIG_BLOCK"
#endif
#ifndef CONFIG_NET
#error "iotrace needs a kernel built with CONFIG_NET"
#endif

#include <linux/blk_types.h>
#include <linux/fs.h>
#include <linux/ftrace.h>
#include <linux/mount.h>
#include <linux/ptrace.h>

#include "kernel_features.h"

#if defined(CONFIG_X86_64)
#define SYSCALL_SYMBOL(name) "__x64_sys_" name
#define FADVISE_FUNCTION fadvise64
#define in_compat_task_call() in_ia32_syscall()
#define kprobe_caller(regs) (*(unsigned long *)kernel_stack_pointer(regs))
#elif defined(CONFIG_ARM64)
#define SYSCALL_SYMBOL(name) "__arm64_sys_" name
#define FADVISE_FUNCTION fadvise64_64
#define in_compat_task_call() in_compat_syscall()
#define kprobe_caller(regs) procedure_link_pointer(regs)
#else
#error "iotrace supports x86-64 and arm64"
#endif

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && defined(HAVE_FTRACE_ARGUMENTS)
#define FTRACE_ARGUMENT_FLAGS 0
#define ftrace_argument(fregs, n) ftrace_regs_get_argument(fregs, n)
#elif defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
/* x86 fills the argument registers of this pt_regs even without FTRACE_OPS_FL_SAVE_REGS. */
#define FTRACE_ARGUMENT_FLAGS 0
#define ftrace_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#elif defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)
#define FTRACE_ARGUMENT_FLAGS FTRACE_OPS_FL_SAVE_REGS
#define ftrace_argument(fregs, n) regs_get_kernel_argument(ftrace_get_regs(fregs), n)
#endif

/* @path is @file's own, which for a file beneath overlayfs may be in no mount that users see. */
static inline const struct path *path_for_user(const struct file *file, const struct path *path)
{
#ifdef HAVE_FILE_USER_PATH
	if (file->f_mode & FMODE_BACKING)
		return file_user_path((struct file *)file);
#endif
	return path;
}

/* Whether @file, of @inode, is the one that overlayfs or FUSE holds beneath the user's. */
static __always_inline bool file_is_backing(const struct file *file, const struct inode *inode)
{
#ifdef FMODE_BACKING
	return file->f_mode & FMODE_BACKING;
#else
	return inode != d_inode(file->f_path.dentry);
#endif
}

/*
 * Those parameters of do_dentry_open() that inode_being_opened() reads. Until file_user_path() came
 * in 6.7, the path of a file beneath overlayfs was the overlay's, and so had another inode.
 */
#ifdef HAVE_FILE_USER_PATH
#define OPEN_PARAMETERS struct file *
#else
#define OPEN_PARAMETERS struct file *, struct inode *
#endif

/* The inode that do_dentry_open() is about to open, given its first two arguments. */
static inline struct inode *inode_being_opened(const struct file *file, void *second)
{
#ifdef HAVE_FILE_USER_PATH
	return d_inode(file->f_path.dentry);
#else
	return second;
#endif
}

/* The start of the kernel's private struct mount. paths.c checks it before trusting it. */
struct mount_link {
	struct hlist_node hash;
	struct mount_link *parent;
	struct dentry *mountpoint;
	struct vfsmount mount;
};

/* The hook for a fault that maps pages, and where its address and page count are. */
#ifdef HAVE_SET_PTE_RANGE
#define MAP_PAGES_FUNCTION set_pte_range
#define MAP_PAGES_PARAMETERS \
	struct vm_fault *, struct folio *, struct page *, unsigned int, unsigned long
#define map_pages_address(arguments) ((arguments)[4])
#define map_pages_count(arguments) ((unsigned int)(arguments)[3])
#else
#define MAP_PAGES_FUNCTION do_set_pte
#define MAP_PAGES_PARAMETERS struct vm_fault *, struct page *, unsigned long
#define map_pages_address(arguments) ((arguments)[2])
#define map_pages_count(arguments) ((void)(arguments), 1)
#endif

#ifdef HAVE_URING_TRACES_CQE
#define URING_COMPLETE_PARAMETERS struct io_ring_ctx *ring, void *request, struct io_uring_cqe *cqe
#define uring_complete_result() (cqe->res)
#else
#define URING_COMPLETE_PARAMETERS                                                             \
	void *ring, void *request, u64 user_data, int result, unsigned int flags, u64 extra1, \
		u64 extra2
#define uring_complete_result() (result)
#endif

/* The hook for a completion that overflows its ring. One that is on the stack has no request. */
#ifdef HAVE_URING_BIG_CQE
#define URING_OVERFLOW_FUNCTION io_alloc_ocqe
#define URING_OVERFLOW_PARAMETERS struct io_ring_ctx *, struct io_cqe *
#define overflowing_request(arguments)                \
	(object_is_on_stack((void *)(arguments)[1]) ? \
		 NULL :                               \
		 container_of((struct io_cqe *)(arguments)[1], struct io_kiocb, cqe))
#else
#define URING_OVERFLOW_FUNCTION io_req_cqe_overflow
#define URING_OVERFLOW_PARAMETERS struct io_kiocb *
#define overflowing_request(arguments) ((struct io_kiocb *)(arguments)[0])
#endif

/* Newer than some kernels' headers, and fixed by the ABI. */
#define URING_OP_READ_MULTISHOT 49
#define URING_OP_READV_FIXED 60
#define URING_OP_WRITEV_FIXED 61

/* How far a bio has come within its current vector. */
#ifdef HAVE_VECTOR_OFFSET
#define bio_vector_offset(bio) ((bio)->bi_iter.bi_offset)
#else
#define bio_vector_offset(bio) ((bio)->bi_iter.bi_bvec_done)
#endif

#ifdef HAVE_RECLAIM_TRACES_CGROUP
#define RECLAIM_BEGIN_PARAMETERS gfp_t flags, int order, struct mem_cgroup *group
#define RECLAIM_END_PARAMETERS unsigned long pages, struct mem_cgroup *group
#else
#define RECLAIM_BEGIN_PARAMETERS int order, gfp_t flags
#define RECLAIM_END_PARAMETERS unsigned long pages
#endif

#ifdef HAVE_WIDE_CLONE_FLAGS
#define CLONE_FLAGS_TYPE u64
#else
#define CLONE_FLAGS_TYPE unsigned long
#endif

#ifdef HAVE_INODE_GET_MTIME
#define inode_modified(inode) inode_get_mtime(inode)
#else
#define inode_modified(inode) ((inode)->i_mtime)
#endif

/* In the order of their DWARF numbers. On arm64, the top bits of a return address may sign it. */
#ifdef CONFIG_X86_64
#define USER_ADDRESS_MASK (~0UL)
static inline void save_user_registers(u64 *saved, const struct pt_regs *regs)
{
	const u64 values[] = { regs->ax,  regs->dx,  regs->cx,	regs->bx,  regs->si,  regs->di,
			       regs->bp,  regs->sp,  regs->r8,	regs->r9,  regs->r10, regs->r11,
			       regs->r12, regs->r13, regs->r14, regs->r15, regs->ip };

	memcpy(saved, values, sizeof(values));
}
#else
#define USER_ADDRESS_MASK (TASK_SIZE_64 - 1)
static inline void save_user_registers(u64 *saved, const struct pt_regs *regs)
{
	memcpy(saved, regs->regs, sizeof(regs->regs));
	saved[ARRAY_SIZE(regs->regs)] = regs->sp;
}
#endif

/* Records carry the generic values, and arm64 has its own for three open flags. */
static __always_inline u32 generic_open_flags(u32 flags)
{
#ifdef CONFIG_ARM64
	return (flags & ~(O_DIRECT | O_LARGEFILE | O_DIRECTORY | O_NOFOLLOW)) |
	       (flags & O_DIRECT ? 040000 : 0) | (flags & O_DIRECTORY ? 0200000 : 0) |
	       (flags & O_NOFOLLOW ? 0400000 : 0);
#else
	return flags;
#endif
}

#endif
