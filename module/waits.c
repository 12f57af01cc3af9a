// SPDX-License-Identifier: GPL-2.0
/*
 * Times each stretch that a thread spends off the CPU, and records it when the thread comes back:
 * it has not run since, so its stack still says what it slept on. These are timed:
 *
 *  - every one inside a recorded call or fault;
 *  - the uninterruptible sleeps of a traced thread anywhere else, which may be for storage;
 *  - those of every kernel thread, since calls wait for journals and flushers.
 *
 * The scheduler's hooks run for the whole machine with its locks held, and must wake nothing.
 */
#include "waits.h"

#include <linux/hash.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>

#include "filter.h"
#include "hook.h"
#include "meta.h"
#include "names.h"
#include "stacks.h"
#include "syscalls.h"

#define SLEEPER_BITS 11
/* Recognising a usual stack costs 1% of a sleep this long. */
#define BRIEF_NS (25 * NSEC_PER_USEC)

/* The low bits of a lock's owner are flags, and the kernel keeps their values private. */
#define OWNER_FLAGS 7UL
#define RWSEM_OWNED_BY_READERS 1UL

/* The threads that are being timed, by hash. Most switches and wake-ups end at a count of 0. */
static struct sleepers {
	atomic_t count;
	struct iotrace_task *latest;
} sleepers[BIT(SLEEPER_BITS)];

static __always_inline struct sleepers *sleepers_like(const struct task_struct *thread)
{
	return &sleepers[hash_ptr(thread, SLEEPER_BITS)];
}

static __always_inline bool may_be_timed(const struct task_struct *thread)
{
	return atomic_read(&sleepers_like(thread)->count);
}

/* The slot of @thread if it is being timed, or else NULL. */
static __always_inline struct iotrace_task *find_timed(const struct task_struct *thread)
{
	struct iotrace_task *task = READ_ONCE(sleepers_like(thread)->latest);

	if (unlikely(!task || READ_ONCE(task->owner) != thread))
		task = iotrace_task_find(thread);
	return likely(task && READ_ONCE(task->wait.since)) ? task : NULL;
}

static __always_inline int current_syscall(const struct iotrace_task *task)
{
	int number;

	if (unlikely(!task->has_syscalls))
		return IOTRACE_NO_SYSCALL;
	number = syscall_get_nr(current, task_pt_regs(current));
	if (unlikely(number < 0))
		return IOTRACE_NO_SYSCALL;
	return unlikely(in_compat_task_call()) ? IOTRACE_FOREIGN_SYSCALL : number;
}

static __always_inline bool is_in_call(struct iotrace_task *task)
{
	if (unlikely(task->in_fault) && task->wait.faults_before != iotrace_faults_ended())
		task->in_fault = false;
	return task->calling || task->in_fault;
}

bool iotrace_is_timed(struct iotrace_task *task)
{
	return is_in_call(task) || task->in_other;
}

static __always_inline bool is_uninterruptible(unsigned int state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

void iotrace_record_reclaiming(struct iotrace_cpu *cpu, struct iotrace_task *task)
{
	struct iotrace_record *record;

	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_SLEEP,
				     IOTRACE_SLEEP_RECLAIMING, IOTRACE_SLEEP_IN_CALL);
	if (!record)
		return;
	record->sleep.duration = max_t(s64, record->time - task->wait.reclaiming_since, 0);
	iotrace_commit(cpu, record);
}

void iotrace_record_return(struct iotrace_cpu *cpu, struct iotrace_task *task, long result)
{
	struct iotrace_record *record;

	task->in_other = false;
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_RETURN, 0, 0);
	if (!record)
		return;
	record->call.result = result;
	iotrace_commit(cpu, record);
}

