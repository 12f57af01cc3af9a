// SPDX-License-Identifier: GPL-2.0
/* What ties a disk's sectors to files: the pages in each bio, and who dirtied them. */
#include "extent.h"

#include <linux/backing-dev.h>
#include <linux/blkdev.h>
#include <linux/iomap.h>
#include <linux/memcontrol.h>
#include <linux/pagemap.h>
#include <trace/events/writeback.h>

#include "filter.h"
#include "hook.h"
#include "names.h"
#include "syscalls.h"

struct extent {
	const struct inode *inode; /* or NULL, and then the flags say what it is */
	struct mem_cgroup *owner; /* of memory that is being swapped out */
	u16 flags;
	u64 offset, bytes;
};

/*
 * The slot of whoever answers for swapping out @owner's memory: the running task if it is making room
 * in its own cgroup, and otherwise the cgroup. The kernel keeps no closer account of anonymous pages.
 */
static u32 swap_origin(struct iotrace_cpu *cpu, struct mem_cgroup *owner)
{
#ifdef CONFIG_MEMCG
	if (!(current->flags & PF_KTHREAD) && mem_cgroup_from_task(current) == owner)
		return cpu->task->slot;
	if (owner->css.cgroup->root == &cgrp_dfl_root)
		return iotrace_cgroup_slot(cpu, owner->css.cgroup);
#endif
	return 0;
}

static void send_extent(struct iotrace_cpu *cpu, u8 type, const struct extent *extent)
{
	u32 origin = unlikely(extent->owner) ? swap_origin(cpu, extent->owner) : 0;
	struct iotrace_record *record;

	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, type, 0, extent->flags, origin);
	if (!record)
		return;
	iotrace_clear_payload(record);
	record->extent.offset = extent->offset;
	record->extent.bytes = extent->bytes;
	if (extent->inode)
		iotrace_extent_identify(record, extent->inode);
	iotrace_commit(cpu, record);
}

/* Whether the task is in a call that reads or writes a file's data. */
static bool is_moving_data(const struct iotrace_task *task)
{
	enum iotrace_syscall syscall = iotrace_syscall(task);

	return syscall == SYSCALL_PWRITEV2 ||
	       (syscall >= SYSCALL_READ_WRITE && syscall <= SYSCALL_COPY_FILE_RANGE);
}

/* File systems read ahead in their device's cache, and flag that as any other readahead. */
static bool is_metadata_read(struct inode *device, bool in_transfer)
{
	return !in_transfer || (READ_ONCE(I_BDEV(device)->bd_holder) &&
				!is_moving_data(this_cpu_read(iotrace_cpus.task)));
}

static __always_inline bool is_in_transfer(struct folio *folio, bool writing)
{
	return writing ? folio_test_writeback(folio) :
			 folio_test_locked(folio) && !folio_test_uptodate(folio);
}

/*
 * A folio's mapping says whose data this is only while the folio itself is being read or written
 * back. Direct I/O uses the caller's buffer, which may map any other file.
 */
static __always_inline struct extent describe(struct folio *folio, size_t offset, size_t bytes,
					      bool writing, bool in_transfer)
{
	struct extent extent = { .flags = IOTRACE_EXTENT_NO_FILE, .bytes = bytes };
	struct address_space *mapping;

	if (in_transfer && folio_test_swapbacked(folio)) {
		extent.flags = IOTRACE_EXTENT_SWAP;
		extent.owner = writing ? folio_memcg(folio) : NULL;
	}
	/* File systems move their own blocks by buffer head, with the folio unlocked. */
	if (!in_transfer && !folio_test_private(folio))
		return extent;
	mapping = iotrace_file_mapping_of(folio);
	if (!mapping || !mapping->host)
		return extent;
	if (S_ISBLK(mapping->host->i_mode) || (in_transfer && S_ISREG(mapping->host->i_mode))) {
		extent.inode = mapping->host;
		extent.flags = 0;
		extent.offset = folio_pos(folio) + offset;
	}
	if (unlikely(S_ISBLK(mapping->host->i_mode)) && !writing &&
	    is_metadata_read(mapping->host, in_transfer))
		extent.flags = IOTRACE_EXTENT_METADATA;
	return extent;
}

static void add_piece(struct iotrace_cpu *cpu, struct extent *pending, const struct extent *piece)
{
	if (pending->inode == piece->inode && pending->flags == piece->flags &&
	    (!piece->inode || pending->offset + pending->bytes == piece->offset)) {
		pending->bytes += piece->bytes;
		if (pending->owner != piece->owner)
			pending->owner = NULL;
		return;
	}
	if (pending->bytes)
		send_extent(cpu, IOTRACE_EXTENT, pending);
	*pending = *piece;
}

static __always_inline struct folio *folio_at(const struct bio_vec *vector, size_t position,
					      size_t *offset)
{
	struct page *page = pfn_to_page(page_to_pfn(vector->bv_page) + PFN_DOWN(position));
	struct folio *folio = page_folio(page);

	*offset = folio_page_idx(folio, page) * PAGE_SIZE + offset_in_page(position);
	return folio;
}

