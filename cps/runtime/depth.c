// SPDX-License-Identifier: GPL-2.0

#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "depth.h"

#define BUCKET_BITS 12
#define SLOTS_PER_BUCKET 8

static struct cps_slot (*buckets)[SLOTS_PER_BUCKET];
static atomic_long_t unfinished_calls;

static unsigned long holder_of(struct task_struct *task,
			       enum cps_context context)
{
	return (unsigned long)task | context;
}

static struct cps_slot *bucket_of(unsigned long holder)
{
	return buckets[hash_long(holder, BUCKET_BITS)];
}

static __always_inline struct cps_slot *find_slot(unsigned long holder)
{
	struct cps_slot *slot = bucket_of(holder);
	struct cps_slot *end = slot + SLOTS_PER_BUCKET;

	for (; slot < end; slot++)
		if (READ_ONCE(slot->holder) == holder)
			return slot;
	return NULL;
}

struct cps_slot *cps_slot_get(enum cps_context context)
{
	unsigned long holder = holder_of(current, context);
	struct cps_slot *slot = find_slot(holder);

	if (slot)
		return slot;

	/* Only the holder claims for itself, so it cannot get two. */
	slot = bucket_of(holder);
	for (int i = 0; i < SLOTS_PER_BUCKET; i++, slot++)
		if (!READ_ONCE(slot->holder) &&
		    !cmpxchg(&slot->holder, 0, holder))
			return slot;
	return NULL;
}

void cps_slot_put(struct cps_slot *slot)
{
	/* Pairs with the next holder's cmpxchg(): it finds a depth of 0. */
	if (!slot->depth)
		smp_store_release(&slot->holder, 0);
}

unsigned long cps_depth_unfinished(void)
{
	return atomic_long_read(&unfinished_calls);
}

#ifdef CONFIG_TRACEPOINTS
static struct tracepoint *task_free_tracepoint;

/*
 * A task that ends inside a traced call, as in kthread_complete_and_exit(),
 * would leave its depth to the next task at that address.
 */
static void task_freed(void *unused, struct task_struct *task)
{
	struct cps_slot *slot = find_slot(holder_of(task, CPS_CONTEXT_TASK));

	if (!slot)
		return;
	atomic_long_add(slot->depth, &unfinished_calls);
	slot->depth = 0;
	cps_slot_put(slot);
}

static void pick_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_process_free"))
		task_free_tracepoint = tracepoint;
}

static int watch_tasks(void)
{
	for_each_kernel_tracepoint(pick_tracepoint, NULL);
	if (!task_free_tracepoint) {
		pr_err("this kernel lacks the sched_process_free tracepoint\n");
		return -ENOENT;
	}
	return tracepoint_probe_register(task_free_tracepoint, task_freed,
					 NULL);
}

static void unwatch_tasks(void)
{
	tracepoint_probe_unregister(task_free_tracepoint, task_freed, NULL);
	tracepoint_synchronize_unregister();
}
#else
static int watch_tasks(void)
{
	return 0;
}

static void unwatch_tasks(void)
{
}
#endif

int cps_depth_init(void)
{
	int ret;

	buckets = vzalloc(sizeof(*buckets) << BUCKET_BITS);
	if (!buckets)
		return -ENOMEM;
	ret = watch_tasks();
	if (ret)
		vfree(buckets);
	return ret;
}

void cps_depth_exit(void)
{
	unwatch_tasks();
	vfree(buckets);
}
