// SPDX-License-Identifier: GPL-2.0
#include "model/waits/stacks.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

#define DEPTH_MAX 64
#define PATTERN_MAX 64

#define SLEEPS(reason, ...)                                     \
	{                                                       \
		__VA_ARGS__, REASON_##reason, AWAITS_NO_REQUEST \
	}
#define AWAITS(awaited, reason, ...)                           \
	{                                                      \
		__VA_ARGS__, REASON_##reason, AWAITS_##awaited \
	}
#define MARKS(bits, functions)                          \
	{                                               \
		functions, NULL, REASONS, .marks = bits \
	}
#define ANYWHERE NULL

#define OWNED_LOCKS "rwsem_down_* __mutex_lock* down_read* down_write* mutex_lock*"

/*
 * The kernel's functions, as shell patterns. Of the rows with a reason, the first that fits any
 * frame decides, so the more specific come first. One with sites also needs the innermost function
 * that is not plumbing to be among them. Compilers inline differently, so rows list the callers of
 * small functions too.
 */
static const struct rule {
	const char *functions, *sites;
	enum wait_reason reason;
	enum awaited awaited;
	unsigned int marks;
} rules[] = {
	MARKS(STACK_PLUMBING,
	      "__schedule __switch_to schedule schedule_* io_schedule* blk_io_schedule msleep* "
	      "usleep_range* *wait_for_common* *wait_for_completion_* wait_for_completion "
	      "*wait_on_bit* bit_wait* *down down_common __down_* percpu_rwsem_wait "
	      "*percpu_down_read* *flush_work *flush_workqueue " OWNED_LOCKS),
	MARKS(STACK_HAS_OWNER, OWNED_LOCKS),
	MARKS(STACK_IN_FILE_SYSTEM, "ext4_* jbd2_* xfs_* xlog_* btrfs_* f2fs_* evict *_super "
				    "sync_filesystem do_open_execat *fdget_pos filemap_* bdev_*"),
	MARKS(STACK_AFTER_RETURN, "task_work_run do_exit get_signal blkcg_maybe_throttle_current "
				  "*exit_to_user_mode* do_notify_resume"),
	MARKS(STACK_IN_ASYNC_CALL,
	      "*io_issue_sqe io_wq_submit_work io_submit_one aio_read aio_write"),
	MARKS(STACK_IN_AIO_FSYNC, "aio_fsync_work"),

	SLEEPS(IO_LIMIT, "blkcg_maybe_throttle_* ioc_rqos_throttle *blkcg_iolatency_throttle",
	       ANYWHERE),
	SLEEPS(RECLAIM,
	       "try_to_free_pages try_to_free_mem_cgroup_pages try_to_compact_pages shrink_node "
	       "reclaim_throttle throttle_direct_reclaim *mem_cgroup_handle_over_high "
	       "__alloc_pages_slowpath",
	       ANYWHERE),
	SLEEPS(DIRTY_THROTTLE, "balance_dirty_pages*", ANYWHERE),

	/* These locks guard no file: address spaces, pipes, terminals, forks and CPU hotplug. */
	SLEEPS(OTHER, OWNED_LOCKS " percpu_rwsem_wait",
	       "lock_mm_* do_user_addr_fault do_page_fault *mmap_*lock* *gup* *_user_pages* "
	       "*pipe_* *tty_* cgroup_* exit_signals begin_new_exec de_thread cpus_read_lock"),
	SLEEPS(LOCK, "percpu_rwsem_wait",
	       "ext4_*writepages* *_lock_inode *_setlease __break_lease percpu_down_write"),
	SLEEPS(FROZEN, "percpu_rwsem_wait", ANYWHERE),

	SLEEPS(QUEUE,
	       "blk_mq_get_tag rq_qos_wait wbt_wait *bio_queue_enter blk_queue_enter "
	       "md_write_start md_handle_request wait_barrier raid5_get_active_stripe "
	       "dm_submit_bio bio_alloc_bioset",
	       ANYWHERE),
	SLEEPS(JOURNAL,
	       "jbd2_log_wait_commit *jbd2_log_wait_for_space jbd2_log_do_checkpoint "
	       "jbd2_journal_lock_updates jbd2_journal_wait_updates jbd2_journal_flush "
	       "jbd2_journal_stop jbd2_complete_transaction jbd2_fc_* ext4_fc_commit "
	       "wait_transaction_* add_transaction_credits start_this_handle do_get_write_access "
	       "xlog_* xfs_log_* *xfs_iunpin_wait xfs_buf_wait_unpin xfs_ail_push_all_sync "
	       "btrfs_sync_log btrfs_commit_transaction btrfs_wait_for_commit wait_for_commit "
	       "wait_current_trans wait_log_commit f2fs_issue_checkpoint",
	       ANYWHERE),
	SLEEPS(WRITEBACK,
	       "wb_wait_for_completion *inode_wait_for_writeback inode_sleep_on_writeback "
	       "*_reserve_*bytes handle_reserve_ticket",
	       ANYWHERE),
	SLEEPS(WRITEBACK, OWNED_LOCKS, "sync_inodes_sb wait_sb_inodes"),
	/* XFS leaves deleted inodes to a worker, and waits for it when they pile up. */
	SLEEPS(WRITEBACK, "*flush_work *flush_workqueue",
	       "*destroy_inode evict xfs_inode_mark_reclaimable xfs_inodegc_* xfs_blockgc_* "
	       "xfs_flush_inodes"),
	SLEEPS(LOCK,
	       OWNED_LOCKS " percpu_down_write *_lock_inode_wait fcntl_setlk do_lock_file_wait "
			   "*sys_flock __break_lease d_alloc_parallel __wait_on_freeing_inode "
			   "*inode_dio_wait *lock_extent wait_extent_bit",
	       ANYWHERE),
	SLEEPS(SERVER,
	       "request_wait_answer *fuse_* p9_* v9fs_* rpc_* nfs_* nfs[34]_* ceph_* cifs_* smb2_*",
	       ANYWHERE),

	AWAITS(PAGE, WRITEBACK,
	       "folio_wait_writeback* wait_on_page_writeback *filemap_fdatawait_* "
	       "btrfs_start_ordered_extent* btrfs_wait_ordered_* btrfs_start_delalloc_*",
	       ANYWHERE),
	AWAITS(OWN_REQUEST, DEVICE,
	       "submit_bio_wait bio_await* blk_execute_rq blk_wait_io *iomap_dio_rw "
	       "*blkdev_direct_IO* __blockdev_direct_IO xfs_buf_iowait *xfs_buf_submit",
	       "submit_bio_wait bio_await* blk_* *iomap_dio_* *direct_IO* dio_* *xfs_buf_*"),
	AWAITS(PAGE, PAGE_LOCK,
	       "folio_wait_bit* __folio_lock* __wait_on_buffer __lock_buffer bit_wait_io "
	       "read_extent_buffer_pages",
	       ANYWHERE),
	/* XFS keeps a buffer locked while it is read or written. */
	AWAITS(PAGE, LOCK, "xfs_buf_lock", ANYWHERE),
};

