// SPDX-License-Identifier: GPL-2.0
/* Where AIO and io_uring requests begin and end. The VFS hooks record what lies between. */
#include "async.h"

#include <linux/aio_abi.h>
#include <linux/io_uring_types.h>
#include <linux/sched/task_stack.h>
#include <trace/events/io_uring.h>

#include "hook.h"

bool iotrace_uring_claim(struct iotrace_task *task, enum iotrace_uring_work work,
			 struct iotrace_call *call)
{
	if (task->uring_work != work)
		return false;
	/* A splice has two ends. */
	if (work != URING_SPLICE)
		task->uring_work = URING_NONE;
	call->via = IOTRACE_VIA_IO_URING;
	call->request = task->uring_request;
	if (!task->uring_skips_completion)
		call->flags |= IOTRACE_CALL_AWAITS;
	if (current->flags & PF_IO_WORKER)
		call->flags |= IOTRACE_CALL_RETRY;
	return true;
}

const struct kiocb *iotrace_uring_claim_transfer(struct iotrace_task *task, const loff_t *position,
						 struct iotrace_call *call)
{
	/* The request of a read or write begins with its kiocb. */
	const struct kiocb *kiocb = task->uring_request;

	/* It may have given up before it got this far, and left us a stale pointer. */
	if (task->uring_work == URING_TRANSFER && position && position != &kiocb->ki_pos)
		task->uring_work = URING_NONE;
	return iotrace_uring_claim(task, URING_TRANSFER, call) ? kiocb : NULL;
}

#ifdef CONFIG_IO_URING
static enum iotrace_uring_work work_of(const struct io_kiocb *request)
{
	switch (request->opcode) {
	case IORING_OP_READ:
	case IORING_OP_READV:
	case IORING_OP_READ_FIXED:
	case IORING_OP_WRITE:
	case IORING_OP_WRITEV:
	case IORING_OP_WRITE_FIXED:
	case URING_OP_READ_MULTISHOT:
	case URING_OP_READV_FIXED:
	case URING_OP_WRITEV_FIXED:
		return URING_TRANSFER;
	case IORING_OP_SPLICE:
		return URING_SPLICE;
	case IORING_OP_FSYNC:
		return URING_FSYNC;
	case IORING_OP_OPENAT:
	case IORING_OP_OPENAT2:
		return URING_OPEN;
	default:
		return URING_NONE;
	}
}

static void on_uring_issue(const struct hooked_call *hooked)
{
	const struct io_kiocb *request = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_task *task = iotrace_task_slot(iotrace_enter(&interrupts));

	if (task) {
		task->uring_request = request;
		task->uring_work = work_of(request);
		task->uring_skips_completion = !!(request->flags & REQ_F_CQE_SKIP);
	}
	iotrace_leave(interrupts);
}

/* Runs in a thread of the process that asked, or once that is gone in a kernel worker. */
static void end_uring_request(const struct io_kiocb *request, int result)
{
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;

	if (!request || work_of(request) == URING_NONE)
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_slot(cpu);
	if (task && task->uring_request == request)
		task->uring_work = URING_NONE;
	/* Threads of one process may differ in name, so only a pid filter can rule it out. */
	if (!iotrace_filter.pids.count || (task && task->followed) || (current->flags & PF_KTHREAD))
		iotrace_record_completion(cpu, request, result, 0);
	iotrace_leave(interrupts);
}

static void on_uring_complete(void *unused, URING_COMPLETE_PARAMETERS)
{
	end_uring_request(request, uring_complete_result());
}

/* A completion that finds the ring full is put aside, and never passes the tracepoint. */
static void on_uring_overflow(const struct hooked_call *hooked)
{
	const struct io_kiocb *request = overflowing_request(hooked->argument);

	if (request)
		end_uring_request(request, request->cqe.res);
}

/*
 * In older kernels the function above is small, and the compiler inlines it into these two. So they
 * end a request early if its ring may have no room. The reader ignores a second ending.
 */
#ifdef HAVE_URING_LOCKED_FREE_LIST
static void end_if_ring_is_crowded(const struct io_kiocb *request, unsigned int ahead)
{
	const struct io_ring_ctx *ring = request->ctx;
	unsigned int used = READ_ONCE(ring->cached_cq_tail) - READ_ONCE(ring->rings->cq.head);

	/* The lock is not held yet, so leave half the ring to other CPUs. */
	if (!(request->flags & REQ_F_CQE_SKIP) &&
	    (READ_ONCE(ring->check_cq) || used + ahead >= ring->cq_entries / 2))
		end_uring_request(request, request->cqe.res);
}

static void on_uring_post(const struct hooked_call *hooked)
{
	end_if_ring_is_crowded(hook_pointer(hooked, 0), 0);
}

