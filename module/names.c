// SPDX-License-Identifier: GPL-2.0
#include "names.h"

#include <linux/exportfs.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "filter.h"
#include "hook.h"
#include "paths.h"

#define DELETED_SUFFIX " (deleted)"
#define FREES_BITS 12
#define ONCE_SLOT 0

/* A handle of btrfs's begins with the inode's number and its subvolume's, and its generation. */
#define BTRFS_HANDLE_WORDS 5
#define BTRFS_HANDLE_SUBVOLUME 2

atomic_t iotrace_mount_changes ____cacheline_aligned;
static atomic_t inode_frees[1 << FREES_BITS] ____cacheline_aligned;
/* Without the hooks that keep those counts, nothing says when a name stops being true. */
static bool counts_are_kept __read_mostly;

struct iotrace_names *iotrace_names_create(int node)
{
	return kvzalloc_node(sizeof(struct iotrace_names), GFP_KERNEL, node);
}

/* Each subvolume numbers its inodes afresh, and a snapshot keeps even their generations. */
static u32 btrfs_subvolume(const struct inode *inode)
{
	const struct export_operations *exports = inode->i_sb->s_export_op;
	u32 handle[BTRFS_HANDLE_WORDS] = {};
	int words = ARRAY_SIZE(handle);

	if (exports && exports->encode_fh)
		exports->encode_fh((struct inode *)inode, handle, &words, NULL);
	return handle[BTRFS_HANDLE_SUBVOLUME];
}

/*
 * Overlayfs has no generations, and takes its numbers from layers whose numbers may clash. It files
 * each inode under the real one that it began as. That is its own convention, so read with care.
 */
static u32 overlay_generation(const struct inode *inode)
{
	const struct inode *real = READ_ONCE(inode->i_private);
	struct super_block *sb;
	u32 generation;
	dev_t dev;

	if (!real || get_kernel_nofault(generation, &real->i_generation) ||
	    get_kernel_nofault(sb, &real->i_sb) || get_kernel_nofault(dev, &sb->s_dev))
		return 0;
	return generation + __hash_32(dev);
}

u32 iotrace_generation(const struct inode *inode)
{
	if (unlikely(inode->i_sb->s_magic == BTRFS_SUPER_MAGIC))
		return inode->i_generation + __hash_32(btrfs_subvolume(inode));
	if (unlikely(inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC))
		return overlay_generation(inode);
	return inode->i_generation;
}

/* Pipes, sockets and the like, whose file system makes a name up. */
static bool has_made_up_name(const struct path *path)
{
	const struct dentry *dentry = path->dentry;

	return dentry->d_op && dentry->d_op->d_dname &&
	       (!IS_ROOT(dentry) || dentry != path->mnt->mnt_root);
}

static bool send_made_up_name(struct iotrace_cpu *cpu, struct dentry *dentry, u16 *flags,
			      enum iotrace_counter counter)
{
	const char *text = dentry->d_op->d_dname(dentry, cpu->names->scratch, IOTRACE_TEXT_MAX);
	size_t suffix = strlen(DELETED_SUFFIX), length;

	if (IS_ERR(text))
		return true;
	length = strlen(text);
	if (length >= suffix && !strcmp(text + length - suffix, DELETED_SUFFIX)) {
		length -= suffix;
		*flags |= IOTRACE_FILE_DELETED;
	}
	return iotrace_send_text(cpu, counter, text, length);
}

/* Sends what @walk has written, if it has a buffer, and makes it ready to write again. */
static bool send_walk(struct iotrace_cpu *cpu, struct iotrace_walk *walk, unsigned int end,
		      u16 text_flags, enum iotrace_counter counter)
{
	unsigned int start = walk->start;

	walk->start = end;
	if (!walk->buffer)
		return true;
	if (start == IOTRACE_TEXT_MAX)
		walk->buffer[--start] = '/';
	return iotrace_send_flagged_text(cpu, counter, walk->buffer + start,
					 IOTRACE_TEXT_MAX - start, text_flags);
}

/*
 * Adds the path to @walk's fingerprint, and sends it if @walk has a buffer. Where the recorder does
 * not see that mount, the path within the file system follows, so that it can look for another.
 */
