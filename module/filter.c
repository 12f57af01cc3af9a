// SPDX-License-Identifier: GPL-2.0
#include "filter.h"

#include <linux/backing-dev.h>
#include <linux/cgroup.h>
#include <linux/magic.h>
#include <linux/mount.h>

struct iotrace_filter iotrace_filter __read_mostly;

static bool wants_comm(const char *comm)
{
	for (unsigned int i = 0; i < iotrace_filter.comm_count; i++)
		if (!strncmp(comm, iotrace_filter.comms[i], IOTRACE_COMM_SIZE))
			return true;
	return !iotrace_filter.comm_count;
}

static bool wants_cgroup(struct cgroup *cgroup)
{
	for (; cgroup; cgroup = cgroup_parent(cgroup))
		for (unsigned int i = 0; i < iotrace_filter.cgroup_count; i++)
			if (cgroup_id(cgroup) == iotrace_filter.cgroups[i])
				return true;
	return !iotrace_filter.cgroup_count;
}

bool iotrace_wants_current(const char *comm)
{
	return wants_comm(comm) && wants_cgroup(task_dfl_cgroup(current));
}

bool iotrace_wants_all_of(struct cgroup *cgroup)
{
	return !iotrace_filter.pids.count && !iotrace_filter.comm_count && wants_cgroup(cgroup);
}

bool iotrace_wants_type_of(const struct inode *inode)
{
	return S_ISREG(inode->i_mode) || S_ISDIR(inode->i_mode) || S_ISBLK(inode->i_mode) ||
	       (iotrace_filter.options & IOTRACE_OPTION_ALL_FILES);
}

/* A file system that stores data has a backing device, unless it is memory or a mere view. */
static bool stores_data(const struct super_block *sb)
{
	return sb->s_bdi != &noop_backing_dev_info || sb->s_magic == TMPFS_MAGIC ||
	       sb->s_magic == RAMFS_MAGIC || sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

bool iotrace_wants_file_system(const struct super_block *sb)
{
	if (iotrace_filter.by_device && !iotrace_set_has(&iotrace_filter.file_devices, sb->s_dev))
		return false;
	return stores_data(sb) || (iotrace_filter.options & IOTRACE_OPTION_ALL_FILES);
}

bool iotrace_wants_file(const struct path *path, const struct inode *inode)
{
	if (!iotrace_wants_device_of(inode))
		return false;
	if (iotrace_filter.options & IOTRACE_OPTION_ALL_FILES)
		return true;
	/* A mounted file system holds its device through a file that no call opened. */
	if (S_ISBLK(inode->i_mode))
		return !(path->mnt->mnt_flags & MNT_INTERNAL);
	return stores_data(inode->i_sb);
}
