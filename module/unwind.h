/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the return addresses lie on the stack of a thread that is switched out. The kernel's own
 * stack_trace_save_tsk() gives only their values, leaves out the functions that name locks, and is
 * not exported by every kernel.
 *
 * sleeper_unwind_next() gives the place of each in turn, from sleeper_first_return(). Then it gives
 * NULL at the end or at an exception's frame, or an error pointer if the stack cannot be trusted.
 *
 * A system call moves the stack by a random amount, at most ENTRY_FRAMES from its outer end.
 */
#ifndef _IOTRACE_UNWIND_H
#define _IOTRACE_UNWIND_H

#include <linux/err.h>
#include <linux/sched/task_stack.h>

#ifdef CONFIG_X86_64
#include <asm/switch_to.h>
#include <asm/unwind.h>

#define ENTRY_FRAMES 1

struct sleeper_unwinder {
	struct unwind_state state;
	bool begun;
};

static __always_inline const unsigned long *sleeper_stack(const struct task_struct *thread)
{
	return (const unsigned long *)thread->thread.sp;
}

static __always_inline const unsigned long *sleeper_first_return(const struct task_struct *thread)
{
	return &((const struct inactive_task_frame *)thread->thread.sp)->ret_addr;
}

static __always_inline unsigned long plain_return_address(unsigned long address)
{
	return address;
}

static inline void sleeper_unwind_start(struct sleeper_unwinder *unwinder,
					struct task_struct *thread)
{
	unwind_start(&unwinder->state, thread, NULL, NULL);
	unwinder->begun = false;
}

static inline const unsigned long *sleeper_unwind_next(struct sleeper_unwinder *unwinder)
{
#if defined(CONFIG_UNWINDER_ORC) || defined(CONFIG_UNWINDER_FRAME_POINTER)
	struct unwind_state *state = &unwinder->state;

	if (unwinder->begun)
		unwind_next_frame(state);
	unwinder->begun = true;
	if (unwind_error(state))
		return ERR_PTR(-EINVAL);
	if (unwind_done(state) || state->regs)
		return NULL;
#ifdef CONFIG_UNWINDER_ORC
	return (const unsigned long *)state->sp - 1;
#else
	return state->bp + 1;
#endif
#else
	/* The remaining unwinder guesses. */
	return NULL;
#endif
}

#else /* arm64 always has frame records: a link to the next, then the return address. */
#include <asm/memory.h>

#define ENTRY_FRAMES 6

struct sleeper_unwinder {
	const unsigned long *record, *end;
};

static __always_inline const unsigned long *sleeper_stack(const struct task_struct *thread)
{
	return (const unsigned long *)thread_saved_sp(thread);
}

static __always_inline const unsigned long *sleeper_first_return(const struct task_struct *thread)
{
	return (const unsigned long *)thread_saved_fp(thread) + 1;
}

/* Pointer authentication signs the bits that are all ones in a kernel address. */
static __always_inline unsigned long plain_return_address(unsigned long address)
{
	return address | _PAGE_OFFSET(VA_BITS_MIN);
}

static inline void sleeper_unwind_start(struct sleeper_unwinder *unwinder,
					struct task_struct *thread)
{
	unwinder->record = sleeper_first_return(thread) - 1;
	/* The last record is in the user's registers, and is empty. */
	unwinder->end = (const unsigned long *)task_pt_regs(thread);
	if (unwinder->record < sleeper_stack(thread))
		unwinder->record = unwinder->end;
}

static inline const unsigned long *sleeper_unwind_next(struct sleeper_unwinder *unwinder)
{
	const unsigned long *record = unwinder->record, *next;

	if (record >= unwinder->end || !IS_ALIGNED((unsigned long)record, sizeof(*record)))
		return NULL;
	next = (const unsigned long *)READ_ONCE_NOCHECK(record[0]);
	unwinder->record = next > record ? next : unwinder->end;
	return record + 1;
}
#endif

#endif
