/* SPDX-License-Identifier: GPL-2.0 */
/* What this run records. Set before the first hook is attached, and fixed until the last is gone. */
#ifndef _IOTRACE_FILTER_H
#define _IOTRACE_FILTER_H

#include <linux/fs.h>

#include "uapi/iotrace.h"

struct cgroup;

struct iotrace_set {
	unsigned int count;
	u32 values[IOTRACE_FILTER_MAX];
};

struct iotrace_filter {
	u32 layers, options;
	pid_t recorder;
	pid_t unwinding_thread; /* The recorder's that reads snapshots. It is set as that does so. */
	bool results;
	bool by_device;
	u32 stack_every; /* 0 for no samples */
	s64 stack_ns; /* S64_MAX if no call is slow enough */
	struct iotrace_set disks, file_devices, pids;
	unsigned int comm_count, cgroup_count;
	char comms[IOTRACE_FILTER_MAX][IOTRACE_COMM_SIZE];
	u64 cgroups[IOTRACE_FILTER_MAX];
};

extern struct iotrace_filter iotrace_filter;

static inline bool iotrace_set_has(const struct iotrace_set *set, u32 value)
{
	for (unsigned int i = 0; i < set->count; i++)
		if (set->values[i] == value)
			return true;
	return false;
}

static inline bool iotrace_is_classic(void)
{
	return iotrace_filter.options & IOTRACE_OPTION_CLASSIC;
}

static inline bool iotrace_takes_stacks(void)
{
	return iotrace_filter.stack_every || iotrace_filter.stack_ns != S64_MAX;
}

static inline bool iotrace_filters_processes(void)
{
	return iotrace_filter.pids.count || iotrace_filter.comm_count ||
	       iotrace_filter.cgroup_count;
}

static __always_inline bool iotrace_wants_disk(dev_t disk)
{
	return likely(!iotrace_filter.by_device) || iotrace_set_has(&iotrace_filter.disks, disk);
}

static __always_inline bool iotrace_wants_device_of(const struct inode *inode)
{
	return likely(!iotrace_filter.by_device) ||
	       iotrace_set_has(&iotrace_filter.file_devices,
			       S_ISBLK(inode->i_mode) ? inode->i_rdev : inode->i_sb->s_dev);
}

/* Whether the current task, called @comm, passes the name and cgroup filters. */
bool iotrace_wants_current(const char *comm);
/* Whether the process filters keep every task of @cgroup. */
bool iotrace_wants_all_of(struct cgroup *cgroup);
/* Whether @inode is of a kind that is ever recorded. Cheap, unlike the next. */
bool iotrace_wants_type_of(const struct inode *inode);
bool iotrace_wants_file_system(const struct super_block *sb);
bool iotrace_wants_file(const struct path *path, const struct inode *inode);

#endif
