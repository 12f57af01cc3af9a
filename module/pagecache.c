// SPDX-License-Identifier: GPL-2.0
/*
 * Which pages are asked for, and which are fetched. The reader works out from the two what was a
 * hit, a miss or wasted readahead.
 */
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/pipe_fs_i.h>
#include <linux/rmap.h>
#include <linux/uio.h>

#include "filter.h"
#include "hook.h"
#include "names.h"
#include "tasks.h"

/* How many folios to look up before leaving it to the reader to see what was fetched. */
#define PRESENCE_LOOKUPS 64
/* How far to follow a batch that its file system widens, each way. */
#define WIDENING_MAX 1024

struct page_run {
	u8 type;
	u16 flags;
	const struct file *file;
	pgoff_t first, count;
};

/* Adds @run to the record before it, if that is held and ends where @run begins. */
static bool extend_held(struct iotrace_cpu *cpu, const struct iotrace_task *task, u32 file,
			const struct page_run *run)
{
	struct iotrace_record *held = iotrace_held(cpu);

	if (!held || held->type != run->type || held->task != task->slot ||
	    held->pages.file != file || held->pages.first + held->pages.count != run->first)
		return false;
	held->pages.count += run->count;
	return true;
}

static enum iotrace_counter counter_of(const struct page_run *run)
{
	return run->type == IOTRACE_FAULT ? IOTRACE_COUNT_LINKS : IOTRACE_COUNT_CACHE;
}

static __always_inline int slot_of(struct iotrace_cpu *cpu, const struct page_run *run)
{
	const struct file *file = run->file;

	return iotrace_file_slot(cpu, file, &file->f_path, file_inode(file), counter_of(run));
}

static void record_run(struct iotrace_cpu *cpu, struct iotrace_task *task, int slot,
		       const struct page_run *run)
{
	struct iotrace_record *record;

	if (slot < 0)
		return;
	if ((run->flags & IOTRACE_PAGES_SAME_FAULT) && extend_held(cpu, task, slot, run))
		return;
	record = iotrace_reserve_for(cpu, task, counter_of(run), run->type, 0, run->flags);
	if (!record)
		return;
	record->pages.first = run->first;
	record->pages.count = run->count;
	record->pages.file = slot;
	/* One fault maps many pages, one call at a time. */
	if (run->type == IOTRACE_MAP)
		iotrace_hold(cpu, record);
	else
		iotrace_commit(cpu, record);
}

static void record_for_current(const struct page_run *run)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_CACHE);

	if (task)
		record_run(cpu, task, slot_of(cpu, run), run);
	iotrace_leave(interrupts);
}

/*
 * As xa_load(), in a third of the instructions: with interrupts off the tree's nodes cannot be freed,
 * and a search that meets a change need not begin again. What it gives may be no folio.
 */
static __always_inline void *peek_page(struct address_space *mapping, pgoff_t index)
{
	void *entry = rcu_dereference_sched(mapping->i_pages.xa_head);

	if (!xa_is_node(entry))
		return index ? NULL : entry;
	if (index >> xa_to_node(entry)->shift > XA_CHUNK_MASK)
		return NULL;
	for (;;) {
		const struct xa_node *node = xa_to_node(entry);
		unsigned int shift = node->shift;

		entry = rcu_dereference_sched(node->slots[index >> shift & XA_CHUNK_MASK]);
		if (xa_is_sibling(entry))
			return rcu_dereference_sched(node->slots[xa_to_sibling(entry)]);
		if (!shift || !xa_is_node(entry))
			return entry;
	}
}

/* Holds no reference, so a folio may go meanwhile; the answer is a hint of that instant. */
static __always_inline bool all_present(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	if (last - first >= PRESENCE_LOOKUPS)
		return false;
	for (pgoff_t index = first; index <= last; index++) {
		struct folio *folio = peek_page(mapping, index);

		if (!folio || xa_is_value(folio) || xa_is_internal(folio) ||
		    !folio_test_uptodate(folio))
			return false;
	}
	return true;
}

