/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What iotrace.ko and its reader say to each other.
 *
 * A run goes like this, and all of it needs CAP_SYS_ADMIN:
 *
 *  1. Open iotrace/session in debugfs. One descriptor can be open at a time, and closing it ends
 *     the run, so a reader that dies leaves nothing attached.
 *     Give each of the module's prototypes a verdict, with IOTRACE_CMD_PROTOTYPE.
 *  2. Send IOTRACE_CMD_START over generic netlink. iotrace/cpuN appears for each CPU.
 *  3. Send IOTRACE_CMD_SYNC, then read each iotrace/cpuN until it comes up short. Every record
 *     older than the reply's watermark is now in hand, and can be merged. Repeat.
 *  4. Send IOTRACE_CMD_STOP and read the channels once more.
 *
 * If the run takes user stacks, one thread keeps reading iotrace/session. Each read lets the last
 * struct iotrace_snapshot go and gives the next, or 0 bytes after 100 ms with none. The processes
 * that this thread starts count as the recorder's.
 *
 * Archives store these records, so no number in this file may change its meaning.
 */
#ifndef _UAPI_IOTRACE_H
#define _UAPI_IOTRACE_H

#include <linux/types.h>

/* Module and reader must agree on this exactly. */
#define IOTRACE_PROTOCOL 2

#define IOTRACE_FAMILY "iotrace"

#define IOTRACE_COMM_SIZE 16
#define IOTRACE_TEXT_SIZE 48
#define IOTRACE_TEXT_MAX 4096
#define IOTRACE_BIOS_PER_RECORD 6
#define IOTRACE_FILE_SLOTS 4096
#define IOTRACE_HOOKS_MAX 256
#define IOTRACE_TASK_SLOTS_MAX (1 << 22)
#define IOTRACE_BUFFER_MIN (4U << 10)
#define IOTRACE_BUFFER_MAX (1U << 30)

enum iotrace_type {
	/*
	 * Names, sent once. Later records give a slot: task slots are shared by all CPUs, and each
	 * CPU has its own file slots. A zero in the text begins another.
	 */
	IOTRACE_TEXT = 1, /* .kind bytes of the name in this CPU's next TASK or FILE */
	/* Its texts: the cgroup; its leader's name, if that differs; its parent's ancestors' pids. */
	IOTRACE_TASK = 2,
	IOTRACE_EXIT = 3,
	IOTRACE_FILE = 4, /* its texts are the path, and the recorder's if that differs */
	IOTRACE_FORK = 22, /* the task has made the process .name.pid */
	IOTRACE_GONE = 7, /* .extent: a deleted inode, which had no generation, is freed */

	/* A CPU lost records between its GAP and its next LOST. */
	IOTRACE_GAP = 5,
	IOTRACE_LOST = 6,

	/* .call, with an enum iotrace_via in .kind */
	IOTRACE_OPEN = 8,
	IOTRACE_CLOSE = 9,
	IOTRACE_READ = 10,
	IOTRACE_WRITE = 11,
	IOTRACE_FSYNC = 12,
	IOTRACE_RESULT = 13, /* ends the call with this token, or else the task's current one */
	IOTRACE_META = 14, /* one of meta_calls.h, as its system call begins */
	IOTRACE_TARGET = 15, /* .call.file is that call's file; or if .kind is 1, its new name */

	/* .pages */
	IOTRACE_DEMAND = 16, /* a read asks the page cache for them */
	IOTRACE_FETCH = 17, /* they are brought into the cache */
	IOTRACE_FAULT = 18, /* a fault found no page ready to map */
	IOTRACE_MAP = 19, /* a fault maps them */
	/* No payload: one call of folio_mark_accessed() or filemap_add_folio(). */
	IOTRACE_CLASSIC_HIT = 20,
	IOTRACE_CLASSIC_MISS = 21,

