// SPDX-License-Identifier: GPL-2.0
/* What a lack of memory costs a call: time spent freeing some, and pages that must be read again. */
#include <linux/memcontrol.h>
#include <linux/swap.h>
#include <trace/events/vmscan.h>

#include "filter.h"
#include "hook.h"
#include "names.h"
#include "tasks.h"

static void on_reclaim_begin(void *unused, RECLAIM_BEGIN_PARAMETERS)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = cpu->task;

	if (READ_ONCE(task->owner) == current && iotrace_is_timed(task))
		task->wait.reclaiming_since = iotrace_clock_now(&cpu->clock);
	iotrace_leave(interrupts);
}

static void on_reclaim_end(void *unused, RECLAIM_END_PARAMETERS)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_find(current);

	if (task && task->wait.reclaiming_since) {
		iotrace_record_reclaiming(cpu, task);
		task->wait.reclaiming_since = 0;
	}
	iotrace_leave(interrupts);
}

/* Finds the nearest cgroup of the current thread that is within an eighth of its memory limit. */
static void describe_limit(struct iotrace_record *record)
{
#ifdef CONFIG_MEMCG
	const struct cgroup *own = task_dfl_cgroup(current);
	struct mem_cgroup *group;

	if (mem_cgroup_disabled())
		return;
	group = mem_cgroup_from_css(task_css(current, memory_cgrp_id));
	for (; group && group->css.cgroup->root == own->root; group = parent_mem_cgroup(group)) {
		unsigned long limit = min(READ_ONCE(group->memory.max),
					  READ_ONCE(group->memory.high));

		if (page_counter_read(&group->memory) < limit - limit / 8)
			continue;
		record->refault.limit = (u64)limit << PAGE_SHIFT;
		record->refault.levels_up = max(own->level - group->css.cgroup->level, 0);
		return;
	}
#endif
}

/* Readahead adds its folios one by one, so they are counted in one record while that is held. */
static void record_refault(struct iotrace_cpu *cpu, struct iotrace_task *task, unsigned long pages)
{
	struct iotrace_record *record = iotrace_held(cpu);

	if (record && record->type == IOTRACE_REFAULT && record->task == task->slot) {
		record->refault.pages += pages;
		return;
	}
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_REFAULT, 0, 0);
	if (!record)
		return;
	record->refault.pages = pages;
	rcu_read_lock();
	describe_limit(record);
	rcu_read_unlock();
	iotrace_hold(cpu, record);
}

/* The kernel leaves a mark where reclaim took a page, and none for a truncation or drop_caches. */
static void on_refault(const struct hooked_call *hooked)
{
	struct folio *folio = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (folio_test_swapbacked(folio) || !folio->mapping || !folio->mapping->host ||
	    !S_ISREG(folio->mapping->host->i_mode) ||
	    !iotrace_wants_device_of(folio->mapping->host))
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_LINKS);
	if (task)
		record_refault(cpu, task, folio_nr_pages(folio));
	iotrace_leave(interrupts);
}

#define RECLAIM_HOOK(tracepoint, function)                        \
	TRACEPOINT_HOOK(tracepoint, function, IOTRACE_LAYER_WAIT, \
			HOOK_FULL | HOOK_FOR_RESULTS | HOOK_BOOKS)

const struct iotrace_hook iotrace_reclaim_hooks[] = {
	RECLAIM_HOOK(mm_vmscan_direct_reclaim_end, on_reclaim_end),
	RECLAIM_HOOK(mm_vmscan_direct_reclaim_begin, on_reclaim_begin),
#ifdef CONFIG_MEMCG
	RECLAIM_HOOK(mm_vmscan_memcg_reclaim_end, on_reclaim_end),
	RECLAIM_HOOK(mm_vmscan_memcg_reclaim_begin, on_reclaim_begin),
#endif
	PRIVATE_HOOK(workingset_refault, (struct folio *), on_refault, IOTRACE_LAYER_WAIT,
		     HOOK_FULL | HOOK_FOR_RESULTS | HOOK_BOOKS),
	{}
};
