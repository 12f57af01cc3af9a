// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include "hook.h"

#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/module.h>

#include "filter.h"

/* ftrace calls from the first few instructions of a function. */
#define ENTRY_BYTES 16

static char fail_hook[sizeof_field(struct iotrace_hook_state, name)];
module_param_string(fail_hook, fail_hook, sizeof(fail_hook), 0600);
MODULE_PARM_DESC(fail_hook, "Treat the hook of this name as missing from the kernel, for tests");

static char bypass_hook[sizeof_field(struct iotrace_hook_state, name)];
module_param_string(bypass_hook, bypass_hook, sizeof(bypass_hook), 0600);
MODULE_PARM_DESC(bypass_hook, "Attach the hook of this name where no call passes, for tests");

static bool fail_detach;
module_param(fail_detach, bool, 0600);
MODULE_PARM_DESC(fail_detach, "Act as if ftrace refused to detach, until reboot, for tests");

static bool unchecked_hooks;
module_param(unchecked_hooks, bool, 0644);
MODULE_PARM_DESC(
	unchecked_hooks,
	"Hook functions whose parameters cannot be checked; a wrong one crashes the kernel");

/* Where bypass_hook goes. Only the kernel's own last resort for a bad file would call it. */
#define DECOY_FUNCTION "bad_file_open"

struct attachment {
	const struct iotrace_hook *hook;
	enum iotrace_attach how;
	int error;
	bool refused; /* for its verdict, so no mechanism may attach it */
	bool entered; /* by the watched thread */
	struct tracepoint *tracepoint;
	/* With ftrace it stays disabled, having served to find the function. */
	struct kprobe kprobe;
#ifdef ftrace_argument
	struct ftrace_ops own_ops;
	struct ftrace_ops *ops;
#endif
};

/* Guarded by the session's lock. */
static struct attachment attachments[IOTRACE_HOOKS_MAX];
static unsigned int attachment_count;

#define for_each_attachment(a, first) \
	for (struct attachment *a = first; a < attachments + attachment_count; a++)

DEFINE_STATIC_KEY_FALSE(iotrace_hooks_gated);
static const struct task_struct *watched;
static bool stuck;

static void run_gated(struct attachment *a, const struct hooked_call *call)
{
	/* What the handlers work on has been freed. */
	if (READ_ONCE(stuck))
		return;
	if (current == READ_ONCE(watched) && in_task())
		a->entered = true;
	a->hook->handler(call);
}

static __always_inline void run_handler(struct attachment *a, const struct hooked_call *call)
{
	if (static_branch_unlikely(&iotrace_hooks_gated))
		run_gated(a, call);
	else
		a->hook->handler(call);
}

#ifdef ftrace_argument
static struct ftrace_ops shared_ops;

void iotrace_gate_direct_hook(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs)
{
	const struct hooked_call call = HOOKED_CALL_FROM_FTRACE(fregs, parent);

	run_gated(container_of(ops, struct attachment, own_ops), &call);
}

/*
 * A hash table of the hooks that share it. ftrace reports an address a little past the function's,
 * so a hook is entered under each line of ENTRY_BYTES that such an address could lie in.
 */
#define SHARED_BITS 10
static struct shared_hook {
	unsigned long line, address;
	struct attachment *attachment;
} shared_hooks[BIT(SHARED_BITS) + 2 * IOTRACE_HOOKS_MAX + 1] __read_mostly;

static __always_inline struct shared_hook *first_shared_hook(unsigned long line)
{
	return &shared_hooks[hash_32(line, SHARED_BITS)];
}

static void dispatch(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
		     struct ftrace_regs *fregs)
{
	const struct hooked_call call = HOOKED_CALL_FROM_FTRACE(fregs, parent);
	unsigned long line = ip / ENTRY_BYTES;

	/* Two tables may hook one function, so the search goes on after a match. */
	for (const struct shared_hook *hook = first_shared_hook(line);
	     smp_load_acquire(&hook->attachment); hook++) /* Pairs with share_hook(). */
		if (hook->line == line && ip - hook->address < ENTRY_BYTES)
			run_handler(hook->attachment, &call);
}

static void share_hook(struct attachment *a, unsigned long line)
{
	struct shared_hook *shared = first_shared_hook(line);

	while (shared->attachment)
		shared++;
	shared->line = line;
	shared->address = (unsigned long)a->kprobe.addr;
	/* Pairs with dispatch(), which may be running for an earlier table. */
	smp_store_release(&shared->attachment, a);
}