	/* .extent */
	IOTRACE_DIRTY = 24, /* a clean folio becomes dirty */
	IOTRACE_EXTENT = 25, /* file data in this CPU's next PREPARE, HOLD, QUEUE or ISSUE */
	IOTRACE_FORGET = 26, /* the inode leaves the cache with its pages */
	/* .bios: those after the first in this CPU's next ISSUE or COMPLETE; .kind counts them */
	IOTRACE_BIOS = 27,
	/* .block, of a bio that cgroup throttling may hand to a worker */
	IOTRACE_HOLD = 28,
	/* .block, of a request that this task made by itself, with no bio queued */
	IOTRACE_EXECUTE = 29,
	/* .block, of a bio that a file system will submit in parts, perhaps from a worker */
	IOTRACE_PREPARE = 30,

	/* .block, with an enum iotrace_op in .kind. These name a bio... */
	IOTRACE_QUEUE = 32,
	IOTRACE_GET_REQUEST = 33,
	IOTRACE_BACK_MERGE = 34,
	IOTRACE_FRONT_MERGE = 35,
	IOTRACE_SPLIT = 36, /* .link is the bio that keeps the rest, or 0 if it is this one */
	IOTRACE_REMAP = 37, /* it came from sector .link of device .from_dev */
	IOTRACE_BIO_COMPLETE = 38,
	IOTRACE_STEPS = 39, /* .steps: a QUEUE, and what came of it before this CPU's next record */
	/* ...these a request, with its first bio in .link... */
	IOTRACE_INSERT = 40,
	IOTRACE_REQUEST_MERGE = 41,
	IOTRACE_ISSUE = 42,
	IOTRACE_REQUEUE = 43,
	IOTRACE_COMPLETE = 44,
	IOTRACE_REQUEST_REMAP = 45, /* .link and .from_dev as for REMAP */
	/* ...and these only a disk. */
	IOTRACE_PLUG = 46,
	IOTRACE_UNPLUG = 47, /* .bytes counts the requests */

	/* Why calls wait. */
	IOTRACE_SLEEP = 48, /* .sleep, with an enum iotrace_sleep in .kind; its time is its end */
	IOTRACE_RETURN = 49, /* .call.result of a system call that slept outside any call */
	IOTRACE_REFAULT = 50, /* .refault: pages that reclaim took are about to be read again */
	IOTRACE_FREEZE = 51, /* the task begins to freeze the file system on .extent.dev */
	/* The reader adds these two. */
	IOTRACE_STACK = 52, /* .symbol; its text is the functions, innermost first, one to a line */
	IOTRACE_SYSCALL = 53, /* .symbol: the name of a system call's number */

	/*
	 * The task's call is about to end, and its user stack is wanted. .kind is an enum
	 * iotrace_stack_outcome. .symbol.number is a snapshot's, which the reader replaces with that
	 * of a USER_STACK.
	 */
	IOTRACE_CALL_STACK = 54,
	IOTRACE_USER_STACK = 55, /* .symbol; the reader adds it, and its text is the frames */

	/* .device: the module sends one for each that appears, and the reader adds the rest */
	IOTRACE_DEVICE = 56,
	/* The reader adds these. */
	IOTRACE_OWN_FILE = 57, /* .extent: a file that the recorder writes */
	IOTRACE_END = 58, /* the recording stopped cleanly */
	IOTRACE_TIME = 23, /* nothing has happened since the last STEPS ended */
	/* The join's state. The first two say whom and what the others are about, until the next. */
	IOTRACE_CARRY_TASK =
		59, /* as TASK, in the enum iotrace_carry_role of .kind; no flags is none */
	IOTRACE_CARRY_FILE = 60, /* as FILE, with no slot; .kind 0 is none */
	IOTRACE_CARRY_RANGE = 61, /* .carried, with an enum iotrace_carried in .kind */
	/*
	 * As QUEUE, of the pieces before it, with the bytes passed down in .error and IOTRACE_CARRY_*
	 * in .queue. With id 0, the pieces wait for a flush of that hardware queue.
	 */
	IOTRACE_CARRY_BIO = 62,
	IOTRACE_CARRY_CALL = 63, /* as the record of type .file that began it .latency ago */