/*
 * Ends the thread's held read, which awaits no result, if it is for just these bytes and all of them
 * are in the cache. That saves a record.
 */
static __always_inline bool fold_demand(struct iotrace_cpu *cpu, const struct file *file,
					loff_t offset, size_t bytes)
{
	struct iotrace_record *held = iotrace_held(cpu);
	struct address_space *mapping = file->f_mapping;

	if (!held || held->type != IOTRACE_READ || cpu->held_read != file ||
	    READ_ONCE(cpu->task->owner) != current || held->task != cpu->task->slot ||
	    held->call.offset != offset || held->call.size != bytes || !bytes ||
	    offset + bytes > i_size_read(mapping->host) ||
	    !all_present(mapping, offset >> PAGE_SHIFT, (offset + bytes - 1) >> PAGE_SHIFT))
		return false;
	held->flags |= IOTRACE_CALL_ENDED | IOTRACE_CALL_NO_VALUE | IOTRACE_CALL_CACHED;
	iotrace_publish(cpu, held + 1);
	return true;
}

static noinline void record_demand(const struct file *file, loff_t offset, size_t bytes)
{
	struct address_space *mapping = file->f_mapping;
	struct page_run run = { .type = IOTRACE_DEMAND, .file = file };
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_CACHE);
	loff_t size = i_size_read(mapping->host);
	int slot;

	if (!task || !bytes || offset < 0 || offset >= size || !iotrace_mapping_is_cache(mapping))
		goto out;
	slot = slot_of(cpu, &run);
	if (slot < 0)
		goto out;
	bytes = min_t(u64, bytes, size - offset);
	run.first = offset >> PAGE_SHIFT;
	run.count = ((offset + bytes - 1) >> PAGE_SHIFT) - run.first + 1;
	/* With no result to come, the reader could not tell when to stop waiting for a fetch. */
	if (!task->calling && all_present(mapping, run.first, run.first + run.count - 1))
		run.flags = IOTRACE_PAGES_PRESENT;
	record_run(cpu, task, slot, &run);
out:
	iotrace_leave(interrupts);
}

static noinline void fold_or_record_demand(const struct file *file, loff_t offset, size_t bytes)
{
	unsigned long interrupts;
	bool folded = fold_demand(iotrace_enter(&interrupts), file, offset, bytes);

	iotrace_leave(interrupts);
	if (!folded && iotrace_wants_device_of(file_inode(file)))
		record_demand(file, offset, bytes);
}

static __always_inline void on_read(const struct hooked_call *hooked)
{
	const struct kiocb *kiocb = hook_pointer(hooked, 0);
	struct iotrace_task *task = this_cpu_read(iotrace_cpus.task);

	/*
	 * When it is the whole of a recorded call, the result says which pages it read. Only this
	 * thread touches these fields, so interrupts may stay on.
	 */
	if (likely(task->file == kiocb->ki_filp && READ_ONCE(task->owner) == current &&
		   task->offset == kiocb->ki_pos))
		task->result_flags = IOTRACE_CALL_CACHED;
	else if (iotrace_current_is_rejected())
		return;
	else if (!iotrace_filter.results)
		fold_or_record_demand(kiocb->ki_filp, kiocb->ki_pos,
				      iov_iter_count(hook_pointer(hooked, 1)));
	else if (iotrace_wants_device_of(file_inode(kiocb->ki_filp)))
		record_demand(kiocb->ki_filp, kiocb->ki_pos,
			      iov_iter_count(hook_pointer(hooked, 1)));
}

DEFINE_DIRECT_HOOK(on_read)

#ifdef HAVE_FILEMAP_SPLICE_READ
static void on_splice_read(const struct hooked_call *hooked)
{
	const struct pipe_inode_info *pipe = hook_pointer(hooked, 2);
	loff_t offset = *(const loff_t *)hook_pointer(hooked, 1);
	unsigned int used = pipe_occupancy(pipe->head, pipe->tail);

	/* It takes one page for each free slot of the pipe. */
	if (used < pipe->max_usage)
		record_demand(hook_pointer(hooked, 0), offset,
			      min_t(size_t, hooked->argument[3],
				    (pipe->max_usage - used) * PAGE_SIZE - offset_in_page(offset)));
}
#endif

