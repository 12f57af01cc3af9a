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
 * The pointers are only compared. A name holds until its inode is freed, or anything is renamed or
 * mounted: the stamp is the sum of those three counts. It is then checked by its fingerprint, and
 * sent again only if it has changed.
 */
struct iotrace_name {
	const struct dentry *dentry;
	const struct inode *inode;
	const struct vfsmount *mount;
	u64 name_hash;
	const atomic_t *frees; /* of the inodes whose addresses hash alike */
	u64 fingerprint;
	u32 stamp;
	int slot;
} __aligned(64);

struct iotrace_names {
	/* A file is in the entry that it hashes to, or in that one's neighbour. */
	struct iotrace_name entries[IOTRACE_FILE_SLOTS];
	unsigned int evictions;
	char scratch[IOTRACE_TEXT_MAX];
};

/* What a name is made from. */
struct iotrace_naming {
	const struct path *path;
	const struct inode *inode; /* NULL if there is none, or it is not known */
	dev_t dev; /* used if there is no inode */
	/* This many bytes at the end of the CPU's scratch buffer follow the path, after a slash. */
	unsigned int tail;
	bool tail_leaves_mount; /* or may do so */
};

extern atomic_t iotrace_mount_changes;

struct iotrace_names *iotrace_names_create(int node);
/* In the recorder's context, once the hooks are attached and before anything is recorded. */
void iotrace_names_prepare(void);
int iotrace_file_name(struct iotrace_cpu *cpu, const struct file *file, const struct path *path,
		      const struct inode *inode, enum iotrace_counter counter);
/* Names something that the cache cannot hold. The slot is good for the next record only. */
int iotrace_name_once(struct iotrace_cpu *cpu, const struct iotrace_naming *naming,
		      enum iotrace_counter counter);
/* With its device and number, this tells @inode from every other. */
u32 iotrace_generation(const struct inode *inode);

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

	return likely(name->inode == inode) && likely(name->dentry == dentry) &&
	       likely(name->mount == path->mnt) &&
	       likely(name->name_hash == READ_ONCE(dentry->d_name.hash_len));
}

static __always_inline u32 iotrace_name_stamp(const struct iotrace_name *name)
{
	return atomic_read(name->frees) + READ_ONCE(rename_lock.seqcount.seqcount.sequence) +
	       atomic_read(&iotrace_mount_changes);
}

/*
 * The slot by which this CPU's records name @file, or NO_FILE. In task context. @path and @inode are
 * the file's own, or will be once it is open. @file is NULL for a call that only looks a path up.
 */
static __always_inline int iotrace_file_slot(struct iotrace_cpu *cpu, const struct file *file,
					     const struct path *path, const struct inode *inode,
					     enum iotrace_counter counter)
{
	const struct iotrace_name *name = &cpu->names->entries[iotrace_name_index(path, inode)];

	if (iotrace_name_matches(name, path, inode) &&
	    likely(name->stamp == iotrace_name_stamp(name)))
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
	record->extent.generation = device ? 0 : iotrace_generation(inode);
}

#endif