	IOTRACE_TYPES = 64
};

/*
 * What a STEPS can hold after its QUEUE, in this order. Each concerns the whole bio and no other, and
 * has only its IOTRACE_BLOCK_KERNEL_FLAGS. All but the COMPLETE, which has no error, are the QUEUE's
 * task's. A plug has no flags, and is pulled with one request in it.
 */
enum iotrace_folded {
	IOTRACE_FOLDED_GET_REQUEST,
	IOTRACE_FOLDED_PLUG,
	IOTRACE_FOLDED_UNPLUG,
	IOTRACE_FOLDED_INSERT,
	IOTRACE_FOLDED_ISSUE,
	IOTRACE_FOLDED_COMPLETE,
	IOTRACE_FOLDED_STEPS
};

enum iotrace_carry_role {
	IOTRACE_CARRY_ORIGIN,
	IOTRACE_CARRY_SUBMITTER,
	IOTRACE_CARRY_ROLES
};

enum iotrace_carried {
	IOTRACE_CARRIED_DIRTY, /* pages */
	IOTRACE_CARRIED_FETCHED, /* pages that have not been used */
	IOTRACE_CARRIED_PIECE, /* bytes of the next CARRY_BIO or claim */
	IOTRACE_CARRIED_CLAIM, /* bytes of a loop device's image, which hold the pieces before it */
	IOTRACE_CARRIED_FREEZE, /* no range: the origin was the last to freeze .dev */
};

/* .flags of a carried piece */
#define IOTRACE_CARRY_HAS_OFFSET 0x01
#define IOTRACE_CARRY_INCOMPLETE 0x02
#define IOTRACE_CARRY_SELECTED 0x04 /* by the device filter */
/* .queue of a carried bio */
#define IOTRACE_CARRY_QUEUED 0x01
#define IOTRACE_CARRY_STACKED 0x02

enum iotrace_via {
	IOTRACE_VIA_KERNEL = 0, /* the kernel's own call, or a system call not listed here */
	IOTRACE_VIA_PLAIN = 1, /* read, write, their positioned forms, open, close, fsync */
	IOTRACE_VIA_VECTOR = 2,
	IOTRACE_VIA_AIO = 3,
	IOTRACE_VIA_IO_URING = 4,
	IOTRACE_VIA_SPLICE = 5,
	IOTRACE_VIA_SENDFILE = 6,
	IOTRACE_VIA_COPY_FILE_RANGE = 7,
	IOTRACE_VIA_FDATASYNC = 8,
	IOTRACE_VIA_MSYNC = 9,
	IOTRACE_VIA_EXEC = 10,
	IOTRACE_VIA_MMAP = 11,
	IOTRACE_VIA_CLASSIC = 12,
	/* Those after this one are the meta layer's, such as IOTRACE_VIA_unlinkat. */
	IOTRACE_VIA_META = 31,
#define META_CALL(name, type) IOTRACE_VIA_##name,
#include "meta_calls.h"
#undef META_CALL
	IOTRACE_VIAS
};

/* The kernel renumbers its REQ_OP_* from time to time. */
enum iotrace_op {
	IOTRACE_OP_UNKNOWN = 0,
	IOTRACE_OP_READ = 1,
	IOTRACE_OP_WRITE = 2,
	IOTRACE_OP_FLUSH = 3,
	IOTRACE_OP_DISCARD = 4,
	IOTRACE_OP_SECURE_ERASE = 5,
	IOTRACE_OP_WRITE_ZEROES = 6,
	IOTRACE_OP_ZONE_OPEN = 7,
	IOTRACE_OP_ZONE_CLOSE = 8,
	IOTRACE_OP_ZONE_FINISH = 9,
	IOTRACE_OP_ZONE_APPEND = 10,
	IOTRACE_OP_ZONE_RESET = 11,
	IOTRACE_OP_ZONE_RESET_ALL = 12,
	IOTRACE_OP_DRV_IN = 13,
	IOTRACE_OP_DRV_OUT = 14,
	IOTRACE_OPS
};

