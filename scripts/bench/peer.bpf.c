// SPDX-License-Identifier: GPL-2.0
/*
 * The eBPF peers of `make bench`: log each vfs_read() of a regular file, by a
 * kprobe and a perf buffer, or by fentry and a ring buffer; and profile the time
 * that threads spend off the CPU.
 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "peer.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_NOLOAD 0x400
#define THREADS_MAX 10240
#define DEPTH_MAX 40

#define IS_REGULAR(mode) (((mode) >> 12) == 8)

/* Only the fields that are used: libbpf finds their offsets in the kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
};

struct task_struct {
	int pid;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
} perf SEC(".maps");

struct sleeper {
	__u32 tid, stack;
};

struct sleep {
	__u64 since;
	struct sleeper sleeper;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THREADS_MAX);
	__type(key, __u32);
	__type(value, struct sleep);
} sleeps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THREADS_MAX);
	__type(key, struct sleeper);
	__type(value, __u64);
} slept_ns SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, THREADS_MAX);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, DEPTH_MAX * sizeof(__u64));
} stacks SEC(".maps");

struct peer_counts counts;

static __always_inline void describe_call(struct read_event *event, __u64 size)
{
	event->time = bpf_ktime_get_ns();
	event->size = size;
	event->pid = bpf_get_current_pid_tgid() >> 32;
	bpf_get_current_comm(event->comm, sizeof(event->comm));
}

SEC("fentry/vfs_read")
int BPF_PROG(fentry, struct file *file, char *buffer, __u64 size)
{
	struct read_event *event;

	if (!IS_REGULAR(file->f_inode->i_mode))
		return 0;
	event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
	if (!event) {
		__sync_fetch_and_add(&counts.lost, 1);
		return 0;
	}
	describe_call(event, size);
	event->inode = file->f_inode->i_ino;
	event->flags = file->f_flags;
	bpf_probe_read_kernel_str(event->name, sizeof(event->name),
				  file->f_path.dentry->d_name.name);
	/* The reader polls, which is cheaper than waking it. */
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("kprobe/vfs_read")
int BPF_KPROBE(kprobe, struct file *file, char *buffer, __u64 size)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct read_event event = {};

	if (!IS_REGULAR(BPF_CORE_READ(inode, i_mode)))
		return 0;
	describe_call(&event, size);
	event.inode = BPF_CORE_READ(inode, i_ino);
	event.flags = BPF_CORE_READ(file, f_flags);
	bpf_probe_read_kernel_str(event.name, sizeof(event.name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (bpf_perf_event_output(ctx, &perf, BPF_F_CURRENT_CPU, &event, sizeof(event)))
		__sync_fetch_and_add(&counts.lost, 1);
	return 0;
}

static __always_inline void add_sleep(const struct sleep *sleep)
{
	__u64 ns = bpf_ktime_get_ns() - sleep->since;
	struct sleeper sleeper = sleep->sleeper;
	__u64 *total = bpf_map_lookup_elem(&slept_ns, &sleeper);

	if (total)
		*total += ns;
	else if (bpf_map_update_elem(&slept_ns, &sleeper, &ns, BPF_NOEXIST))
		__sync_fetch_and_add(&counts.lost, 1);
	__sync_fetch_and_add(&counts.sleeps, 1);
}

/*
 * Adds up time by thread and kernel stack. In the peer's favour, it takes only uninterruptible
 * sleeps, keeps no single one, and hooks no wake-ups.
 */
SEC("tp_btf/sched_switch")
int BPF_PROG(off_cpu, _Bool preempted, struct task_struct *previous, struct task_struct *next,
	     unsigned int state)
{
	struct sleep *ended;
	__u32 tid;

	if (!preempted && (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE) {
		struct sleep begun = { bpf_ktime_get_ns(),
				       { previous->pid, bpf_get_stackid(ctx, &stacks, 0) } };

		bpf_map_update_elem(&sleeps, &begun.sleeper.tid, &begun, BPF_ANY);
	}
	tid = next->pid;
	ended = bpf_map_lookup_elem(&sleeps, &tid);
	if (ended) {
		add_sleep(ended);
		bpf_map_delete_elem(&sleeps, &tid);
	}
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