/* An ops with an empty filter would hook every function, so only those with a->ops are used. */
static void add_to_ftrace(struct attachment *a)
{
	struct ftrace_ops *ops = a->hook->direct ? &a->own_ops : &shared_ops;
	unsigned long address = (unsigned long)a->kprobe.addr;

	a->error = ftrace_set_filter_ip(ops, address, 0, 0);
	if (a->error)
		return;
	ops->func = a->hook->direct ?: dispatch;
	ops->flags |= FTRACE_OPS_FL_PERMANENT | FTRACE_ARGUMENT_FLAGS;
	a->ops = ops;
	if (a->hook->direct)
		return;
	share_hook(a, address / ENTRY_BYTES);
	if (address % ENTRY_BYTES)
		share_hook(a, address / ENTRY_BYTES + 1);
}

static void register_with_ftrace(struct attachment *first)
{
	for_each_attachment(a, first)
		if (!a->error && !a->hook->probe)
			add_to_ftrace(a);
	for_each_attachment(a, first)
		if (a->ops && !(a->ops->flags & FTRACE_OPS_FL_ENABLED))
			a->error = register_ftrace_function(a->ops);
}

/* ftrace refuses once it has met a bug of its own and shut down, and then @ops may stay in use. */
static int release_ops(struct ftrace_ops *ops)
{
	int error = 0;

	if (ops->flags & FTRACE_OPS_FL_ENABLED)
		error = READ_ONCE(fail_detach) ? -ENODEV : unregister_ftrace_function(ops);
	if (error)
		return error;
	if (ops->flags & FTRACE_OPS_FL_INITIALIZED)
		ftrace_free_filter(ops);
	memset(ops, 0, sizeof(*ops));
	return 0;
}

static int unregister_from_ftrace(void)
{
	int error = release_ops(&shared_ops);

	if (!error)
		memset(shared_hooks, 0, sizeof(shared_hooks));
	for_each_attachment(a, attachments)
		error = release_ops(&a->own_ops) ?: error;
	return error;
}
#else
static void register_with_ftrace(struct attachment *first)
{
	for_each_attachment(a, first)
		if (!a->error && !a->hook->probe)
			a->error = -EOPNOTSUPP;
}

static int unregister_from_ftrace(void)
{
	return 0;
}
#endif

static int on_kprobe(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct hooked_call call = { .caller = kprobe_caller(regs) };

	for (int i = 0; i < HOOK_ARGUMENTS; i++)
		call.argument[i] = regs_get_kernel_argument(regs, i);
	run_handler(container_of(kprobe, struct attachment, kprobe), &call);
	return 0;
}

static const char *name_to_find(const struct iotrace_hook *hook)
{
	if (sysfs_streq(hook->name, bypass_hook))
		return DECOY_FUNCTION;
	return sysfs_streq(hook->name, fail_hook) ? "iotrace_no_such_hook" : hook->name;
}

/*
 * By exact name, so never a clone such as .isra, whose arguments differ. ftrace could look it up
 * too, but does so by naming every function in the kernel.
 */
static int find_function(struct attachment *a)
{
	int error;

	a->kprobe.symbol_name = name_to_find(a->hook);
	a->kprobe.pre_handler = on_kprobe;
	a->kprobe.flags = KPROBE_FLAG_DISABLED;
	error = register_kprobe(&a->kprobe);
	if (error)
		a->kprobe.addr = NULL;
	return error;
}

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct attachment *a = data;

	if (!strcmp(tracepoint->name, name_to_find(a->hook)))
		a->tracepoint = tracepoint;
}