struct frames {
	const char *names[DEPTH_MAX];
	unsigned int count;
};

static bool matches(const char *name, const char *text, size_t length)
{
	char pattern[PATTERN_MAX];

	/* Each frame meets hundreds of patterns, and the first letter settles most. */
	if (*text != *name && *text != '*')
		return false;
	*(char *)mempcpy(pattern, text, MIN(length, sizeof(pattern) - 1)) = '\0';
	return !fnmatch(pattern, name, 0);
}

static bool is_among(const char *name, const char *patterns)
{
	while (*patterns) {
		size_t length = strchrnul(patterns, ' ') - patterns;

		if (matches(name, patterns, length))
			return true;
		patterns += length + !!patterns[length];
	}
	return false;
}

static bool any_is_among(const struct frames *frames, const char *patterns)
{
	for (unsigned int i = 0; i < frames->count; i++)
		if (is_among(frames->names[i], patterns))
			return true;
	return false;
}

/* Cuts @text into names, each without its module or a compiler's suffix such as ".isra.0". */
static void split(char *text, struct frames *frames)
{
	char *line;

	while (frames->count < DEPTH_MAX && (line = strsep(&text, "\n"))) {
		line[strcspn(line, ". ")] = '\0';
		if (*line)
			frames->names[frames->count++] = line;
	}
}

static bool is_plumbing(const char *name)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if ((rule->marks & STACK_PLUMBING) && is_among(name, rule->functions))
			return true;
	return false;
}

static const char *site_of(const struct frames *frames)
{
	for (unsigned int i = 0; i < frames->count; i++)
		if (!is_plumbing(frames->names[i]))
			return frames->names[i];
	return frames->count ? frames->names[frames->count - 1] : "";
}

struct known_stack *stack_classify(const char *functions)
{
	size_t size = strlen(functions) + 1;
	struct known_stack *stack = calloc(1, sizeof(*stack) + 2 * size);
	struct frames frames = { 0 };

	if (!stack)
		return NULL;
	memcpy(stack->functions, functions, size);
	split(memcpy(stack->functions + size, functions, size), &frames);
	stack->site = site_of(&frames);
	stack->reason = REASON_OTHER;
	stack->awaited = AWAITS_UNLISTED;
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		bool decides = !rule->marks && stack->awaited == AWAITS_UNLISTED;

		if ((!decides && !rule->marks) || !any_is_among(&frames, rule->functions) ||
		    (rule->sites && !is_among(stack->site, rule->sites)))
			continue;
		stack->marks |= rule->marks;
		if (decides) {
			stack->reason = rule->reason;
			stack->awaited = rule->awaited;
		}
	}
	return stack;
}