/* A file system reads its metadata in the same ways, but not through the file's own mapping. */
static void record_fetch(const struct file *file, const struct address_space *mapping,
			 pgoff_t first, pgoff_t count)
{
	pgoff_t end;

	if (!file || file->f_mapping != mapping || !iotrace_mapping_is_cache(mapping))
		return;
	/* A large folio may reach past the end of the file. */
	end = DIV_ROUND_UP(i_size_read(mapping->host), PAGE_SIZE);
	if (count && first < end)
		record_for_current(&(struct page_run){ IOTRACE_FETCH, 0, file, first,
						       min(count, end - first) });
}

/* Once for each batch of folios that readahead has added, however large they are. */
static void on_read_pages(const struct hooked_call *hooked)
{
	struct readahead_control *batch = hook_pointer(hooked, 0);

	record_fetch(batch->file, batch->mapping, readahead_index(batch), readahead_count(batch));
}

static bool is_absent(struct address_space *mapping, pgoff_t index)
{
	void *entry = xa_load(&mapping->i_pages, index);

	return !entry || xa_is_value(entry);
}

/*
 * squashfs and others widen a batch to whole blocks of theirs, after read_pages() was entered. The
 * kernel goes backwards and then forwards, and gives up at the first page that is there.
 */
static void on_readahead_expand(const struct hooked_call *hooked)
{
	struct readahead_control *batch = hook_pointer(hooked, 0);
	pgoff_t first = readahead_index(batch), end = first + readahead_count(batch);
	pgoff_t wanted_first = hooked->argument[1] >> PAGE_SHIFT;
	pgoff_t wanted_end = DIV_ROUND_UP(hooked->argument[1] + hooked->argument[2], PAGE_SIZE);
	pgoff_t before = 0, after = 0;

	while (first - before > wanted_first && before < WIDENING_MAX &&
	       is_absent(batch->mapping, first - before - 1))
		before++;
	while (first - before <= wanted_first && end + after < wanted_end && after < WIDENING_MAX &&
	       is_absent(batch->mapping, end + after))
		after++;
	record_fetch(batch->file, batch->mapping, first - before, before);
	record_fetch(batch->file, batch->mapping, end, after);
}

static void on_read_folio(const struct hooked_call *hooked)
{
	struct folio *folio = hook_pointer(hooked, 2);

	record_fetch(hook_pointer(hooked, 0), folio->mapping, folio->index, folio_nr_pages(folio));
}

static void record_fault(u8 type, u16 flags, const struct vm_area_struct *area,
			 unsigned long fault_address, pgoff_t first, pgoff_t count)
{
	struct page_run run = { type, flags, area->vm_file, first, count };
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!run.file || !iotrace_mapping_is_cache(run.file->f_mapping))
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_CACHE);
	if (task) {
		unsigned long fault = fault_address + iotrace_faults_ended();

		task->in_fault = type == IOTRACE_FAULT;
		task->wait.faults_before = iotrace_faults_ended();
		run.flags |= task->last_fault == fault ? IOTRACE_PAGES_SAME_FAULT : 0;
		task->last_fault = fault;
		record_run(cpu, task, slot_of(cpu, &run), &run);
	}
	iotrace_leave(interrupts);
}

static void on_fault(const struct hooked_call *hooked)
{
	const struct vm_fault *fault = hook_pointer(hooked, 0);
	bool stores = (fault->flags & FAULT_FLAG_WRITE) && (fault->vma->vm_flags & VM_SHARED);

	record_fault(IOTRACE_FAULT, stores ? IOTRACE_PAGES_STORE : 0, fault->vma, fault->address,
		     fault->pgoff, 1);
}