/* .flags of TEXT. The reader replaces such a text with a path of its own, or with nothing. */
#define IOTRACE_TEXT_IN_FILE_SYSTEM 0x01 /* the path from the root of the file system */

/* .flags of LOST: why. Format 1 does not say. */
#define IOTRACE_LOST_RING_FULL 0x01
#define IOTRACE_LOST_NO_SLOT 0x02 /* in the table of threads */
#define IOTRACE_LOST_NESTED 0x04 /* a kprobe does not fire inside another's handler */
#define IOTRACE_LOST_CAUSES 0x07

enum iotrace_sleep {
	IOTRACE_SLEEP_ASLEEP = 0,
	IOTRACE_SLEEP_PREEMPTED = 1,
	IOTRACE_SLEEP_RECLAIMING = 2, /* on the CPU, freeing memory */
};

/* .flags of SLEEP */
#define IOTRACE_SLEEP_IN_CALL 0x01 /* in a recorded call or fault; if not, .syscall holds */
#define IOTRACE_SLEEP_SAME_SYSCALL 0x02 /* as the task's last SLEEP, with no RETURN between */
#define IOTRACE_SLEEP_FOR_IO 0x04 /* the kernel counts it as a wait for I/O */
#define IOTRACE_SLEEP_UNFINISHED 0x08 /* the recording stopped first */
#define IOTRACE_SLEEP_STILL_ASLEEP 0x10 /* and nothing had woken the task */
#define IOTRACE_SLEEP_INTERRUPTIBLE 0x20 /* given only without IN_CALL */

enum iotrace_stack_outcome {
	IOTRACE_STACK_TAKEN,
	IOTRACE_STACK_OVER_RATE,
	IOTRACE_STACK_BEHIND, /* The recorder had not kept up with the earlier ones. */
	IOTRACE_STACK_MAPPINGS_BUSY, /* Another thread was changing them. */
	IOTRACE_STACK_FOREIGN, /* It was a 32-bit program's call. */
	IOTRACE_STACK_OUTCOMES
};

/* .flags of USER_STACK */
#define IOTRACE_USER_STACK_CUT 0x01 /* Its outermost frames are missing. */

/* In place of a system call's number. */
#define IOTRACE_NO_SYSCALL (-1) /* a fault, or a thread that makes none */
#define IOTRACE_FOREIGN_SYSCALL (-2) /* one of a 32-bit program */

/* .flags of TASK */
#define IOTRACE_TASK_NEW 0x01 /* else the slot's task changed its name, parent or cgroup */
#define IOTRACE_TASK_SELECTED 0x02 /* passes the process filters */
#define IOTRACE_TASK_RECORDER 0x04
#define IOTRACE_TASK_KTHREAD 0x08
#define IOTRACE_TASK_CGROUP 0x20 /* no thread: it stands for its whole cgroup */
#define IOTRACE_TASK_WORKER 0x40 /* of a workqueue, so what it does is on behalf of others */
#define IOTRACE_TASK_LEADER_KNOWN 0x80 /* with no second text, its leader has the same name */

/* .flags of FILE */
#define IOTRACE_FILE_DELETED 0x01
#define IOTRACE_FILE_PARTIAL 0x02 /* only the end of the path could be had */
#define IOTRACE_FILE_ON_DISK 0x04 /* its dirty pages go to a block device */
#define IOTRACE_FILE_CACHED 0x08 /* its writes go through the page cache, unless direct */
#define IOTRACE_FILE_NO_INODE 0x10 /* only a path: nothing is there, or it was not looked up */
#define IOTRACE_FILE_AS_GIVEN 0x20 /* the path ends in a string of the caller's, unresolved */
#define IOTRACE_FILE_LEFT_OUT 0x80 /* by a path filter, when the trace was copied */