/* The caller's uring_lock protects the list. */
static void on_uring_flush(const struct hooked_call *hooked)
{
	const struct io_ring_ctx *ring = hook_pointer(hooked, 0);
	const struct io_wq_work_node *node = ring->submit_state.compl_reqs.first;

	for (unsigned int ahead = 0; node; node = node->next, ahead++)
		end_if_ring_is_crowded(container_of(node, struct io_kiocb, comp_list), ahead);
}
#endif
#endif

#ifdef CONFIG_AIO
/* Often in an interrupt. AIO's request begins with its kiocb, so both give the same token. */
static void on_aio_complete_rw(const struct hooked_call *hooked)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);

	cpu->completed_aio = hook_pointer(hooked, 0);
	iotrace_record_completion(cpu, cpu->completed_aio, hooked->argument[1], 0);
	iotrace_leave(interrupts);
}

/* aio_fsync() makes the same tests, and what it refuses never completes. */
static bool is_valid_aio_fsync(const struct file *file, const struct iocb *iocb)
{
	return file->f_op->fsync && !iocb->aio_buf && !iocb->aio_offset && !iocb->aio_nbytes &&
	       !iocb->aio_rw_flags;
}

/* The request begins with its file. A kernel worker will do the work. */
static void on_aio_fsync(const struct hooked_call *hooked)
{
	const struct file *const *request = hook_pointer(hooked, 0);
	const struct iotrace_call call = {
		.type = IOTRACE_FSYNC,
		.via = IOTRACE_VIA_AIO,
		.flags = IOTRACE_CALL_AWAITS,
		CALL_ON(*request),
		.request = request,
	};
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_selected(cpu, IOTRACE_COUNT_VFS);

	if (task && iotrace_record_rare_call(cpu, task, &call) &&
	    !is_valid_aio_fsync(*request, hook_pointer(hooked, 1)))
		iotrace_record_completion(cpu, request, -EINVAL, 0);
	iotrace_leave(interrupts);
}

static void on_aio_fsync_work(const struct hooked_call *hooked)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = iotrace_task_current(cpu, IOTRACE_COUNT_LINKS);

	if (task) {
		task->in_aio_fsync = true;
		/* The work comes straight after the file with which the request begins. */
		task->wait.token = iotrace_id(hook_pointer(hooked, 0) - sizeof(struct file *));
	}
	iotrace_leave(interrupts);
}

/* Every request ends here, but only an fsync has not ended already. Its result is private. */
static void on_aio_complete(const struct hooked_call *hooked)
{
	const struct file *const *request = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);

	if (cpu->completed_aio != request)
		iotrace_record_completion(cpu, request, 0, IOTRACE_CALL_NO_VALUE);
	cpu->completed_aio = NULL;
	iotrace_leave(interrupts);
}
#endif

#define HELPER (HOOK_FULL | HOOK_BOOKS)

const struct iotrace_hook iotrace_async_hooks[] = {
#ifdef CONFIG_IO_URING
	PRIVATE_HOOK(io_issue_sqe, (struct io_kiocb *), on_uring_issue, IOTRACE_LAYER_VFS,
		     HOOK_FULL),
	TRACEPOINT_HOOK(io_uring_complete, on_uring_complete, IOTRACE_LAYER_VFS, HELPER),
	PRIVATE_HOOK(URING_OVERFLOW_FUNCTION, (URING_OVERFLOW_PARAMETERS), on_uring_overflow,
		     IOTRACE_LAYER_VFS, HELPER),
#ifdef HAVE_URING_LOCKED_FREE_LIST
	PRIVATE_HOOK(io_req_complete_post, (struct io_kiocb *), on_uring_post, IOTRACE_LAYER_VFS,
		     HELPER | HOOK_OPTIONAL),
	PRIVATE_HOOK(__io_submit_flush_completions, (struct io_ring_ctx *), on_uring_flush,
		     IOTRACE_LAYER_VFS, HELPER | HOOK_OPTIONAL),
#endif
#endif
#ifdef CONFIG_AIO
	PRIVATE_HOOK(aio_complete_rw, (struct kiocb *, long), on_aio_complete_rw, IOTRACE_LAYER_VFS,
		     HELPER),
	PRIVATE_HOOK(aio_complete, (struct aio_kiocb *), on_aio_complete, IOTRACE_LAYER_VFS,
		     HELPER | HOOK_OPTIONAL),
	PRIVATE_HOOK(aio_fsync, (struct fsync_iocb *, struct iocb *), on_aio_fsync,
		     IOTRACE_LAYER_VFS, HOOK_FULL),
	PRIVATE_HOOK(aio_fsync_work, (struct work_struct *), on_aio_fsync_work, IOTRACE_LAYER_VFS,
		     HELPER),
#endif
	{}
};