static bool trace_path(struct iotrace_cpu *cpu, const struct iotrace_naming *naming,
		       struct iotrace_walk *walk, u16 *flags, enum iotrace_counter counter)
{
	unsigned int end = IOTRACE_TEXT_MAX - naming->tail;
	const struct path *path = naming->path;
	enum iotrace_reach reach;

	if (has_made_up_name(path))
		return !walk->buffer || send_made_up_name(cpu, path->dentry, flags, counter);
	walk->start = end;
	reach = iotrace_walk_mounts(walk, path);
	if (naming->inode && d_unlinked(path->dentry))
		*flags |= IOTRACE_FILE_DELETED;
	if (reach == REACHED_NO_ROOT)
		*flags |= IOTRACE_FILE_PARTIAL;
	if (!send_walk(cpu, walk, end, 0, counter))
		return false;
	if (reach == REACHED_RECORDER_ROOT || naming->tail_leaves_mount)
		return true;
	/* The recorder's mounts may have changed, though this one has not. */
	walk->fingerprint += atomic_read(&iotrace_mount_changes);
	return !iotrace_walk_file_system(walk, path->dentry) ||
	       send_walk(cpu, walk, end, IOTRACE_TEXT_IN_FILE_SYSTEM, counter);
}

static u16 storage_flags(const struct inode *inode)
{
	if (S_ISBLK(inode->i_mode))
		return IOTRACE_FILE_ON_DISK | IOTRACE_FILE_CACHED;
	return (inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV ? IOTRACE_FILE_ON_DISK : 0) |
	       (iotrace_mapping_is_cache(inode->i_mapping) ? IOTRACE_FILE_CACHED : 0);
}

static bool announce(struct iotrace_cpu *cpu, const struct iotrace_naming *naming,
		     struct iotrace_walk *walk, unsigned int slot, enum iotrace_counter counter)
{
	const struct inode *inode = naming->inode;
	u16 flags = inode ? storage_flags(inode) : IOTRACE_FILE_NO_INODE;
	struct iotrace_record *record;

	if (naming->tail)
		flags |= IOTRACE_FILE_AS_GIVEN;
	walk->buffer = cpu->names->scratch;
	if (!trace_path(cpu, naming, walk, &flags, counter))
		return false;
	record = iotrace_reserve(cpu, counter, IOTRACE_FILE, 0, flags, 0);
	if (!record)
		return false;
	iotrace_clear_payload(record);
	record->file.dev = inode ? inode->i_sb->s_dev : naming->dev;
	record->file.slot = slot;
	if (inode) {
		record->file.ino = inode->i_ino;
		record->file.generation = iotrace_generation(inode);
		record->file.rdev = inode->i_rdev;
		record->file.mode = inode->i_mode;
	}
	iotrace_commit(cpu, record);
	return true;
}

int iotrace_name_once(struct iotrace_cpu *cpu, const struct iotrace_naming *naming,
		      enum iotrace_counter counter)
{
	struct iotrace_walk walk = {};

	cpu->names->entries[ONCE_SLOT].inode = NULL;
	return announce(cpu, naming, &walk, ONCE_SLOT, counter) ? ONCE_SLOT : NO_FILE;
}

static atomic_t *frees_of(const struct inode *inode)
{
	return &inode_frees[hash_ptr(inode, FREES_BITS)];
}

/* The entry that has this file; or else the one to give it. */
static unsigned int choose_entry(struct iotrace_names *names, const struct path *path,
				 const struct inode *inode)
{
	unsigned int index = iotrace_name_index(path, inode);

	if (iotrace_name_matches(&names->entries[index], path, inode))
		return index;
	if (iotrace_name_matches(&names->entries[index ^ 1], path, inode))
		return index ^ 1;
	if (names->entries[index].inode &&
	    (!names->entries[index ^ 1].inode || (names->evictions++ & 1)))
		return index ^ 1;
	return index;
}

/* Whether the path is the one that @known was sent with. @walk is a fresh one. */
static bool is_unchanged(const struct iotrace_name *known, const struct iotrace_naming *naming,
			 struct iotrace_walk walk)
{
	u16 flags = 0;

	trace_path(NULL, naming, &walk, &flags, IOTRACE_COUNT_LINKS);
	return known->slot != NO_FILE && walk.fingerprint == known->fingerprint;
}