/* .flags of calls and of RESULT */
#define IOTRACE_CALL_INNER 0x001 /* part of the task's current call: overlayfs does this */
#define IOTRACE_CALL_PAIRED 0x002 /* the second half of a copy: one RESULT ends both */
#define IOTRACE_CALL_AWAITS 0x004 /* a RESULT will follow */
#define IOTRACE_CALL_ENDED 0x008 /* the RESULT is folded in: .result and .latency hold */
#define IOTRACE_CALL_CACHED 0x010 /* what it read came through the page cache, with no DEMAND */
#define IOTRACE_CALL_APPEND 0x020 /* .offset is the file's size as the call began */
#define IOTRACE_CALL_NO_OFFSET 0x040
#define IOTRACE_CALL_RETRY 0x080 /* by an io_uring worker, perhaps not the first to try */
#define IOTRACE_CALL_NO_VALUE 0x100 /* the call is over, and its value unknown */
#define IOTRACE_CALL_LEFT 0x200 /* RESULT: the task has left its asynchronous call to run */
#define IOTRACE_CALL_NO_FILE 0x1000 /* META: .file is no slot, and a TARGET may follow */
#define IOTRACE_CALL_ON_DIRECTORY 0x2000 /* META: an unlinkat() that removes a directory */
#define IOTRACE_CALL_LOOKED_UP 0x4000 /* OPEN: it began as the task's current META */
#define IOTRACE_CALL_WITHDRAWN 0x8000 /* RESULT: that META was on a file that is not wanted */

/* .flags of DEMAND, FAULT and MAP */
#define IOTRACE_PAGES_PRESENT 0x01 /* DEMAND: no FETCH will follow for these pages */
#define IOTRACE_PAGES_SAME_FAULT 0x02 /* as the task's last FAULT or MAP */
#define IOTRACE_PAGES_STORE 0x04 /* FAULT: of a store to a shared mapping */

/* .flags of EXTENT */
#define IOTRACE_EXTENT_DIRECT 0x01
#define IOTRACE_EXTENT_SWAP 0x02 /* no file; .task, if any, answers for swapping it out */
#define IOTRACE_EXTENT_NO_FILE 0x04
#define IOTRACE_EXTENT_METADATA 0x08 /* a file system, and no call, reads these pages of a device */
#define IOTRACE_EXTENT_BACKING 0x10 /* where a loop device's request lies in its image */

/* .flags of block records */
#define IOTRACE_BLOCK_SYNC 0x0001
#define IOTRACE_BLOCK_META 0x0002
#define IOTRACE_BLOCK_PRIO 0x0004
#define IOTRACE_BLOCK_IDLE 0x0010
#define IOTRACE_BLOCK_FUA 0x0040
#define IOTRACE_BLOCK_PREFLUSH 0x0080
#define IOTRACE_BLOCK_READAHEAD 0x0100
#define IOTRACE_BLOCK_KERNEL_FLAGS 0x01d7 /* all those above, which are the kernel's own */
#define IOTRACE_BLOCK_FLUSH_SEQUENCE 0x0200 /* a request that a flush may yet follow */
#define IOTRACE_BLOCK_FORCED 0x0400 /* UNPLUG: because the task went to sleep */
#define IOTRACE_BLOCK_NO_QUEUE 0x0800 /* QUEUE: the device takes bios, and makes no requests */
#define IOTRACE_BLOCK_PARTIAL 0x1000 /* COMPLETE: more of the request remains */
#define IOTRACE_BLOCK_UNSTARTED 0x2000 /* REQUEUE: the driver refused it before the ISSUE */

/*
 * More .flags of HOLD and QUEUE. With NO_QUEUE or CLONE, .link places the bio's data in memory: it
 * counts sectors from a start that a bio shares only with its clones.
 */
