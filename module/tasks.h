/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the hooks remember about each thread. The table is allocated once for a run. A thread takes
 * a slot when it is first seen, and from then on only it writes there, with interrupts off.
 */
#ifndef _IOTRACE_TASKS_H
#define _IOTRACE_TASKS_H

#include <linux/jump_label.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "channel.h"
#include "compat.h"
#include "waits.h"

enum iotrace_calling {
	CALLING_NONE,
	CALLING_SYNC,
	CALLING_ASYNC,
	CALLING_META
};

/* Of the metadata call that a thread is in. The pointers to the kernel's objects are only compared. */
struct iotrace_meta {
	const struct meta_syscall *syscall;
	const struct path *lookup; /* the call's own, on its stack */
	/* Where the lookup came to. */
	const struct vfsmount *mount;
	dev_t dev;
	bool unwanted;
	/* A bit for each operand that has some name; and for each whose name is final. */
	u8 named, found;
};

struct iotrace_comm {
	u64 words[IOTRACE_COMM_SIZE / sizeof(u64)];
} __packed;

struct iotrace_task {
	struct task_struct *owner;
	/* Who it was when .role was worked out. */
	struct iotrace_comm comm;
	const void *cgroups;
	u64 start_time;
	pid_t tid;

	u32 slot;
	u8 role; /* IOTRACE_TASK_* */
	bool announced; /* the reader has its present name */
	bool ever_announced;
	bool followed; /* named by the pid filter, or descended from such */
	bool has_syscalls; /* unlike kernel threads and io_uring's */

	/* One load tests these three, and one store sets .calling and .result_flags. */
	bool in_fault __aligned(4); /* a recorded one, unless the count of faults has moved on */
	bool in_other; /* its system call is no recorded call, but has slept */
	/* The recorded call that the system call's return will end. */
	u16 calling;
	u16 result_flags;
	const struct file *file; /* if its result will say which pages it read */
	loff_t offset;
	unsigned long switches;
	u64 call_start;

	struct iotrace_meta meta;

	/* Passed from one hook to another. */
	const void *uring_request;
	u8 uring_work; /* enum iotrace_uring_work */
	bool uring_skips_completion;
	u8 copy_directions; /* BIT(READ) and BIT(WRITE), until each is recorded */
	bool copy_is_paired; /* one end is recorded */
	bool in_aio_fsync;
	pid_t ppid;
	u64 copy_size;
	const struct cred *borrowed_cred;
	unsigned long fsync_caller;
	unsigned long last_fault;
	struct iotrace_comm parent_comm;
	struct {
		const struct bio *bio;
		sector_t end_sector; /* tells a bio that is yet to be allocated */
		u64 offset, ino;
		u32 dev, generation, bytes;
	} direct;
	/* These two are only compared. */
	const struct bio *last_held;
	const struct bio_vec *prepared_vectors;
#ifdef HAVE_RW_PAGE
	struct {
		const struct page *page;
		sector_t sector;
		dev_t disk, dev;
	} page_io;
#endif
	struct iotrace_wait wait;
} ____cacheline_aligned;

int iotrace_tasks_create(void);
/* Marks the threads that the pid filter names. The task hooks must be attached, and no others. */
int iotrace_tasks_follow(void);
void iotrace_tasks_destroy(void);

/* The slot that any thread already has, or NULL. */
struct iotrace_task *iotrace_task_find(const struct task_struct *thread);
struct iotrace_task *iotrace_task_find_current(struct iotrace_cpu *cpu);
/* The same, but a thread that the process filters reject gets no slot, and becomes a stranger. */
struct iotrace_task *iotrace_task_find_wanted(struct iotrace_cpu *cpu);
/* Counts the loss of an event for want of a slot, unless its thread is a stranger. */
void iotrace_task_lose_wanted(struct iotrace_cpu *cpu, enum iotrace_counter counter);
void iotrace_task_refresh(struct iotrace_task *task);
bool iotrace_task_announce(struct iotrace_cpu *cpu, struct iotrace_task *task,
			   enum iotrace_counter counter);
/* A slot that stands for @cgroup until this CPU next asks for one; or 0, with the loss counted. */
u32 iotrace_cgroup_slot(struct iotrace_cpu *cpu, struct cgroup *cgroup);

static __always_inline bool iotrace_comm_is(const struct iotrace_comm *known,
					    const struct task_struct *task)
{
	/* In place: a copy on the stack would bring the stack protector into every hook. */
	const struct iotrace_comm *now = (const void *)task->comm;

	return likely(known->words[0] == now->words[0]) && likely(known->words[1] == now->words[1]);
}

static __always_inline bool iotrace_task_is_unchanged(const struct iotrace_task *task)
{
	return iotrace_comm_is(&task->comm, current) && likely(task->tid == current->pid) &&
	       likely(task->cgroups == rcu_access_pointer(current->cgroups));
}

/*
 * A stranger is a rejected thread with no slot. Each CPU remembers its last in a struct iotrace_task
 * with no owner, to spare it the search. That it has no slot holds only until it is switched out, as
 * on another CPU it may take one.
 */
