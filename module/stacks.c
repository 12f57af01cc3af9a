// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinding a stack costs thousands of instructions, and threads sleep in the same few places. So
 * each stack is unwound once, into a tree of frames whose root is the innermost. A frame remembers
 * where on the stack its caller's return address lay, and a stack that has been seen before is
 * recognised by reading just those words. Its number is the index of its outermost frame.
 */
#include "stacks.h"

#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "uapi/iotrace.h"
#include "unwind.h"

#define FRAME_BITS 14
/* A frame lies within this many entries of its hash. Entry 0 is the parent of innermost frames. */
#define PROBES 16
#define FRAME_COUNT (1 + BIT(FRAME_BITS) + PROBES)
#define DEPTH_MAX 40
#define NO_CALLER U16_MAX
/* Unwinding the deepest stack costs under 1% of this much sleep. */
#define UNWIND_AFTER_NS NSEC_PER_MSEC

struct frame {
	unsigned long address; /* 0 while the entry is free */
	u16 callee; /* the index of the frame inside this one */
	u16 caller_at; /* in words from the sleeper's stack pointer */
};

static struct frame *frames __read_mostly;

/* Frames are never removed, so only adding them takes the lock. It guards the scratch too. */
static DEFINE_RAW_SPINLOCK(unwind_lock);
static u16 unwound_at[DEPTH_MAX + 1];

/* How long threads have slept on unknown stacks since this CPU last unwound one. */
static DEFINE_PER_CPU(u64, unexplained_ns);

static __always_inline unsigned long words_above(struct task_struct *thread,
						 const unsigned long *base)
{
	return (const unsigned long *)(task_stack_page(thread) + THREAD_SIZE) - base;
}

static __always_inline unsigned long address_at(const unsigned long *base, unsigned long at)
{
	return plain_return_address(READ_ONCE_NOCHECK(base[at]));
}

/* The frame that returns to @address from @callee, or else the free entry where it would go. */
static __always_inline unsigned long place_of(const struct frame *table, unsigned long address,
					      unsigned long callee)
{
	unsigned long first = 1 + hash_long(address + callee, FRAME_BITS);

	for (unsigned long i = first; i < first + PROBES; i++) {
		/* Pairs with add_frames(), which fills in the rest first. */
		unsigned long found = smp_load_acquire(&table[i].address);

		if (likely(found == address && table[i].callee == callee) || !found)
			return i;
	}
	return 0;
}

static __always_inline u32 recognise(struct task_struct *thread)
{
	const unsigned long *base = sleeper_stack(thread);
	unsigned long at = sleeper_first_return(thread) - base, frame = 0;
	unsigned long end = words_above(thread, base);
	const struct frame *table = frames;

	while (at < end) {
		unsigned long address = address_at(base, at);
		unsigned long place = 1 + hash_long(address + frame, FRAME_BITS);

		/* Pairs with add_frames(). */
		if (unlikely(smp_load_acquire(&table[place].address) != address ||
			     table[place].callee != frame)) {
			place = place_of(table, address, frame);
			if (!place || !address || table[place].address != address ||
			    table[place].callee != frame)
				return 0;
		}
		frame = place;
		at = READ_ONCE(table[place].caller_at);
	}
	return at == NO_CALLER ? frame : 0;
}

/* Fills in unwound_at[], and returns how many frames there are, or 0 if they are in doubt. */
static unsigned int unwind(struct task_struct *thread)
{
	const unsigned long *base = sleeper_stack(thread), *where;
	struct sleeper_unwinder unwinder;
	unsigned int depth = 0;

	sleeper_unwind_start(&unwinder, thread);
	while (depth < DEPTH_MAX && (where = sleeper_unwind_next(&unwinder))) {
		if (IS_ERR(where) || where < base || where - base >= words_above(thread, base))
			return 0;
		unwound_at[depth++] = where - base;
	}
	unwound_at[depth] = NO_CALLER;
	return depth;
}

static u32 add_frames(const unsigned long *base, unsigned int depth)
{
	unsigned long frame = 0;

	for (unsigned int i = 0; i < depth; i++) {
		unsigned long address = address_at(base, unwound_at[i]), callee = frame;

		frame = address ? place_of(frames, address, callee) : 0;
		if (!frame)
			return 0;
		if (!frames[frame].address) {
			frames[frame].callee = callee;
			frames[frame].caller_at = unwound_at[i + 1];
			/* Pairs with recognise() and place_of(). */
			smp_store_release(&frames[frame].address, address);
		} else if (frames[frame].caller_at != unwound_at[i + 1] &&
			   depth - i - 1 <= ENTRY_FRAMES) {
			/* This frame's size varies, so its callers cannot be found by their place. */
			WRITE_ONCE(frames[frame].caller_at, NO_CALLER);
			break;
		}
	}
	return frame;
}

static noinline u32 learn(struct task_struct *thread, u64 slept_ns)
{
	u32 stack;

	if (__this_cpu_add_return(unexplained_ns, slept_ns) < UNWIND_AFTER_NS)
		return 0;
	__this_cpu_write(unexplained_ns, 0);
	raw_spin_lock(&unwind_lock);
	stack = add_frames(sleeper_stack(thread), unwind(thread));
	raw_spin_unlock(&unwind_lock);
	return stack;
}

u32 iotrace_stack_of(struct task_struct *thread, u64 slept_ns)
{
	return recognise(thread) ?: learn(thread, slept_ns);
}

/* Looking a name up takes too long for a hook, so it waits until the reader asks. */
int iotrace_stack_describe(u32 stack, char *text)
{
	u16 outermost_first[DEPTH_MAX];
	unsigned int depth = 0;
	size_t length = 0;
	char *name;

	/* Pairs with add_frames(). */
	if (!stack || stack >= FRAME_COUNT || !smp_load_acquire(&frames[stack].address))
		return -ENOENT;
	name = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	if (!name)
		return -ENOMEM;
	for (; stack && depth < DEPTH_MAX; stack = frames[stack].callee)
		outermost_first[depth++] = stack;
	while (depth--) {
		/* The last instruction of a function may be a call. */
		sprint_symbol_no_offset(name, frames[outermost_first[depth]].address - 1);
		/* With no name, as after its module was unloaded, that prints the address. */
		length += scnprintf(text + length, IOTRACE_TEXT_MAX - length, "%s\n",
				    str_has_prefix(name, "0x") ? "?" : name);
	}
	kfree(name);
	return 0;
}

int iotrace_stacks_create(void)
{
	frames = kvcalloc(FRAME_COUNT, sizeof(*frames), GFP_KERNEL);
	return frames ? 0 : -ENOMEM;
}

void iotrace_stacks_destroy(void)
{
	kvfree(frames);
	frames = NULL;
}