#define IOTRACE_BLOCK_FOR_LOOP 0x0008 /* from a worker that is serving a loop device */
#define IOTRACE_BLOCK_ADDED 0x0020 /* and REMAP: a stacked device made it, of its own pages */
#define IOTRACE_BLOCK_DESCRIBED 0x4000 /* its EXTENTs came with an earlier HOLD or QUEUE */
#define IOTRACE_BLOCK_CLONE 0x8000 /* a lower layer made it, of another bio's pages */

/* .flags of DEVICE */
#define IOTRACE_DEVICE_SELECTED 0x01 /* named by the device filter, or a partition of such */
#define IOTRACE_DEVICE_BENEATH 0x02 /* a selected device is built on it */
#define IOTRACE_DEVICE_STACKED 0x04 /* it is built on other devices */

/* What a lost record counts as. The first three are events. */
enum iotrace_counter {
	IOTRACE_COUNT_VFS,
	IOTRACE_COUNT_BLOCK,
	IOTRACE_COUNT_CACHE,
	IOTRACE_COUNT_RESULTS,
	IOTRACE_COUNT_LINKS, /* records that only serve the join */
	IOTRACE_COUNTERS
};

/*
 * Devices are major << 20 | minor. Ids and tokens stand for kernel objects, and come round again
 * as soon as the object is freed; 0 is none. A block device's own pages are inode 0 of that device.
 */
struct iotrace_record {
	__u64 time; /* CLOCK_MONOTONIC, in nanoseconds */
	__u8 type;
	__u8 kind;
	__u16 flags;
	__u32 task; /* slot; 0 is none */
	union {
		char text[IOTRACE_TEXT_SIZE];
		struct {
			__u32 pid, tid, ppid; /* in the initial namespace */
			__u32 reserved;
			char comm[IOTRACE_COMM_SIZE];
			char parent_comm[IOTRACE_COMM_SIZE];
		} name;
		struct {
			__u64 ino;
			__u32 dev, generation;
			__u32 rdev, mode;
			__u32 slot;
		} file;
		struct {
			__u64 last_time;
			__u64 count[IOTRACE_COUNTERS];
		} lost;
		struct {
			__u64 offset, size;
			__u64 token; /* of an asynchronous call */
			__s64 result;
			__u32 file;
			__u32 open_flags; /* with the values of asm-generic/fcntl.h */
			__u64 latency;
		} call;
		struct {
			__u64 first, count;
			__u32 file;
		} pages;
		struct {
			__u64 offset, bytes;
			__u64 ino;
			__u32 dev, generation;
		} extent;
		struct {
			__u64 id;
			__u64 sector; /* from the start of the disk */
			__u64 link;
			__u32 disk, bytes;
			__u32 dev; /* the disk, or its partition */
			__u32 from_dev;
			__s32 error;
			__u32 queue; /* the hardware queue, for flushes and what waits for them */
		} block;
		struct {
			__u64 bio, sector, request;
			__u32 disk, bytes, dev;
			/* One more than the nanoseconds since the step before; 0 if it is not here. */
			__u16 after[IOTRACE_FOLDED_STEPS];
		} steps;
		struct {
			__u32 dev, disk;
			char name[36];
			__u32 generation; /* differs for each that takes the number in a run */
		} device;
		struct {
			__u64 duration;
			__u64 ready; /* the last part of that, from the wake-up */
			__u64 token; /* of the last AIO fsync that this kernel worker ran */
			__u32 stack; /* 0 if unknown */
			__u32 waker; /* a task's slot; 0 for an interrupt */
			__u32 holder; /* the slot of the last contended lock's owner, or 0 */
			__u32 waking_cpu;
			__s32 syscall;
		} sleep;
		struct {
			__u64 pages;
			__u64 limit; /* in bytes, of a cgroup of the task that is near it; or 0 */
			__u32 levels_up; /* from the task's own cgroup to that one */
		} refault;
		struct {
			__u32 number;
			char name[44];
		} symbol;
		struct {
			__u64 start, length, time;
			__u32 dev,
				class; /* of a piece: its topmost device, and the reader's class */
		} carried;
		__u64 bios[IOTRACE_BIOS_PER_RECORD];
	};
};

