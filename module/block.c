// SPDX-License-Identifier: GPL-2.0
/*
 * The life of bios and requests, for every process: writeback and completions run in other tasks
 * than their cause, so only the reader can filter them.
 */
#include <linux/blk-integrity.h>
#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/major.h>
#include <linux/pagemap.h>
#include <trace/events/block.h>

#include "devices.h"
#include "extent.h"
#include "filter.h"
#include "hook.h"
#include "id.h"
#include "step.h"

/* The running task, known to the reader; or NULL, with the step counted as lost. */
static __always_inline struct iotrace_task *running_task(struct iotrace_cpu *cpu, u8 type)
{
	struct iotrace_task *task = iotrace_task_current(cpu, counter_of(type));

	if (unlikely(!task))
		return NULL;
	if (type == IOTRACE_QUEUE || type == IOTRACE_HOLD || type == IOTRACE_ISSUE)
		iotrace_task_check_parent(task);
	if (unlikely(!task->announced) && !iotrace_task_announce(cpu, task, counter_of(type)))
		return NULL;
	return task;
}

static __always_inline void record_task_step(const struct step step)
{
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!iotrace_wants_disk(step.disk))
		return;
	cpu = iotrace_enter(&interrupts);
	task = fold_step(cpu, step) ? NULL : running_task(cpu, step.type);
	if (task)
		record_step(cpu, task, step);
	iotrace_leave(interrupts);
}

static noinline void record_rare_step(const struct step *step)
{
	record_task_step(*step);
}

/* NVMe's admin queue, for one, has no disk. */
static __always_inline dev_t disk_of(const struct request_queue *queue)
{
	return likely(queue->disk) ? queue->disk->part0->bd_dev : 0;
}

static __always_inline struct step bio_step(u8 type, const struct bio *bio)
{
	return (struct step){
		.type = type,
		.operation = bio->bi_opf,
		.disk = bdev_whole(bio->bi_bdev)->bd_dev,
		.dev = bio->bi_bdev->bd_dev,
		.bytes = bio->bi_iter.bi_size,
		.id = iotrace_id(bio),
		.sector = bio->bi_iter.bi_sector,
	};
}

static __always_inline struct step request_step(u8 type, struct request *request)
{
	const struct bio *bio = request->bio;
	struct step step = {
		.type = type,
		.operation = request->cmd_flags,
		.disk = disk_of(request->q),
		.bytes = blk_rq_bytes(request),
		.id = iotrace_id(request),
		.sector = blk_rq_pos(request),
	};

	if (unlikely(request->rq_flags & RQF_FLUSH_SEQ)) {
		step.flags = IOTRACE_BLOCK_FLUSH_SEQUENCE;
		step.queue = request->mq_hctx->queue_num;
	}
	if (unlikely(step.sector == (sector_t)-1 || blk_rq_is_passthrough(request)))
		step.sector = 0;
	step.dev = likely(bio && bio->bi_bdev) ? bio->bi_bdev->bd_dev : step.disk;
	step.link = likely(bio) ? iotrace_id(bio) : 0;
	return step;
}

/* A bio that borrows a caller's registered buffer is marked as cloned too, but counts its vectors. */
static bool is_clone(struct bio *bio)
{
	return bio_flagged(bio, BIO_CLONED) && !bio->bi_vcnt;
}

/* Clones share their source's array of vectors, so a place in it says whose data they carry. */
static noinline u64 data_position(struct bio *bio)
{
	u32 bytes = bio_vector_offset(bio);

	if (!bio_has_data(bio) || !bio->bi_io_vec)
		return 0;
	for (unsigned int i = 0; i < bio->bi_iter.bi_idx; i++)
		bytes += bio->bi_io_vec[i].bv_len;
	return (iotrace_id(bio->bi_io_vec) & ~0xffffffULL) | bytes >> SECTOR_SHIFT;
}

/* A stacked device submits from a thread of its own, or from within its ->submit_bio(). */
static noinline u16 layer_flags(struct bio *bio)
{
	u16 flags = iotrace_current_serves_loop() ? IOTRACE_BLOCK_FOR_LOOP : 0;

	if (is_clone(bio))
		return flags | IOTRACE_BLOCK_CLONE;
	return flags | (current->bio_list ? IOTRACE_BLOCK_ADDED : 0);
}

static __always_inline struct step new_bio_step(u8 type, const struct iotrace_task *task,
						struct bio *bio, u16 flags)
{
	struct step step = bio_step(type, bio);

	if (current->bio_list || (current->flags & PF_KTHREAD) ||
	    unlikely(bio->bi_io_vec == task->prepared_vectors))
		flags |= layer_flags(bio);
	if (bio->bi_bdev->bd_disk->fops->submit_bio)
		flags |= IOTRACE_BLOCK_NO_QUEUE;
	if (type == IOTRACE_PREPARE || (flags & (IOTRACE_BLOCK_NO_QUEUE | IOTRACE_BLOCK_CLONE)))
		step.link = data_position(bio);
	step.flags = flags;
	return step;
}