static __always_inline bool iotrace_is_current_stranger(const struct iotrace_task *task)
{
	return !task->slot && task->tid == current->pid &&
	       task->switches == current->nvcsw + current->nivcsw;
}

/* Whether a thread's name, and its cgroup, can change what the filters make of it. */
DECLARE_STATIC_KEY_FALSE(iotrace_filters_comms);
DECLARE_STATIC_KEY_FALSE(iotrace_filters_cgroups);
/* Whether its name alone decides. */
DECLARE_STATIC_KEY_FALSE(iotrace_filters_only_comms);

/* True only if the process filters are sure to reject the current thread. Interrupts may be on. */
static __always_inline bool iotrace_current_is_rejected(void)
{
	const struct iotrace_task *task = this_cpu_read(iotrace_cpus.task);

	if (likely(task->role & (IOTRACE_TASK_SELECTED | IOTRACE_TASK_RECORDER)))
		return false;
	if (task->tid != current->pid)
		return false;
	/* The tid could be a later thread's by now, but with the same name that is rejected too. */
	if (static_branch_unlikely(&iotrace_filters_only_comms))
		return iotrace_comm_is(&task->comm, current);
	/* A stranger has no owner to compare. */
	if (task->start_time != current->start_time)
		return false;
	if (static_branch_unlikely(&iotrace_filters_comms) &&
	    !iotrace_comm_is(&task->comm, current))
		return false;
	return !static_branch_unlikely(&iotrace_filters_cgroups) ||
	       task->cgroups == rcu_access_pointer(current->cgroups);
}

/* True only if the current thread is traced, and no hook has left word for its next transfer. */
static __always_inline bool iotrace_current_expects_nothing(void)
{
	const struct iotrace_task *task = this_cpu_read(iotrace_cpus.task);

	return READ_ONCE(task->owner) == current && (task->role & IOTRACE_TASK_SELECTED) &&
	       !task->uring_work && !task->copy_directions;
}

/* The current thread's slot; NULL for a stranger, or if the table is full. Its role may be out of date. */
static __always_inline struct iotrace_task *iotrace_task_slot(struct iotrace_cpu *cpu)
{
	struct iotrace_task *task = cpu->task;

	return likely(READ_ONCE(task->owner) == current) ? known_not_null(task) :
							   iotrace_task_find_wanted(cpu);
}

/* The current thread, whatever the filters; or NULL, having added one to @counter's losses. */
static __always_inline struct iotrace_task *iotrace_task_current(struct iotrace_cpu *cpu,
								 enum iotrace_counter counter)
{
	struct iotrace_task *task = cpu->task;

	if (unlikely(READ_ONCE(task->owner) != current)) {
		task = iotrace_task_find_current(cpu);
		if (!task) {
			iotrace_lose_for(cpu, counter, IOTRACE_LOST_NO_SLOT);
			return NULL;
		}
	}
	if (unlikely(!iotrace_task_is_unchanged(task)))
		iotrace_task_refresh(task);
	return task;
}

/* The same, if the process filters keep it. */
static __always_inline struct iotrace_task *iotrace_task_selected(struct iotrace_cpu *cpu,
								  enum iotrace_counter counter)
{
	struct iotrace_task *task = iotrace_task_slot(cpu);

	if (unlikely(!task)) {
		iotrace_task_lose_wanted(cpu, counter);
		return NULL;
	}
	if (unlikely(!iotrace_task_is_unchanged(task)))
		iotrace_task_refresh(task);
	if (likely(task->role & IOTRACE_TASK_SELECTED))
		return task;
	if (counter == IOTRACE_COUNT_VFS && (task->role & IOTRACE_TASK_RECORDER))
		WRITE_ONCE(cpu->own_calls, cpu->own_calls + 1);
	return NULL;
}

/* As iotrace_reserve(), for an event of @task's, with the payload zeroed. */
static __always_inline struct iotrace_record *iotrace_reserve_for(struct iotrace_cpu *cpu,
								  struct iotrace_task *task,
								  enum iotrace_counter counter,
								  u8 type, u8 kind, u16 flags)
{
	struct iotrace_record *record;

	if (unlikely(!task->announced) && !iotrace_task_announce(cpu, task, counter))
		return NULL;
	record = iotrace_reserve(cpu, counter, type, kind, flags, task->slot);
	if (likely(record))
		iotrace_clear_payload(record);
	return record;
}

/* A thread runs on for a moment after it is reaped, and by then its parent may be freed. */
static __always_inline const struct task_struct *iotrace_parent(void)
{
	return likely(pid_alive(current)) ? rcu_dereference_sched(current->real_parent) :
					    &init_task;
}

/* A block line names the parent too, so the hooks that lead to one check that it is current. */
static __always_inline void iotrace_task_check_parent(struct iotrace_task *task)
{
	const struct task_struct *parent = iotrace_parent();

	if (unlikely(task->ppid != parent->tgid || !iotrace_comm_is(&task->parent_comm, parent)))
		task->announced = false;
}

#endif
