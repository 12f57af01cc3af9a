/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <linux/types.h>

/* The fields of a VFS line. In the peer's favour, the name is cut short. */
struct read_event {
	__u64 time;
	__u64 inode;
	__u64 size;
	__u32 pid;
	__u32 flags;
	char comm[16];
	char name[32];
};

/* The programs' only global variables. */
struct peer_counts {
	__u64 lost, sleeps;
};

#endif