/* At most this many snapshots a second, after a burst of this many. */
#define IOTRACE_SNAPSHOT_RATE 1000
#define IOTRACE_SNAPSHOT_BURST 256
#define IOTRACE_SNAPSHOT_BYTES (32 << 10)
#define IOTRACE_SNAPSHOT_MAPPINGS 64
#define IOTRACE_SNAPSHOT_REGISTERS 32
#define IOTRACE_STACK_EVERY_MAX 1000000000

/* An executable one. All but its addresses are 0 if it is of no regular file. */
struct iotrace_mapping {
	__u64 start, end, offset;
	__u64 ino, size, modified;
	__u32 dev, generation;
};

/* A thread as its system call ended. It is no record, and must never be stored. */
struct iotrace_snapshot {
	__u32 number;
	__u32 outcome; /* enum iotrace_stack_outcome */
	__u32 mapping_count;
	__u32 stack_size; /* in bytes; a read ends there */
	__u64 address_mask; /* leaves out the bits that sign a return address */
	__u64 ip;
	__u64 registers[IOTRACE_SNAPSHOT_REGISTERS]; /* by their DWARF numbers */
	struct iotrace_mapping mappings[IOTRACE_SNAPSHOT_MAPPINGS];
	__u64 stack[IOTRACE_SNAPSHOT_BYTES / 8]; /* from the stack pointer up */
};

#define IOTRACE_LAYER_VFS 0x01
#define IOTRACE_LAYER_BLOCK 0x02
#define IOTRACE_LAYER_CACHE 0x04
#define IOTRACE_LAYER_META 0x08 /* its lost records count as IOTRACE_COUNT_LINKS */
#define IOTRACE_LAYER_WAIT 0x10 /* its lost records count as IOTRACE_COUNT_LINKS */
#define IOTRACE_LAYER_COUNT 5
#define IOTRACE_LAYERS_ALL ((1U << IOTRACE_LAYER_COUNT) - 1)
#define IOTRACE_LAYERS_CLASSIC (IOTRACE_LAYER_VFS | IOTRACE_LAYER_BLOCK | IOTRACE_LAYER_CACHE)

#define IOTRACE_OPTION_CLASSIC 0x01
#define IOTRACE_OPTION_NO_RESULTS 0x02
#define IOTRACE_OPTION_ALL_FILES 0x04
#define IOTRACE_OPTIONS_ALL 0x07

enum iotrace_attach {
	IOTRACE_ATTACH_AUTO,
	IOTRACE_ATTACH_FTRACE,
	IOTRACE_ATTACH_KPROBE,
	IOTRACE_ATTACH_TRACEPOINT, /* in replies only */
};

/* How many values one filter takes. */
#define IOTRACE_FILTER_MAX 256

enum iotrace_command {
	IOTRACE_CMD_UNSPEC,
	IOTRACE_CMD_STATUS, /* -> PROTOCOL, VERSION, and OWNER_* while the session is open */
	IOTRACE_CMD_START, /* PROTOCOL, LAYERS, BUFFER_SIZE, ... -> TIME, HOOK... */
	IOTRACE_CMD_SYNC, /* -> TIME (the watermark), CHANNELS, LOST, OWN_CALLS, ... */
	IOTRACE_CMD_STOP, /* -> as SYNC, with the time of the stop */
	IOTRACE_CMD_IDENTIFY, /* FD -> RECORD: an OWN_FILE for that descriptor's data */
	IOTRACE_CMD_STACK, /* STACK_NUMBER -> STACK; until the session is closed */
	IOTRACE_CMD_PROTOTYPE, /* INDEX, perhaps VERDICT -> PROTOTYPE, unless INDEX is past the last */
	IOTRACE_CMD_WITNESS, /* WATCH -> WITNESSED */
	IOTRACE_CMD_SLEEPERS, /* records the sleeps, so far, of the calls that are off the CPU */
	IOTRACE_CMD_MAPPED_FILE, /* INDEX of a mapping in the snapshot last read -> FD, with O_PATH */
};