/*
 * Walking a bio's pages is most of its cost, so do it once. Each split sends what remains of a queued
 * bio through throttling again, and a bio that throttling lets pass is queued by the same task.
 */
static __always_inline bool was_described(u8 type, struct iotrace_task *task, struct bio *bio)
{
	if (type == IOTRACE_QUEUE)
		return unlikely(bio_flagged(bio, BIO_BPS_THROTTLED)) && task->last_held == bio;
	if (type == IOTRACE_PREPARE)
		task->prepared_vectors = bio->bi_io_vec;
	else
		task->last_held = bio;
	return bio_flagged(bio, BIO_TRACE_COMPLETION);
}

static __always_inline void record_new_bio(u8 type, struct bio *bio)
{
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!iotrace_wants_disk(bdev_whole(bio->bi_bdev)->bd_dev))
		return;
	cpu = iotrace_enter(&interrupts);
	task = running_task(cpu, type);
	if (likely(task)) {
		bool described = was_described(type, task, bio);

		if (!described)
			iotrace_send_extents(cpu, task, bio);
		record_step(cpu, task,
			    new_bio_step(type, task, bio, described ? IOTRACE_BLOCK_DESCRIBED : 0));
	}
	iotrace_leave(interrupts);
}

static void on_queue(void *unused, struct bio *bio)
{
	record_new_bio(IOTRACE_QUEUE, bio);
}

void iotrace_record_prepared(struct bio *bio)
{
	record_new_bio(IOTRACE_PREPARE, bio);
}

#ifdef CONFIG_BLK_DEV_THROTTLING
/* Reached only where a cgroup has limits. A bio that waits is queued later, by a worker. */
static void on_throttle(const struct hooked_call *hooked)
{
	record_new_bio(IOTRACE_HOLD, hook_pointer(hooked, 0));
}
#endif

#ifdef HAVE_RW_PAGE
/* zram, brd and pmem take a page with no bio. It is recorded as one, whose id is the page's. */
static void record_page_start(const struct hooked_call *hooked, enum req_op operation)
{
	struct block_device *device = hook_pointer(hooked, 0);
	struct page *page = hook_pointer(hooked, 2);
	const struct step step = {
		.type = IOTRACE_QUEUE,
		.flags = IOTRACE_BLOCK_NO_QUEUE,
		.operation = operation,
		.disk = bdev_whole(device)->bd_dev,
		.dev = device->bd_dev,
		.bytes = thp_size(page),
		.id = iotrace_id(page),
		.sector = hooked->argument[1] + get_start_sect(device),
	};
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	/* Otherwise the caller goes on to make a bio. */
	if (!device->bd_disk->fops->rw_page || bdev_get_integrity(device) ||
	    !iotrace_wants_disk(step.disk))
		return;
	cpu = iotrace_enter(&interrupts);
	task = running_task(cpu, IOTRACE_QUEUE);
	if (task) {
		task->page_io.page = page;
		task->page_io.sector = step.sector;
		task->page_io.disk = step.disk;
		task->page_io.dev = step.dev;
		iotrace_send_folio_extent(cpu, page_folio(page), operation == REQ_OP_WRITE);
		record_step(cpu, task, step);
	}
	iotrace_leave(interrupts);
}

static void on_read_page(const struct hooked_call *hooked)
{
	record_page_start(hooked, REQ_OP_READ);
}

static void on_write_page(const struct hooked_call *hooked)
{
	record_page_start(hooked, REQ_OP_WRITE);
}

/* Those drivers end the page before they return, so in the task that began it. */
static void on_page_end(const struct hooked_call *hooked)
{
	struct page *page = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!in_task())
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_slot(cpu);
	if (task && task->page_io.page == page) {
		const struct step step = {
			.type = IOTRACE_BIO_COMPLETE,
			.operation = (u8)hooked->argument[1] ? REQ_OP_WRITE : REQ_OP_READ,
			.disk = task->page_io.disk,
			.dev = task->page_io.dev,
			.bytes = thp_size(page),
			.error = hooked->argument[2],
			.id = iotrace_id(page),
			.sector = task->page_io.sector,
		};

		task->page_io.page = NULL;
		record_step(cpu, NULL, step);
	}
	iotrace_leave(interrupts);
}
#endif

static __always_inline struct step get_request_step(const struct bio *bio)
{
	struct step step = bio_step(IOTRACE_GET_REQUEST, bio);

	if (unlikely(bio->bi_opf & REQ_PREFLUSH)) {
		const struct blk_mq_tag_set *queues = bdev_get_queue(bio->bi_bdev)->tag_set;

		step.queue = queues->map[HCTX_TYPE_DEFAULT].mq_map[raw_smp_processor_id()];
	}
	return step;
}