int iotrace_file_name(struct iotrace_cpu *cpu, const struct file *file, const struct path *path,
		      const struct inode *inode, enum iotrace_counter counter)
{
	struct iotrace_naming naming = { file ? path_for_user(file, path) : path, inode };
	struct iotrace_name name, *entry;
	struct iotrace_walk walk = {};
	unsigned int index;
	bool known;

	/* Sockets are many, and would push the files out. */
	if (!iotrace_wants_type_of(inode))
		return NO_FILE;
	index = choose_entry(cpu->names, path, inode);
	entry = &cpu->names->entries[index];
	known = iotrace_name_matches(entry, path, inode);
	if (known && entry->stamp == iotrace_name_stamp(entry))
		return entry->slot;

	name = (struct iotrace_name){
		.dentry = path->dentry,
		.inode = inode,
		.mount = path->mnt,
		.name_hash = READ_ONCE(path->dentry->d_name.hash_len),
		.frees = frees_of(inode),
		.slot = iotrace_wants_file(path, inode) ? index : NO_FILE,
	};
	name.stamp = iotrace_name_stamp(&name) - !counts_are_kept;
	/* The stamp is read before the path, so that a change in between makes a mismatch. */
	smp_rmb();
	walk.fingerprint = ((u64)atomic_read(name.frees) << 32 | inode->i_generation) +
			   inode->i_ino;
	/* A device's node stays as it is when its number passes to another device. */
	if (S_ISBLK(inode->i_mode))
		walk.fingerprint += atomic_read(&iotrace_mount_changes);
	if (name.slot != NO_FILE && known && is_unchanged(entry, &naming, walk)) {
		entry->stamp = name.stamp;
		return entry->slot;
	}
	if (name.slot != NO_FILE && !announce(cpu, &naming, &walk, index, counter))
		return NO_FILE;
	name.fingerprint = walk.fingerprint;
	/* These share one inode, so nothing tells an eventfd from the timerfd that it replaced. */
	if (inode->i_sb->s_magic == ANON_INODE_FS_MAGIC)
		name.inode = NULL;
	*entry = name;
	return name.slot;
}

#ifdef CONFIG_SECURITY
/* NFS, FUSE and 9p have no generations, and their servers use an inode's number again. */
static void send_gone(const struct inode *inode)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_record *record;

	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_GONE, 0, 0, 0);
	if (record) {
		iotrace_clear_payload(record);
		record->extent.dev = inode->i_sb->s_dev;
		record->extent.ino = inode->i_ino;
		iotrace_commit(cpu, record);
	}
	iotrace_leave(interrupts);
}

static bool has_generations(const struct inode *inode)
{
	return inode->i_generation || inode->i_sb->s_magic == BTRFS_SUPER_MAGIC ||
	       inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

static void on_inode_freed(const struct hooked_call *hooked)
{
	const struct inode *inode = hook_pointer(hooked, 0);

	if (!iotrace_wants_type_of(inode))
		return;
	atomic_inc(frees_of(inode));
	if (!inode->i_nlink && !has_generations(inode) && iotrace_wants_file_system(inode->i_sb))
		send_gone(inode);
}
#endif

/* Every change to a tree of mounts ends here, before its system call returns. */
static void on_mounts_unlocked(const struct hooked_call *hooked)
{
	atomic_inc(&iotrace_mount_changes);
}

#define NAMING_LAYERS (IOTRACE_LAYER_VFS | IOTRACE_LAYER_CACHE | IOTRACE_LAYER_META)
#define HELPER (HOOK_CLASSIC | HOOK_FULL | HOOK_BOOKS)

const struct iotrace_hook iotrace_name_hooks[] = {
	BARE_HOOK("namespace_unlock", on_mounts_unlocked, NAMING_LAYERS, HELPER),
#ifdef CONFIG_SECURITY
	PUBLIC_HOOK(security_inode_free, (struct inode *), on_inode_freed, NAMING_LAYERS, HELPER),
#endif
	{}
};

void iotrace_names_prepare(void)
{
	iotrace_paths_prepare();
	/* Whatever was cached while the hooks were being attached is in doubt. */
	atomic_inc(&iotrace_mount_changes);
	counts_are_kept = IS_ENABLED(CONFIG_SECURITY) && iotrace_hooks_work(iotrace_name_hooks);
}
