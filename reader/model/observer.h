/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace as the model tells it: operations, cache outcomes and requests, already joined and
 * filtered. Everything that explains or exports a trace is an observer.
 *
 * Pointers hold only during the callback. Names are raw bytes ending in a zero: escape them.
 * Times are nanoseconds on the records' clock, and 0 where unknown.
 */
#ifndef MODEL_OBSERVER_H
#define MODEL_OBSERVER_H

#include "trace/user_stack.h"
#include "util/macros.h"

/* This many bytes of a field can be read, however short it is. */
#define FIELD_READABLE 32

/* Fields of a log line, escaped, and kept ready since line after line repeats them. */
struct field {
	const char *text;
	size_t length;
};

/* A thread as it was at one time: exec or a new cgroup makes a new one. */
struct task {
	uint64_t serial; /* It tells this from any other of the trace, and is never 0. */
	uint32_t pid, tid, ppid;
	bool kernel_thread;
	bool is_cgroup; /* It is no thread, but stands for .cgroup: only that is known. Its ids are 0. */
	char comm[IOTRACE_COMM_SIZE + 1];
	char parent_comm[IOTRACE_COMM_SIZE + 1];
	char process_comm[IOTRACE_COMM_SIZE + 1]; /* its leader's name if known, else its own */
	const char *cgroup; /* "" if unknown */
	struct field pid_and_comm; /* "412 sqlite3" */
	struct field ids_and_comm, parent; /* "412 413 sqlite3" and "ppid:1(init)" */
};

/* The data that a file holds. A block device's own is inode 0 of that device. */
struct file_key {
	uint64_t ino;
	uint32_t dev, generation;
};

struct file {
	struct file_key key;
	uint64_t ino; /* as stat gives it, unlike the key's for a device node; 0 for a mere path */
	uint32_t mode; /* 0 if unknown */
	uint32_t device_predecessors; /* as in the struct device of .key.dev */
	const char *path; /* NULL if unknown; without a leading / if only its end is known */
	/* Its path in the caller's mount namespace, if that is another; only in an operation's file. */
	const char *namespace_path;
	struct field name_and_ino; /* "shop.db 1837"; only in an operation's file */
};

struct device {
	uint32_t dev;
	uint32_t disk; /* the whole disk: itself, unless it is a partition */
	uint32_t predecessors; /* how many devices did I/O under its number earlier in the trace */
	bool has_image; /* It is a loop device whose data goes on to a disk, and counts there. */
	char name[48]; /* "sda1"; "8:1" if unknown; "dm-0#2" with one predecessor */
};

static inline uint64_t device_key(const struct device *device)
{
	return (uint64_t)device->predecessors << 32 | device->dev;
}

enum wait_reason {
#define REASON(constant, ...) REASON_##constant,
#include "model/waits/reasons.def"
#undef REASON
	REASONS
};

struct operation {
	uint64_t id; /* from 1 */
	enum operation_type type;
	enum iotrace_via via;
	char syscall[28]; /* of an OTHER, whose .via says nothing; otherwise "" */
	const struct task *task;
	const struct file *file; /* NULL for a metadata call that has none, or never named it */
	/* The name that a RENAME or LINK gives. It has an inode only if the two exchange names. */
	const struct file *new_file;
	uint64_t start_ns;
	uint64_t lookup_ns; /* of an open: the time from its start until it had found its file */
	uint64_t offset, size;
	uint32_t open_flags;
	bool has_offset;

	/* The rest is settled at operation_end. */
	bool has_result, has_latency;
	bool unfinished; /* still running when the trace ended: the latency is a lower bound */
	bool incomplete; /* records were lost while it ran */
	bool stores; /* a fault that writes to the file, though it may have to fetch the page */
	bool cloned; /* a copy that moved no data here: blocks were shared, or a server made it */
	uint8_t stack_skipped; /* An enum iotrace_stack_outcome, if its stack was wanted in vain. */
	const struct user_stack *stack; /* NULL if none was taken */
	int64_t result;
	uint64_t latency_ns;
	uint64_t hit_pages, miss_pages; /* misses include readahead that it was first to use */
	uint64_t refault_pages; /* fetched again, after reclaim had taken them */
	uint64_t reason_ns[REASONS]; /* These add up to the latency. */
};

/* An OPEN is one if it failed before it had a file. */
static inline bool operation_is_meta(const struct operation *operation)
{
	return operation->via > IOTRACE_VIA_META || operation_traits[operation->type].meta;
}

static inline const char *operation_via_name(const struct operation *operation)
{
	return operation->syscall[0] ? operation->syscall : via_name(operation->via);
}

enum cache_outcome {
	CACHE_HIT,
	CACHE_MISS, /* this operation fetched them */
	CACHE_READAHEAD_USED, /* an earlier one did, and this is their first use: also a miss */
	CACHE_READAHEAD_UNUSED, /* told once that is certain, in the name of who fetched them */
	CACHE_WRITE,
	CACHE_OUTCOMES
};

