// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "depth.h"
#include "held.h"

struct cps_bucket *cps_buckets;
static atomic_long_t unfinished_calls;

struct cps_slot *cps_slot_get(unsigned long holder)
{
	struct cps_bucket *bucket = cps_bucket_of(holder);
	struct cps_slot *slot = cps_slot_find(holder);

	if (slot)
		return slot;
	if (!cmpxchg(&bucket->first.holder, 0, holder))
		return &bucket->first;
	for (int i = 0; i < ARRAY_SIZE(bucket->spares); i++) {
		slot = &bucket->spares[i];
		if (cmpxchg(&slot->holder, 0, holder))
			continue;
		slot->is_spare = true;
		atomic_inc(&bucket->spares_held);
		return slot;
	}
	return NULL;
}

void cps_slot_put_spare(struct cps_slot *slot)
{
	atomic_dec(&cps_bucket_of(slot->holder)->spares_held);
	/* As in cps_slot_put_first(). */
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
	struct cps_slot *slot = cps_slot_find((unsigned long)task | CPS_CONTEXT_TASK);

	if (!slot)
		return;
	atomic_long_add(slot->depth, &unfinished_calls);
	if (slot->held)
		cps_held_clear(slot);
	slot->depth = 0;
	slot->root_depth = 0;
	slot->below_generation = 0;
	cps_slot_put(slot);
}

static void pick_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_process_free"))
		task_free_tracepoint = tracepoint;
}

static int watch_tasks(void)
{
	for_each_kernel_tracepoint(pick_tracepoint, NULL)
		;
	if (!task_free_tracepoint) {
		pr_err("this kernel lacks the sched_process_free tracepoint\n");
		return -ENOENT;
	}
	return tracepoint_probe_register(task_free_tracepoint, task_freed, NULL);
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

	cps_buckets = vzalloc(sizeof(*cps_buckets) << CPS_BUCKET_BITS);
	if (!cps_buckets)
		return -ENOMEM;
	ret = watch_tasks();
	if (ret)
		vfree(cps_buckets);
	return ret;
}

void cps_depth_exit(void)
{
	unwatch_tasks();
	vfree(cps_buckets);
}
