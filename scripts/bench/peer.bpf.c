// SPDX-License-Identifier: GPL-2.0
/*
 * The eBPF peers of `make bench`: log each vfs_read() of a regular file, by a
 * kprobe and a perf buffer, or by fentry and a ring buffer.
 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "peer.h"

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

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
} perf SEC(".maps");

__u64 lost;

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
		__sync_fetch_and_add(&lost, 1);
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
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
