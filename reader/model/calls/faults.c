// SPDX-License-Identifier: GPL-2.0
/* Page faults on mapped files. */
#include "model/calls/cache.h"
#include "model/calls/operations.h"
#include "model/calls/users.h"

/* The thread's fault that a FAULT or MAP record belongs to, begun if need be. */
static struct open_operation *fault_of(struct calls *calls, const struct page_use *use,
				       bool continued)
{
	struct thread *thread = use->thread;
	const struct operation_arguments arguments = {
		.type = OP_FAULT,
		.via = IOTRACE_VIA_MMAP,
		.offset = use->pages.first << calls->join->page_shift,
		.size = (use->pages.end - use->pages.first) << calls->join->page_shift,
		.has_offset = true,
	};
	struct open_operation *fault = thread->fault;

	if (fault && continued && fault->data == use->file->inode)
		return fault;
	/* It may be inside a call, such as a write from a mapped file, unless that has no end. */
	if (thread->operation && thread->operation->awaits && fault)
		operation_end(calls, fault);
	else if (!thread->operation || !thread->operation->awaits)
		operations_leave(calls, thread);
	fault = operation_begin(calls, thread, use->file, &arguments);
	if (!fault)
		return NULL;
	fault->thread = thread;
	thread->fault = fault;
	list_append(&calls->operations, &fault->by_age);
	return fault;
}

void faults_on_fault(struct calls *calls, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	struct open_operation *fault;
	struct page_use use;

	if (!cache_find_use(calls, cpu, record, &use))
		return;
	fault = fault_of(calls, &use, record->flags & IOTRACE_PAGES_SAME_FAULT);
	if (!fault)
		return;
	fault->asked = use.pages;
	fault->awaits = true;
	fault->view.stores = record->flags & IOTRACE_PAGES_STORE;
	users_add(calls, fault, use.pages);
}

/* The fault stays open, since it may map more. */
void faults_on_map(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct open_operation *fault;
	struct operation *view;
	struct page_use use;

	if (!cache_find_use(calls, cpu, record, &use))
		return;
	count_event(calls->join, cpu, IOTRACE_COUNT_CACHE);
	fault = fault_of(calls, &use, record->flags & IOTRACE_PAGES_SAME_FAULT);
	if (!fault)
		return;
	view = &fault->view;
	cache_use_pages(calls, fault, use.pages);
	view->size = (view->hit_pages + view->miss_pages) << calls->join->page_shift;
	view->has_result = calls->join->has_results;
	view->result = view->has_result ? view->size : 0;
	if (fault->awaits && calls->join->has_results) {
		view->has_latency = true;
		view->latency_ns = calls->join->now - view->start_ns;
	}
	fault->awaits = false;
	users_remove(calls, fault);
}
