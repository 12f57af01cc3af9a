/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's cache of the files that it has named to the reader, or found unwanted. */
#ifndef _IOTRACE_NAMES_H
#define _IOTRACE_NAMES_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/magic.h>

#include "channel.h"

/* In place of a slot: the filters reject the file, or its name was lost and the event with it. */
#define NO_FILE (-1)

/*
 * The pointers are only compared. They may have been freed and used again, but then the rest
 * differs: a name's hash covers its parent, so it changes with any rename.
 */
struct iotrace_name {
	const struct dentry *dentry;
	const struct inode *inode;
	const struct vfsmount *mount;
	u64 name_hash;
	u64 ino;
	u32 generation;
	int slot;
} __aligned(64);

struct iotrace_names {
	/* A file is in the entry that it hashes to, or in that one's neighbour. */
	struct iotrace_name entries[IOTRACE_FILE_SLOTS];
	unsigned int evictions;
	char scratch[IOTRACE_TEXT_MAX];
};

struct iotrace_names *iotrace_names_create(int node);
int iotrace_file_name(struct iotrace_cpu *cpu, const struct file *file, const struct path *path,
		      const struct inode *inode, enum iotrace_counter counter);

static __always_inline unsigned int iotrace_name_index(const struct path *path,
						       const struct inode *inode)
{
	return hash_long((unsigned long)inode + (unsigned long)path->mnt,
			 ilog2(IOTRACE_FILE_SLOTS));
}

static __always_inline bool iotrace_name_matches(const struct iotrace_name *name,
						 const struct path *path, const struct inode *inode)
{
	const struct dentry *dentry = path->dentry;

	return name->inode == inode && name->dentry == dentry && name->mount == path->mnt &&
	       name->name_hash == READ_ONCE(dentry->d_name.hash_len) && name->ino == inode->i_ino &&
	       name->generation == inode->i_generation;
}

/*
 * The slot by which this CPU's records name @file, or NO_FILE. In task context. @path and @inode are
 * the file's own, or will be once it is open.
 */
static __always_inline int iotrace_file_slot(struct iotrace_cpu *cpu, const struct file *file,
					     const struct path *path, const struct inode *inode,
					     enum iotrace_counter counter)
{
	const struct iotrace_name *name = &cpu->names->entries[iotrace_name_index(path, inode)];

	if (likely(iotrace_name_matches(name, path, inode)))
		return name->slot;
	return iotrace_file_name(cpu, file, path, inode, counter);
}

/* Whether reads of @mapping go through the page cache and on to some storage. */
static inline bool iotrace_mapping_is_cache(const struct address_space *mapping)
{
	const struct inode *host = mapping->host;

	return host && (S_ISREG(host->i_mode) || S_ISBLK(host->i_mode)) && !IS_DAX(host) &&
	       mapping->a_ops->read_folio && host->i_sb->s_magic != RAMFS_MAGIC;
}

/* Fills in whose data an extent is. */
static inline void iotrace_extent_identify(struct iotrace_record *record, const struct inode *inode)
{
	bool device = S_ISBLK(inode->i_mode);

	record->extent.dev = device ? inode->i_rdev : inode->i_sb->s_dev;
	record->extent.ino = device ? 0 : inode->i_ino;
	record->extent.generation = device ? 0 : inode->i_generation;
}

#endif
