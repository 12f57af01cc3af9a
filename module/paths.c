// SPDX-License-Identifier: GPL-2.0
#include "paths.h"

#include <linux/fs_struct.h>
#include <linux/hash.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "uapi/iotrace.h"

/* A rename holds a dentry's sequence count for well under a microsecond. */
#define NAME_TRIES 256
#define MOUNTS_MAX 1024

/* Only compared, so it holds no reference. */
static struct path recorder_root __read_mostly;
static bool can_cross_mounts __read_mostly;

static struct mount_link *link_of(const struct vfsmount *mount)
{
	return container_of(mount, struct mount_link, mount);
}

/* follow_up() reads the same two members, under a lock, so it can confirm where they are. */
static bool mount_layout_is_known(const struct path *root)
{
	struct path above = { .mnt = root->mnt, .dentry = root->mnt->mnt_root };
	struct mount_link *link = link_of(root->mnt), *parent;
	struct dentry *mountpoint;
	bool known;

	path_get(&above);
	follow_up(&above);
	known = !get_kernel_nofault(parent, &link->parent) &&
		!get_kernel_nofault(mountpoint, &link->mountpoint) &&
		parent == link_of(above.mnt) && mountpoint == above.dentry;
	path_put(&above);
	return known;
}

void iotrace_paths_prepare(void)
{
	get_fs_root(current->fs, &recorder_root);
	can_cross_mounts = mount_layout_is_known(&recorder_root);
	path_put(&recorder_root);
}

/* Returns the parent that @dentry had with that name; NULL if it does not fit, or will not rest. */
static const struct dentry *prepend_name(struct iotrace_walk *walk, const struct dentry *dentry)
{
	for (int tries = 0; tries < NAME_TRIES; tries++, cpu_relax()) {
		unsigned int sequence = raw_read_seqcount(&dentry->d_seq);
		const struct dentry *parent = READ_ONCE(dentry->d_parent);
		const unsigned char *name = READ_ONCE(dentry->d_name.name);
		u64 hash_len = READ_ONCE(dentry->d_name.hash_len);
		unsigned int length = hashlen_len(hash_len);

		/* The name and its length must belong together before the name is read. */
		if ((sequence & 1) || read_seqcount_retry(&dentry->d_seq, sequence))
			continue;
		if (length >= walk->start)
			return NULL;
		if (walk->buffer) {
			memcpy(walk->buffer + walk->start - length, name, length);
			walk->buffer[walk->start - length - 1] = '/';
			if (read_seqcount_retry(&dentry->d_seq, sequence))
				continue;
		}
		walk->start -= length + 1;
		walk->fingerprint = (rol64(walk->fingerprint, 29) ^ hash_len) * GOLDEN_RATIO_64;
		return parent;
	}
	return NULL;
}

/* Climbs to @top or to @other_top, and returns which; NULL if it meets neither. */
static const struct dentry *climb(struct iotrace_walk *walk, const struct dentry *dentry,
				  const struct dentry *top, const struct dentry *other_top)
{
	while (dentry && dentry != top && dentry != other_top)
		dentry = IS_ROOT(dentry) ? NULL : prepend_name(walk, dentry);
	return dentry;
}

enum iotrace_reach iotrace_walk_mounts(struct iotrace_walk *walk, const struct path *path)
{
	const struct vfsmount *mount = path->mnt;
	const struct dentry *dentry = path->dentry;

	for (int crossed = 0; crossed < MOUNTS_MAX; crossed++) {
		const struct dentry *root = mount == recorder_root.mnt ? recorder_root.dentry :
									 NULL;
		const struct mount_link *parent;

		dentry = climb(walk, dentry, mount->mnt_root, root);
		if (!dentry)
			break;
		if (dentry == root)
			return REACHED_RECORDER_ROOT;
		if (!can_cross_mounts || (READ_ONCE(mount->mnt_flags) & MNT_UMOUNT))
			break;
		parent = READ_ONCE(link_of(mount)->parent);
		if (parent == link_of(mount))
			return REACHED_OTHER_ROOT;
		dentry = READ_ONCE(link_of(mount)->mountpoint);
		mount = &parent->mount;
	}
	return REACHED_NO_ROOT;
}

bool iotrace_walk_file_system(struct iotrace_walk *walk, const struct dentry *dentry)
{
	return climb(walk, dentry, READ_ONCE(dentry->d_sb->s_root), NULL);
}
