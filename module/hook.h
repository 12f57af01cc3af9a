/* SPDX-License-Identifier: GPL-2.0 */
/* A hook is described once, and attached by ftrace, by a kprobe, or as a tracepoint. */
#ifndef _IOTRACE_HOOK_H
#define _IOTRACE_HOOK_H

#include <linux/jump_label.h>
#include <linux/tracepoint.h>

#include "compat.h"
#include "uapi/iotrace.h"

#define HOOK_ARGUMENTS 5

struct hooked_call {
	unsigned long argument[HOOK_ARGUMENTS];
	unsigned long caller;
};

#define hook_pointer(call, n) ((void *)(call)->argument[n])

/* In which runs a hook is attached. */
#define HOOK_CLASSIC BIT(0)
#define HOOK_FULL BIT(1)
#define HOOK_CLASSIC_BY_PROCESS BIT(2) /* a process filter needs to know who caused a request */
#define HOOK_FOR_RESULTS BIT(3) /* and only if results are wanted */
#define HOOK_WITH_STACKS BIT(8) /* and only if user stacks are wanted */
#define HOOK_WITHOUT_STACKS BIT(9) /* and only if they are not */
/* What it is. */
#define HOOK_CLASSIC_BOOKS BIT(5) /* gives no event in a classic run */
#define HOOK_BOOKS BIT(6) /* gives none in any */
#define HOOK_OPTIONAL BIT(7) /* the compiler may have inlined it, and we can do without */

/* Write a row with one of the four *_HOOK() macros, which say how its parameters are checked. */
struct iotrace_hook {
	const char *name; /* NULL ends a table */
	struct iotrace_prototype *prototype; /* of a PRIVATE_HOOK() */
	unsigned int layers; /* attached if the run has any of these */
	unsigned int flags;
	void (*handler)(const struct hooked_call *call);
	ftrace_func_t direct; /* see DEFINE_DIRECT_HOOK() */
	void *probe; /* for a tracepoint, in place of the two above */
};

#define AS_LIST(...) __VA_ARGS__
#define EACH_TYPE_1(f, type) f(type)
#define EACH_TYPE_2(f, type, ...) AS_LIST(f(type), EACH_TYPE_1(f, __VA_ARGS__))
#define EACH_TYPE_3(f, type, ...) AS_LIST(f(type), EACH_TYPE_2(f, __VA_ARGS__))
#define EACH_TYPE_4(f, type, ...) AS_LIST(f(type), EACH_TYPE_3(f, __VA_ARGS__))
#define EACH_TYPE_5(f, type, ...) AS_LIST(f(type), EACH_TYPE_4(f, __VA_ARGS__))
#define EACH_TYPE_6(f, type, ...) AS_LIST(f(type), EACH_TYPE_5(f, __VA_ARGS__))
#define EACH_TYPE(f, ...) CONCATENATE(EACH_TYPE_, COUNT_ARGS(__VA_ARGS__))(f, __VA_ARGS__)
#define VALUE_OF_TYPE(type) (*(typeof(type) *)8)
#define VALUES_OF_TYPES(...) EACH_TYPE(VALUE_OF_TYPE, __VA_ARGS__)
#define SIZES_OF_TYPES(...) EACH_TYPE(sizeof, __VA_ARGS__)

/*
 * A function that the kernel's headers declare. @types lists all its parameters, in parentheses and
 * without const. The sizeof has the compiler check them, so a kernel that differs fails the build.
 */
#define PUBLIC_HOOK(function, types, hook_handler, hook_layers, hook_flags, ...)               \
	{                                                                                      \
		.name = __stringify(function), .handler = hook_handler, .layers = hook_layers, \
		.flags = (hook_flags) + 0 * sizeof((function(VALUES_OF_TYPES types), 0)),      \
		__VA_ARGS__                                                                    \
	}

/*
 * A function that is static, or declared in a header that modules lack. @types lists its parameters
 * up to the last that @hook_handler reads, without const; void * stands for any pointer. They are
 * compared with the kernel's BTF before the hook is attached.
 */
#define PRIVATE_HOOK(function, types, hook_handler, hook_layers, hook_flags, ...)              \
	{                                                                                      \
		.name = __stringify(function), .handler = hook_handler, .layers = hook_layers, \
		.prototype = PROTOTYPE(function, types), .flags = hook_flags, __VA_ARGS__      \
	}