static void on_get_request(void *unused, struct bio *bio)
{
	/* A disk's counters take an empty flush for a write, so the audit needs those. */
	if (likely(!iotrace_is_classic()) || !bio->bi_iter.bi_size || iotrace_filters_processes())
		record_task_step(get_request_step(bio));
}

static void record_bio_step(u8 type, const struct bio *bio)
{
	struct step step = bio_step(type, bio);

	record_rare_step(&step);
}

static void on_back_merge(void *unused, struct bio *bio)
{
	record_bio_step(IOTRACE_BACK_MERGE, bio);
}

static void on_front_merge(void *unused, struct bio *bio)
{
	record_bio_step(IOTRACE_FRONT_MERGE, bio);
}

/* @bio is the new front part, chained to the rest; except that dm names the rest. */
static void on_split(void *unused, struct bio *bio, unsigned int rest_sector)
{
	struct step step = bio_step(IOTRACE_SPLIT, bio);

	if (rest_sector != (unsigned int)step.sector)
		step.link = iotrace_id(bio->bi_private);
	record_rare_step(&step);
}

static void on_remap(void *unused, struct bio *bio, dev_t from_dev, sector_t from_sector)
{
	struct step step = bio_step(IOTRACE_REMAP, bio);

	if (!bio_flagged(bio, BIO_CLONED) && !bio_flagged(bio, BIO_TRACE_COMPLETION))
		step.flags = IOTRACE_BLOCK_ADDED;
	step.from_dev = from_dev;
	step.link = from_sector;
	record_rare_step(&step);
}

static void on_bio_complete(void *unused, struct request_queue *queue, struct bio *bio)
{
	struct step step = bio_step(IOTRACE_BIO_COMPLETE, bio);
	unsigned long interrupts;

	if (!iotrace_wants_disk(step.disk))
		return;
	step.error = blk_status_to_errno(bio->bi_status);
	record_step(iotrace_enter(&interrupts), NULL, step);
	iotrace_leave(interrupts);
}

static void on_insert(void *unused, struct request *request)
{
	record_task_step(request_step(IOTRACE_INSERT, request));
}

/* A command such as SG_IO's has no bio of ours, and a worker may be the one to issue it. */
static void on_execute(const struct hooked_call *hooked)
{
	struct step step = request_step(IOTRACE_EXECUTE, hook_pointer(hooked, 0));

	record_rare_step(&step);
}

static void on_request_merge(void *unused, struct request *request)
{
	struct step step = request_step(IOTRACE_REQUEST_MERGE, request);

	record_rare_step(&step);
}

static void on_requeue(void *unused, struct request *request)
{
	struct step step = request_step(IOTRACE_REQUEUE, request);

	if (!blk_mq_request_started(request))
		step.flags |= IOTRACE_BLOCK_UNSTARTED;
	record_rare_step(&step);
}

static void on_request_remap(void *unused, struct request *request, dev_t from_dev,
			     sector_t from_sector)
{
	struct step step = request_step(IOTRACE_REQUEST_REMAP, request);

	step.from_dev = from_dev;
	step.link = from_sector;
	record_rare_step(&step);
}

/* A merge does not say which request it went into, so list the bios once they are settled. */
static noinline void send_bios(struct iotrace_cpu *cpu, const struct bio *bio)
{
	while (bio) {
		struct iotrace_record *record;

		record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_BIOS, 0, 0, 0);
		if (!record)
			return;
		iotrace_clear_payload(record);
		for (; bio && record->kind < IOTRACE_BIOS_PER_RECORD; bio = bio->bi_next)
			record->bios[record->kind++] = iotrace_id(bio);
		iotrace_commit(cpu, record);
	}
}

static __always_inline void record_issue(struct request *request, bool bios_are_known)
{
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!iotrace_wants_disk(disk_of(request->q)))
		return;
	cpu = iotrace_enter(&interrupts);
	/* A loop device's request needs its extent first. */
	if (likely(MAJOR(disk_of(request->q)) != LOOP_MAJOR) &&
	    fold_step(cpu, request_step(IOTRACE_ISSUE, request)))
		task = NULL;
	else
		task = running_task(cpu, IOTRACE_ISSUE);
	if (task) {
		if (bios_are_known && request->bio && request->bio->bi_next)
			send_bios(cpu, request->bio->bi_next);
		/* So that the reader can leave out the recorder's own data. */
		if (!bios_are_known && req_op(request) == REQ_OP_WRITE)
			iotrace_send_cached_extents(cpu, request->bio, true);
		if (unlikely(MAJOR(disk_of(request->q)) == LOOP_MAJOR) && !iotrace_is_classic())
			iotrace_send_backing_extent(cpu, request);
		record_step(cpu, task, request_step(IOTRACE_ISSUE, request));
	}
	iotrace_leave(interrupts);
}