/* Decides on a thread that is in no recorded call. Returns NULL if this switch is not timed. */
static noinline struct iotrace_task *outside_call(struct iotrace_cpu *cpu, unsigned int state)
{
	const struct iotrace_task *last_seen = cpu->task;
	struct iotrace_task *task;
	int syscall;

	if (current->flags & PF_KTHREAD)
		task = iotrace_task_current(cpu, IOTRACE_COUNT_LINKS);
	else
		task = iotrace_task_selected(cpu, IOTRACE_COUNT_LINKS);
	if (!task)
		return NULL;
	/* on_contention() did not find it, so what is there is from some earlier lock. */
	if (task != last_seen)
		task->wait.holder = NULL;
	syscall = current_syscall(task);
	/* Work that is put off until a system call has returned comes after the hook that ends it. */
	if (task->in_other && syscall != task->wait.syscall)
		task->in_other = false;
	if (!task->in_other && !is_uninterruptible(state) && !(current->flags & PF_IO_WORKER))
		return NULL;
	task->wait.flags = task->in_other ? IOTRACE_SLEEP_SAME_SYSCALL : 0;
	if (state & TASK_INTERRUPTIBLE)
		task->wait.flags |= IOTRACE_SLEEP_INTERRUPTIBLE;
	task->wait.syscall = syscall;
	task->in_other = syscall != IOTRACE_NO_SYSCALL;
	return task;
}

/* @task is the current thread's slot, or NULL if it is known to be in no call. */
static __always_inline void begin_timing(struct iotrace_cpu *cpu, struct iotrace_task *task,
					 unsigned int state)
{
	struct iotrace_wait *wait;

	if (unlikely(state & TASK_DEAD))
		return;
	if (unlikely(task && task->calling == CALLING_META) && state)
		iotrace_meta_will_sleep(cpu, task);
	if (likely(task && is_in_call(task)))
		task->wait.flags = IOTRACE_SLEEP_IN_CALL;
	else
		task = outside_call(cpu, state);
	if (!task ||
	    (unlikely(!task->announced) && !iotrace_task_announce(cpu, task, IOTRACE_COUNT_LINKS)))
		return;
	wait = &task->wait;
	if (unlikely(wait->reclaiming_since))
		iotrace_record_reclaiming(cpu, task);
	wait->kind = state ? IOTRACE_SLEEP_ASLEEP : IOTRACE_SLEEP_PREEMPTED;
	if (current->in_iowait)
		wait->flags |= IOTRACE_SLEEP_FOR_IO;
	wait->woken = 0;
	WRITE_ONCE(wait->since, iotrace_clock_now(&cpu->clock));
	WRITE_ONCE(sleepers_like(current)->latest, task);
	atomic_inc(&sleepers_like(current)->count);
}

static noinline u32 slot_of_holder(const struct iotrace_wait *wait)
{
	const struct iotrace_task *holder = iotrace_task_find(wait->holder);

	/* It may have exited, and its memory gone to a new thread. */
	return holder && READ_ONCE(holder->tid) == wait->holder_tid ? holder->slot : 0;
}

/* A call that waits briefly for I/O nearly always waits for its own request, which explains it. */
static __always_inline bool needs_stack(const struct iotrace_task *task, u64 duration)
{
	return duration >= BRIEF_NS || task->calling == CALLING_ASYNC ||
	       task->wait.flags != (IOTRACE_SLEEP_IN_CALL | IOTRACE_SLEEP_FOR_IO);
}

static __always_inline void record_sleep(struct iotrace_cpu *cpu, struct task_struct *thread,
					 const struct iotrace_task *task, u16 flags)
{
	const struct iotrace_wait *wait = &task->wait;
	struct iotrace_record *record;
	u64 duration;

	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_SLEEP, wait->kind,
				 wait->flags | flags, task->slot);
	if (unlikely(!record))
		return;
	iotrace_clear_payload(record);
	duration = max_t(s64, record->time - wait->since, 0);
	record->sleep.duration = duration;
	record->sleep.token = wait->token;
	if (!(wait->flags & IOTRACE_SLEEP_IN_CALL))
		record->sleep.syscall = wait->syscall;
	if (flags & IOTRACE_SLEEP_STILL_ASLEEP) {
		record->sleep.stack = iotrace_stack_of(thread, S64_MAX);
	} else if (likely(wait->woken)) {
		record->sleep.ready = clamp_t(s64, record->time - wait->woken, 0, duration);
		record->sleep.waker = wait->waker;
		record->sleep.waking_cpu = wait->waking_cpu;
		if (!flags && needs_stack(task, duration))
			record->sleep.stack = iotrace_stack_of(thread, duration);
	} else {
		/* It was preempted, or its wake-up came while it was still on the CPU. */
		record->sleep.ready = duration;
	}
	if (unlikely(wait->holder))
		record->sleep.holder = slot_of_holder(wait);
	iotrace_commit(cpu, record);
}