/* Most of the tracepoints are not exported. */
static int attach_tracepoint(struct attachment *a)
{
	a->how = IOTRACE_ATTACH_TRACEPOINT;
	for_each_kernel_tracepoint(match_tracepoint, a)
		;
	if (!a->tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(a->tracepoint, a->hook->probe, NULL);
}

static bool is_needed(const struct iotrace_hook *hook)
{
	unsigned int modes = HOOK_FULL;

	if (iotrace_is_classic())
		modes = HOOK_CLASSIC | (iotrace_filters_processes() ? HOOK_CLASSIC_BY_PROCESS : 0);
	if ((hook->flags & HOOK_FOR_RESULTS) && !iotrace_filter.results)
		return false;
	if (hook->flags & (iotrace_takes_stacks() ? HOOK_WITHOUT_STACKS : HOOK_WITH_STACKS))
		return false;
	return (hook->flags & modes) && (hook->layers & iotrace_filter.layers);
}

/* A handler runs with interrupts off, where a wrong argument would be a wild pointer. */
static int check_verdict(const struct iotrace_prototype *prototype)
{
	if (!prototype || prototype->verdict == IOTRACE_VERDICT_MATCHES ||
	    prototype->verdict == IOTRACE_VERDICT_KNOWN_SERIES)
		return 0;
	if (prototype->verdict == IOTRACE_VERDICT_DIFFERS)
		return -EPROTO;
	return READ_ONCE(unchecked_hooks) ? 0 : -ENODATA;
}

static int add_attachment(const struct iotrace_hook *hook)
{
	struct attachment *a = &attachments[attachment_count];

	if (WARN_ON_ONCE(attachment_count == IOTRACE_HOOKS_MAX))
		return -ENOSPC;
	memset(a, 0, sizeof(*a));
	a->hook = hook;
	a->error = hook->probe ? attach_tracepoint(a) : find_function(a);
	if (!a->error || !(hook->flags & HOOK_OPTIONAL))
		attachment_count++;
	if (!a->error && check_verdict(hook->prototype)) {
		a->error = check_verdict(hook->prototype);
		a->refused = true;
	}
	return 0;
}

int iotrace_hooks_attach(const struct iotrace_hook *const *tables, enum iotrace_attach how)
{
	struct attachment *first = attachments + attachment_count;
	int failures = 0;

	for (; *tables; tables++)
		for (const struct iotrace_hook *hook = *tables; hook->name; hook++)
			if (is_needed(hook) && add_attachment(hook))
				failures++;
	if (how != IOTRACE_ATTACH_KPROBE)
		register_with_ftrace(first);

	for_each_attachment(a, first) {
		bool by_kprobe = how == IOTRACE_ATTACH_KPROBE ||
				 (how == IOTRACE_ATTACH_AUTO && a->error);

		if (!a->hook->probe)
			a->how = by_kprobe ? IOTRACE_ATTACH_KPROBE : IOTRACE_ATTACH_FTRACE;
		if (a->kprobe.addr && by_kprobe && !a->refused)
			a->error = enable_kprobe(&a->kprobe);
		failures += !!a->error;
	}
	return failures;
}

/* The kernel will go on calling us, so the module must stay, and the calls must do nothing. */
static void abandon_hooks(void)
{
	pr_err("the kernel refused to detach a hook; iotrace can neither record nor be unloaded until reboot\n");
	__module_get(THIS_MODULE);
	WRITE_ONCE(stuck, true);
	static_branch_enable(&iotrace_hooks_gated);
	/* A handler can be preempted, but never sleeps. */
	synchronize_rcu_tasks();
}

bool iotrace_hooks_are_stuck(void)
{
	return stuck;
}

static void watch(const struct task_struct *thread)
{
	WRITE_ONCE(watched, thread);
	if (thread)
		static_branch_enable(&iotrace_hooks_gated);
	else
		static_branch_disable(&iotrace_hooks_gated);
}

void iotrace_hooks_witness(const struct task_struct *thread, u8 entered[IOTRACE_HOOKS_MAX])
{
	for_each_attachment(a, attachments) {
		entered[a - attachments] = a->entered;
		a->entered = false;
	}
	watch(thread);
}

void iotrace_hooks_detach(void)
{
	static struct kprobe *kprobes[IOTRACE_HOOKS_MAX];
	int kprobe_count = 0;
	bool failed;

	watch(NULL);
	failed = unregister_from_ftrace();
	for_each_attachment(a, attachments) {
		if (a->kprobe.addr)
			kprobes[kprobe_count++] = &a->kprobe;
		if (a->tracepoint && !a->error)
			tracepoint_probe_unregister(a->tracepoint, a->hook->probe, NULL);
	}
	unregister_kprobes(kprobes, kprobe_count);
	/* That clears the address of a kprobe which it could not disarm. */
	for (int i = 0; i < kprobe_count; i++)
		failed |= !kprobes[i]->addr;
	if (failed)
		abandon_hooks();
	tracepoint_synchronize_unregister();
	attachment_count = 0;
}

bool iotrace_hooks_work(const struct iotrace_hook *table)
{
	for (; table->name; table++)
		for_each_attachment(a, attachments)
			if (a->hook == table && a->error)
				return false;
	return true;
}

static unsigned int layers_served(const struct iotrace_hook *hook)
{
	unsigned int books = HOOK_BOOKS | (iotrace_is_classic() ? HOOK_CLASSIC_BOOKS : 0);

	return hook->flags & books ? 0 : hook->layers & iotrace_filter.layers;
}

bool iotrace_hook_state(unsigned int index, struct iotrace_hook_state *state)
{
	const struct attachment *a = &attachments[index];

	if (index >= attachment_count)
		return false;
	memset(state, 0, sizeof(*state));
	strscpy(state->name, a->hook->name, sizeof(state->name));
	state->layers = layers_served(a->hook);
	state->attach = a->how;
	state->error = a->error;
	return true;
}

static enum iotrace_counter counter_of(unsigned int layers)
{
	if (layers & IOTRACE_LAYER_VFS)
		return IOTRACE_COUNT_VFS;
	if (layers & IOTRACE_LAYER_BLOCK)
		return IOTRACE_COUNT_BLOCK;
	return layers & IOTRACE_LAYER_CACHE ? IOTRACE_COUNT_CACHE : IOTRACE_COUNT_LINKS;
}

void iotrace_hooks_missed(u64 missed[IOTRACE_COUNTERS])
{
	for_each_attachment(a, attachments)
		missed[counter_of(layers_served(a->hook))] += a->kprobe.nmissed;
}