/*
 * Whether the @bytes from @first to the end of @vector are one stretch of its file. A file's pages
 * enter a bio in order, so the last one tells. That keeps the time with interrupts off from growing
 * with the size of a bio.
 */
static bool runs_to_the_end(const struct extent *first, const struct bio_vec *vector, size_t bytes,
			    bool writing)
{
	size_t offset;
	struct folio *folio = folio_at(vector, vector->bv_offset + vector->bv_len - 1, &offset);
	struct extent last = describe(folio, offset, 1, writing, is_in_transfer(folio, writing));

	return last.inode == first->inode && last.flags == first->flags &&
	       last.offset == first->offset + bytes - 1;
}

/* Returns false on meeting a caller's own memory: the rest will be more of the same. */
static bool add_vector(struct iotrace_cpu *cpu, struct extent *pending,
		       const struct bio_vec *vector, bool writing)
{
	size_t start = vector->bv_offset, end = start + vector->bv_len;

	while (start < end) {
		size_t offset;
		struct folio *folio = folio_at(vector, start, &offset);
		size_t bytes = min(end - start, folio_size(folio) - offset);
		struct extent piece = describe(folio, offset, bytes, writing,
					       is_in_transfer(folio, writing));

		if (piece.flags == IOTRACE_EXTENT_NO_FILE && folio_test_swapbacked(folio))
			return false;
		if (end - start > bytes + PAGE_SIZE && piece.inode &&
		    runs_to_the_end(&piece, vector, end - start, writing))
			piece.bytes = end - start;
		add_piece(cpu, pending, &piece);
		start += piece.bytes;
	}
	return true;
}

static bool add_bio(struct iotrace_cpu *cpu, struct extent *pending, struct bio *bio)
{
	struct bvec_iter position;
	struct bio_vec vector;

	/* Direct and journal writes have REQ_IDLE. A journal carries other blocks' folios. */
	if (!bio_has_data(bio) || (bio->bi_opf & REQ_IDLE))
		return false;
	bio_for_each_bvec(vector, bio, position)
		if (!add_vector(cpu, pending, &vector, op_is_write(bio_op(bio))))
			return false;
	return true;
}

noinline void iotrace_send_cached_extents(struct iotrace_cpu *cpu, struct bio *bio, bool chain)
{
	struct extent pending = { .flags = IOTRACE_EXTENT_NO_FILE };

	while (bio && add_bio(cpu, &pending, bio) && chain)
		bio = bio->bi_next;
	if (pending.flags != IOTRACE_EXTENT_NO_FILE)
		send_extent(cpu, IOTRACE_EXTENT, &pending);
}

#ifdef HAVE_RW_PAGE
void iotrace_send_folio_extent(struct iotrace_cpu *cpu, struct folio *folio, bool writing)
{
	struct extent extent = describe(folio, 0, folio_size(folio), writing, true);

	send_extent(cpu, IOTRACE_EXTENT, &extent);
}
#endif

static void send_direct_extent(struct iotrace_cpu *cpu, const struct iotrace_task *task)
{
	struct iotrace_record *record;

	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_EXTENT, 0, IOTRACE_EXTENT_DIRECT,
				 0);
	if (!record)
		return;
	iotrace_clear_payload(record);
	record->extent.offset = task->direct.offset;
	record->extent.bytes = task->direct.bytes;
	record->extent.ino = task->direct.ino;
	record->extent.dev = task->direct.dev;
	record->extent.generation = task->direct.generation;
	iotrace_commit(cpu, record);
}

/* Direct I/O to a device nearly always begins with an idle page of the caller's own. */
static bool begins_with_own_memory(struct bio *bio)
{
	struct folio *folio;

	if (!bio_has_data(bio))
		return false;
	folio = page_folio(bio_page(bio));
	return folio_test_swapbacked(folio) && !folio_test_locked(folio) &&
	       !folio_test_writeback(folio);
}

static bool is_expected(const struct iotrace_task *task, const struct bio *bio)
{
#ifdef HAVE_SIMPLE_DIRECT_READ
	if (task->direct.end_sector == bio_end_sector(bio) && bio_op(bio) == REQ_OP_READ)
		return true;
#endif
	return task->direct.bio == bio;
}

void iotrace_send_extents(struct iotrace_cpu *cpu, struct iotrace_task *task, struct bio *bio)
{
	if (is_expected(task, bio) && task->direct.bytes == bio->bi_iter.bi_size) {
		task->direct.bio = NULL;
		task->direct.end_sector = 0;
		send_direct_extent(cpu, task);
	} else if (!begins_with_own_memory(bio)) {
		iotrace_send_cached_extents(cpu, bio, false);
	}
}