static void on_issue(void *unused, struct request *request)
{
	record_issue(request, true);
}

static void on_start_request(const struct hooked_call *hooked)
{
	record_issue(hook_pointer(hooked, 0), iotrace_filters_processes());
}

static void on_complete(void *unused, struct request *request, blk_status_t status,
			unsigned int bytes)
{
	struct step step = request_step(IOTRACE_COMPLETE, request);
	unsigned long interrupts;
	struct iotrace_cpu *cpu;

	if (!iotrace_wants_disk(step.disk))
		return;
	if (unlikely(bytes < step.bytes))
		step.flags |= IOTRACE_BLOCK_PARTIAL;
	step.bytes = bytes;
	cpu = iotrace_enter(&interrupts);
	if (unlikely(status)) {
		step.error = blk_status_to_errno(status);
		/* It may have failed before any issue. */
		if (request->bio)
			send_bios(cpu, request->bio->bi_next);
	}
	if (!fold_step(cpu, step))
		record_step(cpu, NULL, step);
	iotrace_leave(interrupts);
}

static __always_inline void record_queue_step(u8 type, const struct request_queue *queue,
					      unsigned int requests, u16 flags)
{
	const struct step step = {
		.type = type,
		.flags = flags,
		.operation = REQ_OP_MASK,
		.disk = disk_of(queue),
		.dev = disk_of(queue),
		.bytes = requests,
	};

	record_task_step(step);
}

static void on_plug(void *unused, struct request_queue *queue)
{
	record_queue_step(IOTRACE_PLUG, queue, 0, 0);
}

static void on_unplug(void *unused, struct request_queue *queue, unsigned int requests,
		      bool explicit)
{
	record_queue_step(IOTRACE_UNPLUG, queue, requests, explicit ? 0 : IOTRACE_BLOCK_FORCED);
}

#define STEP_HOOK(tracepoint, function, flags)                     \
	TRACEPOINT_HOOK(tracepoint, function, IOTRACE_LAYER_BLOCK, \
			HOOK_FULL | HOOK_CLASSIC_BOOKS | (flags))

const struct iotrace_hook iotrace_block_hooks[] = {
	PUBLIC_HOOK(blk_mq_start_request, (struct request *), on_start_request, IOTRACE_LAYER_BLOCK,
		    HOOK_CLASSIC),
	STEP_HOOK(block_bio_queue, on_queue, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_getrq, on_get_request, HOOK_CLASSIC),
	STEP_HOOK(block_bio_backmerge, on_back_merge, 0),
	STEP_HOOK(block_bio_frontmerge, on_front_merge, 0),
	STEP_HOOK(block_split, on_split, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_bio_remap, on_remap, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_bio_complete, on_bio_complete, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_rq_insert, on_insert, 0),
	STEP_HOOK(block_rq_merge, on_request_merge, 0),
	STEP_HOOK(block_rq_issue, on_issue, 0),
	STEP_HOOK(block_rq_requeue, on_requeue, HOOK_CLASSIC),
	STEP_HOOK(block_rq_complete, on_complete, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_rq_remap, on_request_remap, HOOK_CLASSIC_BY_PROCESS),
	STEP_HOOK(block_plug, on_plug, 0),
	STEP_HOOK(block_unplug, on_unplug, 0),
	PUBLIC_HOOK(blk_execute_rq, (struct request *, bool), on_execute, IOTRACE_LAYER_BLOCK,
		    HOOK_FULL | HOOK_BOOKS),
	PUBLIC_HOOK(blk_execute_rq_nowait, (struct request *, bool), on_execute,
		    IOTRACE_LAYER_BLOCK, HOOK_FULL | HOOK_BOOKS),
#ifdef HAVE_RW_PAGE
	PUBLIC_HOOK(bdev_read_page, (struct block_device *, sector_t, struct page *), on_read_page,
		    IOTRACE_LAYER_BLOCK, HOOK_FULL),
	PUBLIC_HOOK(bdev_write_page,
		    (struct block_device *, sector_t, struct page *, struct writeback_control *),
		    on_write_page, IOTRACE_LAYER_BLOCK, HOOK_FULL),
	PUBLIC_HOOK(page_endio, (struct page *, bool, int), on_page_end, IOTRACE_LAYER_BLOCK,
		    HOOK_FULL),
#endif
#ifdef CONFIG_BLK_DEV_THROTTLING
	PRIVATE_HOOK(__blk_throtl_bio, (struct bio *), on_throttle, IOTRACE_LAYER_BLOCK,
		     HOOK_FULL | HOOK_CLASSIC_BY_PROCESS | HOOK_BOOKS),
#endif
	{}
};