static noinline void switch_in(struct task_struct *thread)
{
	struct iotrace_cpu *cpu = this_cpu_ptr(&iotrace_cpus);
	struct iotrace_task *task = find_timed(thread);

	if (unlikely(!task))
		return;
	record_sleep(cpu, thread, task, 0);
	if (unlikely(task->wait.reclaiming_since))
		task->wait.reclaiming_since = iotrace_clock_now(&cpu->clock);
	task->wait.holder = NULL;
	WRITE_ONCE(task->wait.since, 0);
	atomic_dec(&sleepers_like(thread)->count);
	/* So a thread that is in a call is always the CPU's last, and on_switch() need not search. */
	cpu->task = task;
}

static noinline void switch_out(struct iotrace_task *task, unsigned int state,
				struct task_struct *next)
{
	begin_timing(this_cpu_ptr(&iotrace_cpus), task, state);
	if (may_be_timed(next))
		switch_in(next);
}

/* Every context switch on the machine pays for this. Interrupts are off. */
static void on_switch(void *unused, bool preempted, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	struct iotrace_task *task = this_cpu_read(iotrace_cpus.task);

	if (preempted)
		state = TASK_RUNNING;
	if (READ_ONCE(task->owner) == previous &&
	    (task->calling || task->in_other || task->in_fault))
		switch_out(task, state, next);
	else if (is_uninterruptible(state) || (previous->flags & PF_IO_WORKER))
		switch_out(NULL, state, next);
	else if (may_be_timed(next))
		switch_in(next);
}

/* The process filters do not apply: the waker is often the one to blame. */
static __always_inline u32 slot_of_waker(struct iotrace_cpu *cpu)
{
	struct iotrace_task *task = iotrace_task_current(cpu, IOTRACE_COUNT_LINKS);

	if (!task ||
	    (unlikely(!task->announced) && !iotrace_task_announce(cpu, task, IOTRACE_COUNT_LINKS)))
		return 0;
	return task->slot;
}

/* A thread that is being timed is not the current one, so its pi_lock keeps interrupts off. */
static noinline void time_wake_up(struct task_struct *thread)
{
	struct iotrace_task *task = find_timed(thread);
	struct iotrace_cpu *cpu;

	if (!task || task->wait.kind != IOTRACE_SLEEP_ASLEEP)
		return;
	cpu = this_cpu_ptr(&iotrace_cpus);
	task->wait.woken = iotrace_clock_now(&cpu->clock);
	task->wait.waking_cpu = raw_smp_processor_id();
	/* An interrupt has nothing to do with the thread that it interrupts. */
	task->wait.waker = in_task() && !is_idle_task(current) ? slot_of_waker(cpu) : 0;
}

static void on_waking(void *unused, struct task_struct *thread)
{
	if (may_be_timed(thread))
		time_wake_up(thread);
}

/* Readers leave only a hint of one of them, which may be long gone. */
static const struct task_struct *owner_of(void *lock, unsigned int flags)
{
	unsigned long owner = 0;

#ifndef CONFIG_PREEMPT_RT /* Its locks have no such field, and the module must build to refuse it. */
	if (flags == LCB_F_MUTEX) {
		owner = atomic_long_read(&((struct mutex *)lock)->owner);
	} else if (flags == LCB_F_READ || flags == LCB_F_WRITE) {
		owner = atomic_long_read(&((struct rw_semaphore *)lock)->owner);
		if (owner & RWSEM_OWNED_BY_READERS)
			owner = 0;
	}
#endif
	return (const struct task_struct *)(owner & ~OWNER_FLAGS);
}