struct cache_run {
	uint64_t time_ns;
	uint64_t op_id; /* 0 if none */
	const struct task *task;
	const struct file *file; /* NULL with classic probes, where a run is one call */
	uint64_t page, pages;
	enum cache_outcome outcome;
	bool incomplete; /* a loss may have hidden the fetch that would make this hit a miss */
};

/* When a bio took each of its steps; 0 where it has not, or where a loss may have hidden one. */
struct bio_times {
	uint64_t queued_ns, got_ns, merged_ns, inserted_ns, unplugged_ns, issued_ns;
};

struct bio_view {
	struct bio_times times;
	uint32_t bytes;
	uint32_t from_dev; /* the device that passed it down, or 0 */
	bool moved; /* .from_dev passed on this very bio, and so shows no end of its own for it */
	struct bio_view *next;
};

/* One block event, as blktrace would have it. */
struct block_step {
	const struct iotrace_record *record; /* see record_is_step() */
	unsigned int cpu;
	bool selected;
	const struct device *disk;
	const struct task *task; /* the running one; NULL for completions */
	/* All the bios that an ISSUE or a COMPLETE covers, and otherwise one. NULL if unknown. */
	const struct bio_view *bios;
	uint64_t issued_ns; /* of the request that a COMPLETE ends */
};

enum request_class {
	CLASS_DATA,
	CLASS_READAHEAD,
	CLASS_WRITEBACK,
	CLASS_METADATA,
	CLASS_JOURNAL,
	CLASS_SWAP,
	CLASS_FLUSH,
	CLASS_DISCARD,
	CLASS_OTHER,
	CLASSES
};

/* These hold everyone's changes, so it is no fault that they often have no origin. */
static inline bool class_is_shared(enum request_class class)
{
	return class == CLASS_JOURNAL || class == CLASS_METADATA;
}

/* A stretch of a request with one file and one cause. */
struct request_part {
	uint64_t sector;
	uint32_t bytes;
	enum request_class class;
	bool selected; /* the filters keep it */
	uint64_t op_id; /* the operation that caused it; 0 if none or unknown */
	const struct task *origin; /* the process behind it; NULL if unknown */
	const struct task *submitter; /* who queued it, on the topmost device; NULL if unknown */
	const struct file *file; /* NULL if none or unknown */
	bool has_file_offset;
	uint64_t file_offset;
	uint64_t queued_ns; /* when it was queued on the topmost device */
	uint32_t top_dev; /* that device or partition: the one a file system sits on */
};

/*
 * What a driver was given. Bios on dm or md that pass down to another device are told only there,
 * so bytes count once. A bio that ends on a device with no queue, such as zram, is a request too.
 */
struct request {
	uint64_t id; /* from 1 */
	const struct device *disk;
	const struct device *device; /* the partition, or else the disk */
	enum iotrace_op op;
	unsigned int flags; /* IOTRACE_BLOCK_* */
	uint64_t sector;
	uint32_t bytes;
	unsigned int cpu; /* that issued it */
	const struct task *issuer; /* running at the issue; may be NULL */
	uint64_t issued_ns; /* the latest issue; 0 if it failed before one */
	uint64_t completed_ns; /* 0 while in flight, and if the end was not seen */
	int error; /* 0 or a negative errno */
	unsigned int requeues;
	bool incomplete; /* records were lost during its life */
	/* The selected parts come first, and only an observer with .sees_all may find none. */
	unsigned int part_count, all_part_count;
	const struct request_part *parts;
};

enum wait_link {
	WAIT_CAUSED,
	WAIT_OVERLAPPED
};

/* A request whose end ended a wait. The class and the tasks are those of one of its parts. */
struct awaited_request {
	uint64_t id;
	const struct device *disk;
	enum iotrace_op op;
	enum request_class class;
	uint32_t bytes, top_dev;
	const struct task *origin, *submitter; /* NULL if unknown */
	uint64_t queued_ns, issued_ns, completed_ns;
};

struct culprit {
	const struct task *task; /* one of its threads; for a limit, it has only a cgroup */
	uint64_t ns;
	const struct device *disk; /* on which it was in the way, or NULL */
};

/*
 * A stretch of an operation with one reason other than REASON_CPU, or of a kernel thread's sleep. A
 * sleep gives several in a row, and the last is for the run queue.
 */
struct stall {
	const struct operation
		*operation; /* NULL for a kernel thread's own, which is not selected */
	const struct task *task; /* that waited: for an asynchronous call, perhaps a worker */
	uint64_t start_ns, duration_ns;
	enum wait_reason reason;
	const char *detail; /* a disk, the cgroup of a limit, a kernel function, or "" */
	const char *stack; /* the kernel's functions, innermost first, one to a line; or "" */
	const struct task *waker; /* NULL for an interrupt, and if unknown */
	const struct task
		*holder; /* of the lock as the wait began, or who froze; NULL if unknown */
	const struct awaited_request *request; /* NULL if none or unknown */
	const struct culprit *by; /* largest first */
	unsigned int by_count;
	bool selected;
	bool repeated; /* It was shown already, for a fault in this call or its other half. */
	bool unfinished; /* The recording stopped first. */
};

