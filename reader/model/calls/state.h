/* SPDX-License-Identifier: GPL-2.0 */
/* What threads are doing: their calls and faults, and the pages that those use and dirty. */
#ifndef MODEL_CALLS_STATE_H
#define MODEL_CALLS_STATE_H

#include "model/names/names.h"

struct open_operation;
struct pieces;

struct calls {
	struct join *join;
	struct names *names;
	struct thread **threads; /* by slot */
	size_t thread_capacity;
	uint64_t last_operation_id;
	struct list operations; /* open ones, oldest first */
	struct list syncing; /* those that wait for journals and flushes */
	struct map operations_by_token, operations_by_id;
	struct map users; /* see users.c */
	size_t range_count;
	struct list inodes_with_ranges; /* oldest first */
	struct pool operation_pool;
	struct user_stack **user_stacks; /* by number; NULL until there is one */

	/* The waits are the last part, and set these if the trace has that layer. */
	struct waits *waits;
	void (*on_retry)(struct waits *waits, struct open_operation *operation);
	void (*on_operation_end)(struct waits *waits, struct open_operation *operation);
	void (*on_request_end)(struct waits *waits, struct cpu_state *cpu,
			       const struct request *request, const struct pieces *pieces);
};

/* Pages asked of the cache, whose outcome waits on what will be fetched. */
struct demand {
	struct known_file *file; /* NULL if there is none */
	struct span pending;
	uint64_t time;
};

struct thread {
	struct known_task *task;
	struct open_operation *operation; /* the call that it is in, as far as is known */
	struct open_operation
		*meta; /* its metadata call, within which the kernel may make others */
	bool meta_rejected; /* the filters did not keep its last one */
	struct open_operation *fault; /* may be inside that call */
	struct demand demand; /* made outside any operation */
	uint64_t unplugged_ns; /* when it last pulled a plug */
	uint64_t stacked_flush; /* the id of a bio: see block/bio_steps.c */

	/* For waits/. */
	struct open_operation *other; /* see waits/other.c */
	uint64_t served[4]; /* its last requests to have ended: see waits/served.c */
	unsigned int served_count;
	uint64_t left_ns; /* when it last went on from submitting asynchronous calls */
	struct span last_ready; /* from its last wake-up since then, until it ran */
};

struct open_operation {
	struct operation view;
	struct known_task *task;
	struct known_file *file, *new_file;
	struct user_stack *stack;
	struct inode *data; /* whose pages it uses: not the file's own, under overlayfs */
	bool selected;
	bool awaits; /* its end will be seen; if not, it is over when the thread next does something */
	bool appends;
	bool has_extras; /* It has a .new_file or a .stack, as few do. */
	bool fetched; /* it has missed the cache */
	bool waited_in_selection; /* for a request that the filters keep */
	bool indexed; /* in .operations_by_id */
	uint64_t token;
	struct thread *thread; /* that has it as .operation, .meta or .fault */
	struct open_operation *pair; /* the second half of a copy */
	struct demand demand;
	uint64_t demand_done; /* pages before this have been told */
	struct span asked; /* the pages that it needs, as against readahead */
	uint64_t direct_offset; /* where its next direct bio should begin */
	uint64_t last_waited_for; /* a request's id, so that each wait is told once */
	struct span uses; /* the pages under which it is on its inode */
	struct list by_age, on_inode, same_key, syncing;

	/* For waits/. */
	uint64_t explained_ns; /* the end of its last stall */
	uint64_t stalled_ns; /* the sum of its stalls */
	uint64_t last_served,
		first_queued_ns; /* of an asynchronous call's requests that have ended */
	enum wait_reason stuck_on; /* as the recording stopped; REASON_CPU if that is not known */
	bool on_worker; /* An io_uring or kernel worker has taken it over. */
};

/* NULL if @task is, or its thread is gone. */
static inline struct thread *thread_of_task(const struct calls *calls,
					    const struct known_task *task)
{
	struct thread *thread = task ? calls->threads[task->slot] : NULL;

	return thread && thread->task->task.tid == task->task.tid ? thread : NULL;
}

static inline struct thread *thread_of(const struct calls *calls,
				       const struct iotrace_record *record)
{
	return record->task < calls->thread_capacity ? calls->threads[record->task] : NULL;
}

static inline bool operation_is_direct(const struct open_operation *operation)
{
	return operation->view.open_flags & OPEN_FLAG_DIRECT;
}

/* The thread's call: for a copy, the half that writes if @writing, else the other. May be NULL. */
struct open_operation *thread_call(const struct thread *thread, bool writing);
/* The fault that the thread is in, or else its call. */
struct open_operation *thread_activity(const struct thread *thread, bool writing);

void operation_set_data(struct calls *calls, struct open_operation *operation, struct inode *data);
/* Makes @operation one that requests can find again. Returns its id. */
uint64_t operation_index(struct calls *calls, struct open_operation *operation);

void calls_init(struct calls *calls, struct names *names);
/* Ends what is still open. */
void calls_finish(struct calls *calls);
void calls_free(struct calls *calls);

#endif