#ifdef CONFIG_FS_IOMAP
static __always_inline void expect_direct(const struct inode *inode, loff_t offset, u32 bytes,
					  const struct bio *bio, sector_t end_sector)
{
	unsigned long interrupts;
	struct iotrace_task *task = iotrace_task_current(iotrace_enter(&interrupts),
							 IOTRACE_COUNT_LINKS);

	if (task) {
		task->direct.bio = bio;
		task->direct.end_sector = end_sector;
		task->direct.bytes = bytes;
		task->direct.offset = offset;
		task->direct.ino = inode->i_ino;
		task->direct.dev = inode->i_sb->s_dev;
		task->direct.generation = iotrace_generation(inode);
	}
	iotrace_leave(interrupts);
}

/* The one place that knows both a direct bio and its offset in the file, holes skipped. */
static void on_direct_bio(const struct hooked_call *hooked)
{
	const struct iomap_iter *range = hook_pointer(hooked, 0);
	struct bio *bio = hook_pointer(hooked, 2);

	expect_direct(range->inode, hooked->argument[3], bio->bi_iter.bi_size, bio, 0);
	/* btrfs cuts it into clones, and may leave those to a worker that computes checksums. */
	if (range->inode->i_sb->s_magic == BTRFS_SUPER_MAGIC && bio->bi_bdev)
		iotrace_record_prepared(bio);
}

#ifdef HAVE_SIMPLE_DIRECT_READ
/*
 * Reads of one block go around that place. Faulting the caller's buffer in may read other data
 * first, so the next bio need not be this one.
 */
static void on_simple_direct_read(const struct hooked_call *hooked)
{
	const struct iomap_iter *range = hook_pointer(hooked, 2);

	if (range->iomap.type == IOMAP_MAPPED)
		expect_direct(range->inode, range->pos, range->len, NULL,
			      get_start_sect(range->iomap.bdev) +
				      iomap_sector(&range->iomap, range->pos + range->len));
}
#endif
#endif

static bool holds_file_data(const struct inode *inode)
{
	return inode && (S_ISREG(inode->i_mode) || S_ISBLK(inode->i_mode)) &&
	       inode_to_bdi((struct inode *)inode) != &noop_backing_dev_info;
}

/* For every process, whatever the filters: otherwise an earlier writer would be blamed. */
static void on_dirty_folio(void *unused, struct folio *folio, struct address_space *mapping)
{
	const struct inode *inode = mapping ? mapping->host : NULL;
	struct iotrace_record *record;
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	/* Direct reads dirty their buffers from an interrupt, in no task's name. */
	if (!in_task() || !holds_file_data(inode) || !iotrace_wants_device_of(inode))
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_current(cpu, IOTRACE_COUNT_LINKS);
	/* A file system dirties its device's pages all the time, and those are metadata. */
	if (!task || (task->role & IOTRACE_TASK_RECORDER) ||
	    (S_ISBLK(inode->i_mode) && !is_moving_data(task)))
		goto out;
	iotrace_task_check_parent(task);
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_DIRTY, 0, 0);
	if (!record)
		goto out;
	record->extent.offset = folio_pos(folio);
	record->extent.bytes = folio_size(folio);
	iotrace_extent_identify(record, inode);
	iotrace_commit(cpu, record);
out:
	iotrace_leave(interrupts);
}

/* Lets the reader drop what it knows of pages that will never be used or written. */
static void on_inode_evicted(const struct hooked_call *hooked)
{
	const struct inode *inode = ((const struct address_space *)hook_pointer(hooked, 0))->host;
	unsigned long interrupts;

	if (!inode || !S_ISREG(inode->i_mode) || !holds_file_data(inode) ||
	    !iotrace_wants_device_of(inode))
		return;
	send_extent(iotrace_enter(&interrupts), IOTRACE_FORGET, &(struct extent){ .inode = inode });
	iotrace_leave(interrupts);
}

#define JOINS (HOOK_FULL | HOOK_CLASSIC_BY_PROCESS | HOOK_BOOKS)

const struct iotrace_hook iotrace_extent_hooks[] = {
	TRACEPOINT_HOOK(writeback_dirty_folio, on_dirty_folio,
			IOTRACE_LAYER_BLOCK | IOTRACE_LAYER_CACHE, JOINS),
#ifdef CONFIG_FS_IOMAP
	PRIVATE_HOOK(iomap_dio_submit_bio,
		     (struct iomap_iter *, struct iomap_dio *, struct bio *, loff_t), on_direct_bio,
		     IOTRACE_LAYER_BLOCK, HOOK_FULL | HOOK_BOOKS | HOOK_OPTIONAL),
#ifdef HAVE_SIMPLE_DIRECT_READ
	PUBLIC_HOOK(__iomap_dio_read_simple,
		    (struct kiocb *, struct iov_iter *, struct iomap_iter *), on_simple_direct_read,
		    IOTRACE_LAYER_BLOCK, HOOK_FULL | HOOK_BOOKS),
#endif
#endif
	PUBLIC_HOOK(truncate_inode_pages_final, (struct address_space *), on_inode_evicted,
		    IOTRACE_LAYER_BLOCK | IOTRACE_LAYER_CACHE, JOINS),
	{}
};