static void on_map_pages(const struct hooked_call *hooked)
{
	const struct vm_fault *fault = hook_pointer(hooked, 0);

	record_fault(IOTRACE_MAP, 0, fault->vma, fault->address,
		     linear_page_index(fault->vma, map_pages_address(hooked->argument)),
		     map_pages_count(hooked->argument));
}

#if defined(CONFIG_TRANSPARENT_HUGEPAGE) && defined(HAVE_RMAP_PMD)
#define MAP_HUGE_FUNCTION folio_add_file_rmap_pmd
#define MAP_HUGE_PARAMETERS struct folio *, struct page *, struct vm_area_struct *

static void on_map_huge(const struct hooked_call *hooked)
{
	const struct vm_area_struct *area = hook_pointer(hooked, 2);
	const struct folio *folio = hook_pointer(hooked, 0);

	/* Migration maps folios too, in other processes. */
	if (area->vm_mm == current->mm)
		record_fault(IOTRACE_MAP, 0, area, folio->index, folio->index, HPAGE_PMD_NR);
}
#elif defined(CONFIG_TRANSPARENT_HUGEPAGE)
#define MAP_HUGE_FUNCTION do_set_pmd
#define MAP_HUGE_PARAMETERS struct vm_fault *, struct page *

/* It has yet to decide, so make its tests: otherwise it falls back to small pages. */
static void on_map_huge(const struct hooked_call *hooked)
{
	const struct vm_fault *fault = hook_pointer(hooked, 0);
	struct folio *folio = page_folio((struct page *)hook_pointer(hooked, 1));
	struct vm_area_struct *area = fault->vma;

	if (folio_order(folio) == HPAGE_PMD_ORDER && !(area->vm_flags & VM_NOHUGEPAGE) &&
	    !test_bit(MMF_DISABLE_THP, &area->vm_mm->flags) &&
	    transhuge_vma_suitable(area, fault->address & HPAGE_PMD_MASK))
		record_fault(IOTRACE_MAP, 0, area, fault->address, folio->index, HPAGE_PMD_NR);
}
#endif

const struct iotrace_hook iotrace_pagecache_hooks[] = {
	PUBLIC_HOOK(filemap_read, (struct kiocb *, struct iov_iter *, ssize_t), on_read,
		    IOTRACE_LAYER_CACHE, HOOK_FULL, .direct = DIRECT_HOOK(on_read)),
	PUBLIC_HOOK(MAP_PAGES_FUNCTION, (MAP_PAGES_PARAMETERS), on_map_pages, IOTRACE_LAYER_CACHE,
		    HOOK_FULL),
	PRIVATE_HOOK(read_pages, (struct readahead_control *), on_read_pages, IOTRACE_LAYER_CACHE,
		     HOOK_FULL),
	PUBLIC_HOOK(readahead_expand, (struct readahead_control *, loff_t, size_t),
		    on_readahead_expand, IOTRACE_LAYER_CACHE, HOOK_FULL),
	PUBLIC_HOOK(filemap_fault, (struct vm_fault *), on_fault, IOTRACE_LAYER_CACHE,
		    HOOK_FULL | HOOK_BOOKS),
#ifdef HAVE_FILEMAP_SPLICE_READ
	PUBLIC_HOOK(filemap_splice_read,
		    (struct file *, loff_t *, struct pipe_inode_info *, size_t, unsigned int),
		    on_splice_read, IOTRACE_LAYER_CACHE, HOOK_FULL),
#endif
	PRIVATE_HOOK(filemap_read_folio, (struct file *, void *, struct folio *), on_read_folio,
		     IOTRACE_LAYER_CACHE, HOOK_FULL),
#ifdef MAP_HUGE_FUNCTION
	PUBLIC_HOOK(MAP_HUGE_FUNCTION, (MAP_HUGE_PARAMETERS), on_map_huge, IOTRACE_LAYER_CACHE,
		    HOOK_FULL),
#endif
	{}
};