#define PROTOTYPE(function, types)                           \
	(&(struct iotrace_prototype){ __stringify(function), \
				      __stringify types,     \
				      { SIZES_OF_TYPES types } })

/* A function, named by a string, none of whose parameters @hook_handler reads. */
#define BARE_HOOK(symbol, hook_handler, hook_layers, hook_flags, ...)           \
	{                                                                       \
		.name = symbol, .handler = hook_handler, .layers = hook_layers, \
		.flags = hook_flags, __VA_ARGS__                                \
	}

/* The sizeof has the compiler check the probe's prototype against the tracepoint's. */
#define TRACEPOINT_HOOK(tracepoint, function, hook_layers, hook_flags)                      \
	{                                                                                   \
		.name = #tracepoint, .layers = hook_layers, .probe = function,              \
		.flags = (hook_flags) +                                                     \
			 0 * sizeof((check_trace_callback_type_##tracepoint(function), 0)), \
	}

/* On while function hooks take a detour: to be witnessed, or because they could not be detached. */
DECLARE_STATIC_KEY_FALSE(iotrace_hooks_gated);

#ifdef ftrace_argument
void iotrace_gate_direct_hook(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs);

#define HOOKED_CALL_FROM_FTRACE(fregs, parent)                                                     \
	{                                                                                          \
		{ ftrace_argument(fregs, 0), ftrace_argument(fregs, 1), ftrace_argument(fregs, 2), \
		  ftrace_argument(fregs, 3), ftrace_argument(fregs, 4) },                          \
			parent                                                                     \
	}

/*
 * Gives a hot hook an ftrace callback, and so a trampoline, of its own, with @handler inlined. The
 * rest share one, because each takes RCU-tasks grace periods to remove.
 */
#define DEFINE_DIRECT_HOOK(handler)                                                          \
	static void handler##_direct(unsigned long ip, unsigned long parent,                 \
				     struct ftrace_ops *ops, struct ftrace_regs *fregs)      \
	{                                                                                    \
		if (static_branch_unlikely(&iotrace_hooks_gated))                            \
			iotrace_gate_direct_hook(ip, parent, ops, fregs);                    \
		else                                                                         \
			handler(&(const struct hooked_call)HOOKED_CALL_FROM_FTRACE(fregs,    \
										   parent)); \
	}
#define DIRECT_HOOK(handler) handler##_direct
#else
#define DEFINE_DIRECT_HOOK(...)
#define DIRECT_HOOK(...) NULL
#endif

extern const struct iotrace_hook iotrace_task_hooks[], iotrace_call_hooks[];
extern const struct iotrace_hook iotrace_classic_hooks[], iotrace_vfs_hooks[];
extern const struct iotrace_hook iotrace_fsync_hooks[], iotrace_async_hooks[];
extern const struct iotrace_hook iotrace_pagecache_hooks[], iotrace_block_hooks[];
extern const struct iotrace_hook iotrace_name_hooks[], iotrace_meta_hooks[];
extern const struct iotrace_hook iotrace_extent_hooks[], iotrace_device_hooks[];
extern const struct iotrace_hook iotrace_wait_hooks[], iotrace_reclaim_hooks[];

/*
 * Attaches those hooks of @tables, a list that ends in NULL, which the run needs. Returns how many
 * failed; iotrace_hook_state() says which, and why.
 */
int iotrace_hooks_attach(const struct iotrace_hook *const *tables, enum iotrace_attach how);
/* Returns once no handler is running, and none will run again. */
void iotrace_hooks_detach(void);
/* Whether the kernel has refused to detach a hook. If so, no more may be attached. */
bool iotrace_hooks_are_stuck(void);
/* Says which hooks the watched thread has entered since the last call; then watches @thread, if any. */
void iotrace_hooks_witness(const struct task_struct *thread, u8 entered[IOTRACE_HOOKS_MAX]);
/* Whether none of the hooks of @table has failed. */
bool iotrace_hooks_work(const struct iotrace_hook *table);
/* False once @index is past the run's last hook. */
bool iotrace_hook_state(unsigned int index, struct iotrace_hook_state *state);
/* A kprobe does not fire inside another's handler. Adds up how often that happened. */
void iotrace_hooks_missed(u64 missed[IOTRACE_COUNTERS]);

#endif