/* Pages of a file that a task reads again, because reclaim took them from the cache. */
struct refault {
	uint64_t time_ns;
	const struct operation *operation; /* NULL if none */
	const struct task *task;
	uint64_t pages;
	/* The nearest cgroup of the task that was within an eighth of its limit; or 0 and "". */
	uint64_t limit_bytes;
	const char *cgroup;
};

struct gap {
	unsigned int cpu;
	uint64_t first_ns, last_ns;
	uint64_t lost[IOTRACE_COUNTERS];
};

/* What the join took in, and what became of it. */
struct join_balance {
	uint64_t request_bytes; /* of the requests that have ended, as the kernel gave them */
	/* Their parts, which must add up to that. */
	uint64_t listed_bytes, filtered_bytes, own_bytes, passed_down_bytes;
	/* These must be 0. What follows a loss is not counted. */
	uint64_t stranded_bytes; /* of bios that were queued, and were then found in no request */
	uint64_t nameless_calls; /* whose task or file had not been named */
};

/* The bytes that are missing from the tables, or are in them twice. */
static inline uint64_t balance_shortfall(const struct join_balance *balance)
{
	uint64_t out = balance->listed_bytes + balance->filtered_bytes + balance->own_bytes +
		       balance->passed_down_bytes;

	return MAX(out, balance->request_bytes) - MIN(out, balance->request_bytes) +
	       balance->stranded_bytes;
}

static inline bool is_balanced(const struct join_balance *balance)
{
	return !balance_shortfall(balance) && !balance->nameless_calls;
}

/* Of the whole trace, whatever the filters, but for .unfollowed. */
struct model_totals {
	uint64_t events[IOTRACE_COUNTERS];
	uint64_t lost[IOTRACE_COUNTERS];
	uint64_t meta_calls; /* which are not among the events */
	uint64_t gaps;
	unsigned int loss_causes; /* IOTRACE_LOST_* */
	/* Calls that are known to be over, and whose result neither came nor was counted as lost. */
	uint64_t missing_results;
	uint64_t end_ns; /* the stop, or else the last record */
	/*
	 * The join remembers a limited number of ranges that are dirty or read ahead, and of bios in
	 * flight. This counts those that it had to drop: their origin became unknown.
	 */
	uint64_t forgotten;
	uint64_t endless_bios; /* dropped likewise, but with no origin to lose */
	/*
	 * Only under a process filter: its bios that a stacked device completed with no sign of
	 * passing them down. Their requests, if they had any, have no origin and were left out.
	 */
	uint64_t unfollowed;
	struct join_balance balance;
	/* The calls whose user stack was wanted, by outcome; and the stacks that are not whole. */
	uint64_t stacks[IOTRACE_STACK_OUTCOMES], cut_stacks;
	bool stopped_cleanly;
};

/*
 * Any callback may be NULL. Each returns 0, or a negative errno that it has reported and that
 * stops the trace. An operation's cache runs and waits come before its operation_end, except
 * CACHE_READAHEAD_UNUSED; a request's waits come just before its request_end.
 */
struct observer {
	void *context;
	int (*begin)(void *context, const struct trace_info *info);
	/*
	 * In order of start_ns + lookup_ns. For a metadata call, it comes just before the end,
	 * and for an OTHER after its first sleep.
	 */
	int (*operation_begin)(void *context, const struct operation *operation);
	/* Once for each operation. */
	int (*operation_end)(void *context, const struct operation *operation);
	int (*cache)(void *context, const struct cache_run *run);
	int (*step)(void *context, const struct block_step *step);
	/* Each time a driver is given the request. */
	int (*request_issue)(void *context, const struct request *request);
	/* Once for each request. Classic probes see no ends, so there it follows the issue. */
	int (*request_end)(void *context, const struct request *request);
	/*
	 * Also, for a request that was issued and never seen to complete, once the join gives it up
	 * after @age_ns. Its parts are not set, so this costs nothing. Not with classic probes.
	 */
	int (*no_completion)(void *context, const struct request *request, uint64_t age_ns);
	int (*wait)(void *context, const struct operation *operation, const struct request *request,
		    enum wait_link link);
	/* Before its operation's end. Each comes once it is over, so they are in no order of start. */
	int (*stall)(void *context, const struct stall *stall);
	int (*refault)(void *context, const struct refault *refault);
	int (*gap)(void *context, const struct gap *gap);
	/* Once, last. */
	int (*end)(void *context, const struct model_totals *totals);
	/*
	 * Also show it the steps and requests that a filter other than time leaves out, and the waits
	 * for those. They are facts about a device, whoever caused them.
	 */
	bool sees_all;
	/* Of calls it needs only the results and latencies, and of requests only those that fail. */
	bool outcomes_only;
};

/* "readahead_used", "writeback" */
const char *cache_outcome_name(enum cache_outcome outcome);
/* "run_queue", and "ready to run, and not running" */
const char *wait_reason_name(enum wait_reason reason);
const char *wait_reason_meaning(enum wait_reason reason);
const char *request_class_name(enum request_class class);

/* Whether it made, removed or changed a name or an inode, which a journal has to record. */
bool operation_changes_metadata(const struct operation *operation);

#endif