enum iotrace_attribute {
	IOTRACE_A_UNSPEC,
	IOTRACE_A_PAD,
	IOTRACE_A_PROTOCOL, /* u32 */
	IOTRACE_A_VERSION, /* string */
	IOTRACE_A_OWNER_PID, /* u32, in the caller's namespace, where 0 is out of sight */
	IOTRACE_A_OWNER_COMM, /* string */
	IOTRACE_A_LAYERS, /* u32 */
	IOTRACE_A_OPTIONS, /* u32 */
	IOTRACE_A_ATTACH, /* u32 */
	IOTRACE_A_BUFFER_SIZE, /* u32: bytes for each CPU */
	IOTRACE_A_PIDS, /* u32[], in the caller's namespace */
	IOTRACE_A_COMMS, /* char[][IOTRACE_COMM_SIZE], padded with zeros */
	IOTRACE_A_CGROUPS, /* u64[]: ids in the unified hierarchy */
	IOTRACE_A_FILE_DEVICES, /* u32[]: keep files that are on these, or are these */
	IOTRACE_A_DISKS, /* u32[]: keep block events of these */
	IOTRACE_A_TIME, /* u64 */
	IOTRACE_A_HOOK, /* struct iotrace_hook_state, repeated */
	IOTRACE_A_CHANNELS, /* u32: grows when a CPU first comes online */
	IOTRACE_A_LOST, /* u64: events so far */
	IOTRACE_A_OWN_CALLS, /* u64: the recorder's calls left out so far */
	IOTRACE_A_FD, /* u32 */
	IOTRACE_A_RECORD, /* struct iotrace_record */
	IOTRACE_A_INDEX, /* u32 */
	IOTRACE_A_VERDICT, /* u32: enum iotrace_verdict */
	IOTRACE_A_PROTOTYPE, /* struct iotrace_prototype */
	IOTRACE_A_WATCH, /* u32: whether to note, from now on, which hooks this thread enters */
	IOTRACE_A_WITNESSED, /* u8[], in the order of HOOK: 1 if entered since the last WITNESS */
	IOTRACE_A_LOSS_CAUSES, /* u32: IOTRACE_LOST_* so far */
	IOTRACE_A_STACK_NUMBER, /* u32 */
	IOTRACE_A_STACK, /* string: a line for each function, with " [MODULE]" if it is in one */
	IOTRACE_A_STACK_NS, /* u64: take the user stack of calls that last this long; 0 for none */
	IOTRACE_A_STACK_EVERY, /* u32: and of one call in this many; 0 for none */
	IOTRACE_A_COUNT
};

struct iotrace_hook_state {
	char name[40];
	__u32 layers; /* that it serves in this run; 0 if it only keeps the books */
	__u32 attach;
	__s32 error; /* 0, or a negative errno: -EPROTO and -ENODATA are for want of a verdict */
};

/* Whether a function that no header declares takes what its hook expects. */
enum iotrace_verdict {
	IOTRACE_VERDICT_NONE, /* it fails with -ENODATA, unless unchecked_hooks is set */
	IOTRACE_VERDICT_KNOWN_SERIES, /* there is no BTF, but it does on kernels of this series */
	IOTRACE_VERDICT_MATCHES,
	IOTRACE_VERDICT_DIFFERS, /* it fails with -EPROTO */
	IOTRACE_VERDICT_NOT_DESCRIBED, /* the BTF leaves it out; treated as NONE */
	IOTRACE_VERDICTS
};

#define IOTRACE_PARAMETERS_MAX 6

struct iotrace_prototype {
	char name[40];
	char parameters[200]; /* the leading ones, as C types joined by commas */
	__u8 sizes[IOTRACE_PARAMETERS_MAX]; /* 0 after the last */
	__u8 verdict; /* kept until the module is unloaded */
};

#endif