/* A lock is passed down its queue, so the waker may be only the last of several to hold it. */
static void on_contention(void *unused, void *lock, unsigned int flags)
{
	unsigned long interrupts;
	struct iotrace_task *task;

	/* Spinning locks come here from any context, and from inside our own hooks. */
	if (flags & LCB_F_SPIN)
		return;
	task = iotrace_enter(&interrupts)->task;
	if (READ_ONCE(task->owner) == current) {
		/* An owner is freed only after a grace period, which we hold off. */
		task->wait.holder = owner_of(lock, flags);
		task->wait.holder_tid = task->wait.holder ? task->wait.holder->pid : 0;
	}
	iotrace_leave(interrupts);
}

/* For every process, and the one that thaws is seldom the one that froze. */
static void on_freeze(const struct hooked_call *hooked)
{
	const struct super_block *sb = hook_pointer(hooked, 0);
	struct iotrace_record *record = NULL;
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_current(cpu, IOTRACE_COUNT_LINKS);

	if (task)
		record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_FREEZE, 0, 0);
	if (record) {
		record->extent.dev = sb->s_dev;
		iotrace_commit(cpu, record);
	}
	iotrace_leave(interrupts);
}

/*
 * With its pi_lock held, nothing can begin to wake @thread. So if it is off the CPU in a sleep that
 * has had no wake-up, its stack stands until we let go.
 */
static bool is_held_asleep(struct task_struct *thread, const struct iotrace_wait *wait, u64 since)
{
	unsigned int state;

#ifdef CONFIG_SMP
	/* Pairs with finish_task(), which comes after the thread's last use of its stack. */
	if (smp_load_acquire(&thread->on_cpu))
		return false;
#endif
	state = READ_ONCE(thread->__state);
	if (state == TASK_RUNNING || state == TASK_WAKING ||
	    READ_ONCE(wait->kind) != IOTRACE_SLEEP_ASLEEP)
		return false;
	/* What was read above belongs to this sleep only if the thread has not run meanwhile. */
	smp_rmb();
	return READ_ONCE(wait->since) == since;
}

static void report_sleeper(struct task_struct *thread, const struct iotrace_task *task)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	u64 since;

	raw_spin_lock(&thread->pi_lock);
	/* The acquire keeps this read before those of is_held_asleep(). */
	since = smp_load_acquire(&task->wait.since);
	if (since && is_held_asleep(thread, &task->wait, since))
		record_sleep(cpu, thread, task,
			     IOTRACE_SLEEP_UNFINISHED | IOTRACE_SLEEP_STILL_ASLEEP);
	else if (since)
		record_sleep(cpu, thread, task, IOTRACE_SLEEP_UNFINISHED);
	raw_spin_unlock(&thread->pi_lock);
	iotrace_leave(interrupts);
}

void iotrace_waits_report_sleepers(bool only_calls)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		const struct iotrace_task *task = may_be_timed(thread) ? find_timed(thread) : NULL;

		/* A sleep outside any call would be counted again when it ends. */
		if (task && (!only_calls || (READ_ONCE(task->wait.flags) & IOTRACE_SLEEP_IN_CALL)))
			report_sleeper(thread, task);
	}
	rcu_read_unlock();
}

int iotrace_waits_create(void)
{
	memset(sleepers, 0, sizeof(sleepers));
	return iotrace_stacks_create();
}

void iotrace_waits_destroy(void)
{
	iotrace_stacks_destroy();
}

#define TIMES_WAITS (HOOK_FULL | HOOK_FOR_RESULTS)

const struct iotrace_hook iotrace_wait_hooks[] = {
	TRACEPOINT_HOOK(sched_waking, on_waking, IOTRACE_LAYER_WAIT, TIMES_WAITS),
	TRACEPOINT_HOOK(sched_switch, on_switch, IOTRACE_LAYER_WAIT, TIMES_WAITS),
	TRACEPOINT_HOOK(contention_begin, on_contention, IOTRACE_LAYER_WAIT,
			TIMES_WAITS | HOOK_BOOKS),
	PRIVATE_HOOK(freeze_super, (struct super_block *), on_freeze, IOTRACE_LAYER_WAIT,
		     TIMES_WAITS | HOOK_BOOKS),
	{}
};
