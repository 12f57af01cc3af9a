// SPDX-License-Identifier: GPL-2.0
#include "names.h"

#include <linux/mount.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "compat.h"
#include "filter.h"

#define DELETED_SUFFIX " (deleted)"

struct iotrace_names *iotrace_names_create(int node)
{
	return kvzalloc_node(sizeof(struct iotrace_names), GFP_KERNEL, node);
}

/* Pipes, sockets and the like, for which d_path() asks the file system. */
static bool has_made_up_name(const struct path *path)
{
	const struct dentry *dentry = path->dentry;

	return dentry->d_op && dentry->d_op->d_dname &&
	       (!IS_ROOT(dentry) || dentry != path->mnt->mnt_root);
}

static const char *find_path(const struct path *path, char *buffer, u16 *flags)
{
	size_t suffix = strlen(DELETED_SUFFIX), length;
	char *text;

	/* An exiting thread closes its files after giving up the root that d_path() needs. */
	if (current->fs || has_made_up_name(path)) {
		text = d_path(path, buffer, IOTRACE_TEXT_MAX);
	} else {
		text = dentry_path_raw(path->dentry, buffer, IOTRACE_TEXT_MAX);
		*flags |= IOTRACE_FILE_PARTIAL;
	}
	if (IS_ERR(text)) {
		snprintf(buffer, IOTRACE_TEXT_MAX, "/%pd", path->dentry);
		*flags |= IOTRACE_FILE_PARTIAL;
		return buffer;
	}
	if ((*flags & IOTRACE_FILE_PARTIAL) ||
	    !(d_unlinked(path->dentry) || has_made_up_name(path)))
		return text;
	length = strlen(text);
	if (length >= suffix && !strcmp(text + length - suffix, DELETED_SUFFIX)) {
		text[length - suffix] = '\0';
		*flags |= IOTRACE_FILE_DELETED;
	}
	return text;
}

static u16 storage_flags(const struct inode *inode)
{
	if (S_ISBLK(inode->i_mode))
		return IOTRACE_FILE_ON_DISK | IOTRACE_FILE_CACHED;
	return (inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV ? IOTRACE_FILE_ON_DISK : 0) |
	       (iotrace_mapping_is_cache(inode->i_mapping) ? IOTRACE_FILE_CACHED : 0);
}

static bool announce(struct iotrace_cpu *cpu, const struct path *path, const struct inode *inode,
		     unsigned int slot, enum iotrace_counter counter)
{
	u16 flags = storage_flags(inode);
	const char *text = find_path(path, cpu->names->scratch, &flags);
	struct iotrace_record *record;

	if (!iotrace_send_text(cpu, counter, text, strlen(text)))
		return false;
	record = iotrace_reserve(cpu, counter, IOTRACE_FILE, 0, flags, 0);
	if (!record)
		return false;
	iotrace_clear_payload(record);
	record->file.ino = inode->i_ino;
	record->file.dev = inode->i_sb->s_dev;
	record->file.generation = inode->i_generation;
	record->file.rdev = inode->i_rdev;
	record->file.mode = inode->i_mode;
	record->file.slot = slot;
	iotrace_commit(cpu, record);
	return true;
}

int iotrace_file_name(struct iotrace_cpu *cpu, const struct file *file, const struct path *path,
		      const struct inode *inode, enum iotrace_counter counter)
{
	struct iotrace_names *names = cpu->names;
	unsigned int index = iotrace_name_index(path, inode);
	struct iotrace_name name;

	/* Sockets are many, and would push the files out. */
	if (!iotrace_wants_type_of(inode))
		return NO_FILE;
	if (iotrace_name_matches(&names->entries[index ^ 1], path, inode))
		return names->entries[index ^ 1].slot;
	if (names->entries[index].inode &&
	    (!names->entries[index ^ 1].inode || (names->evictions++ & 1)))
		index ^= 1;

	/* Taken before the path, so that a rename in between makes a mismatch. */
	name = (struct iotrace_name){
		.dentry = path->dentry,
		.inode = inode,
		.mount = path->mnt,
		.name_hash = READ_ONCE(path->dentry->d_name.hash_len),
		.ino = inode->i_ino,
		.generation = inode->i_generation,
		.slot = iotrace_wants_file(path, inode) ? index : NO_FILE,
	};
	if (name.slot != NO_FILE) {
		if (!announce(cpu, path_for_user(file, path), inode, index, counter))
			return NO_FILE;
		/*
		 * Good for this event only: the next thread may have a root to name it from, and
		 * nothing here tells a new eventfd from the timerfd that had its dentry before.
		 */
		if (!current->fs || inode->i_sb->s_magic == ANON_INODE_FS_MAGIC)
			name.inode = NULL;
	}
	names->entries[index] = name;
	return name.slot;
}
