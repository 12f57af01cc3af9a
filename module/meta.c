// SPDX-License-Identifier: GPL-2.0
/*
 * Metadata and sync calls, and the lookup that comes before an open.
 *
 * A call is recorded as its system call begins, so that the requests and sleeps of its lookup are
 * its own. Its files are named when the kernel has found them. If it never does, the name is the
 * caller's own string, after the directory that it starts from.
 */
#include "meta.h"

#include <asm/unistd.h>
#include <linux/file.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/security.h>
#include <linux/uaccess.h>

#include "call.h"
#include "hook.h"
#include "syscalls.h"

/* The rest of the buffer is for the directory. A longer string is cut. */
#define STRING_MAX (IOTRACE_TEXT_MAX / 2)

enum {
	FIRST,
	SECOND, /* the new name that a rename or a link gives */
	OPERANDS
};

/* Which hook will learn the file. */
enum finder {
	AT_START, /* it is a descriptor's, or there is none */
	BY_LOOKUP,
	BY_EDIT, /* the call adds or removes an entry of a directory */
	BY_OPEN,
};

/* Arguments are numbered from 1, so that 0 is none. */
struct meta_syscall {
	u8 via; /* 0 if this is no call of ours */
	u8 finder;
	struct {
		u8 fd, string;
	} operands[OPERANDS];
	u8 offset, size;
	u8 open_flags, open_how, removal_flags;
} __aligned(16);

#define ARG(n) ((n) + 1)
#define FD(n) .operands[FIRST] = { .fd = ARG(n) }
#define PATH(n) .operands[FIRST] = { .string = ARG(n) }
#define AT(fd, string) .operands[FIRST] = { ARG(fd), ARG(string) }
#define TO_PATH(n) .operands[SECOND] = { .string = ARG(n) }
#define TO_AT(fd, string) .operands[SECOND] = { ARG(fd), ARG(string) }
#define RANGE(start, length) .offset = ARG(start), .size = ARG(length)
#define LOOKS_UP .finder = BY_LOOKUP
#define EDITS .finder = BY_EDIT
#define OPENS .finder = BY_OPEN

/* clang-format off */
#define ROWS(...) __VA_ARGS__
#define BOTH(name, ...) \
	ROWS(NATIVE(name, name, __VA_ARGS__) IA32(name, name, sys_##name, __VA_ARGS__))

static const struct meta_syscall syscalls[2][SYSCALLS_KNOWN] = {
#define NATIVE(name, function, ...) \
	[0][__NR_##name] = { IOTRACE_VIA_##name, __VA_ARGS__ },
#ifdef CONFIG_IA32_EMULATION
#define IA32(name, number, function, ...) \
	[1][__NR_ia32_##number] = { IOTRACE_VIA_##name, __VA_ARGS__ },
#else
#define IA32(...)
#endif
#include "meta_syscalls.h"
	/* Most uses of fcntl() touch no file system, so its hooks are those of its locks. */
	NATIVE(fcntl, none, FD(0))
	IA32(fcntl, fcntl, none, FD(0))
	IA32(fcntl, fcntl64, none, FD(0))
#undef NATIVE
#undef IA32
};

/* clang-format on */

/* The lookup hooks read a private structure, which a trial lookup must show to begin with a path. */
static bool lookups_are_readable __read_mostly;
static struct task_struct *trial_task;
static struct path trial_path;

static unsigned long argument(u8 number)
{
	return iotrace_syscall_argument(number - 1);
}

/* The call's own record, if nothing has followed it. */
static struct iotrace_record *held_call(struct iotrace_cpu *cpu, const struct iotrace_task *task)
{
	struct iotrace_record *record = iotrace_held(cpu);

	return record && record->type == IOTRACE_META && record->task == task->slot ? record : NULL;
}

void iotrace_meta_withdraw(struct iotrace_cpu *cpu, struct iotrace_task *task)
{
	struct iotrace_record *record = held_call(cpu, task);

	task->calling = CALLING_NONE;
	if (record && task->switches == iotrace_context_switches()) {
		WRITE_ONCE(cpu->next, record);
		return;
	}
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_RESULT, 0,
				     IOTRACE_CALL_NO_VALUE | IOTRACE_CALL_WITHDRAWN);
	if (record)
		iotrace_commit(cpu, record);
}

static void send_target(struct iotrace_cpu *cpu, struct iotrace_task *task, int operand, int slot)
{
	struct iotrace_record *record = held_call(cpu, task);

	if (slot < 0)
		return;
	task->meta.named |= BIT(operand);
	if (likely(record && operand == FIRST)) {
		record->call.file = slot;
		record->flags &= ~IOTRACE_CALL_NO_FILE;
		return;
	}
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_TARGET, operand, 0);
	if (!record)
		return;
	record->call.file = slot;
	iotrace_commit(cpu, record);
}

/* Unlike reads and writes, these calls concern the file system even of a link, a FIFO or a socket. */
static bool wants_odd_file(const struct path *path, const struct inode *inode)
{
	if (inode && iotrace_wants_type_of(inode))
		return iotrace_wants_file(path, inode);
	return !(inode && S_ISCHR(inode->i_mode)) && iotrace_wants_file_system(path->dentry->d_sb);
}

/* Names what the kernel has found at @path, or withdraws the call. @inode may be NULL. */
static void found(struct iotrace_cpu *cpu, struct iotrace_task *task, int operand,
		  const struct path *path, const struct inode *inode)
{
	int slot = inode ? iotrace_file_slot(cpu, NULL, path, inode, IOTRACE_COUNT_LINKS) : NO_FILE;

	if (unlikely(slot < 0)) {
		const struct iotrace_naming naming = { path, inode, path->dentry->d_sb->s_dev };

		if (!wants_odd_file(path, inode)) {
			iotrace_meta_withdraw(cpu, task);
			return;
		}
		slot = iotrace_name_once(cpu, &naming, IOTRACE_COUNT_LINKS);
	}
	task->meta.found |= BIT(operand);
	send_target(cpu, task, operand, slot);
}

/* Drops the "." components and the spare slashes of @string, and returns its length then. */
static size_t tidy(char *string, size_t length)
{
	size_t kept = 0;

	for (size_t start = 0, end; start < length; start = end + 1) {
		for (end = start; end < length && string[end] != '/';)
			end++;
		if (end == start || (end == start + 1 && string[start] == '.'))
			continue;
		if (kept)
			string[kept++] = '/';
		memmove(string + kept, string + start, end - start);
		kept += end - start;
	}
	return kept;
}

/* Leaves the caller's string as a tail for struct iotrace_naming. Returns false if it cannot. */
static bool fetch_tail(struct iotrace_cpu *cpu, const char __user *string, unsigned int *tail,
		       bool *absolute)
{
	char *scratch = cpu->names->scratch;
	long length;

	if (!string)
		return true;
	pagefault_disable();
	length = strncpy_from_user(scratch, string, STRING_MAX - 1);
	pagefault_enable();
	if (length <= 0)
		return !length;
	*absolute = scratch[0] == '/';
	length = tidy(scratch, length);
	if (length) {
		*tail = length + 1;
		memcpy(scratch + IOTRACE_TEXT_MAX - length, scratch, length);
		scratch[IOTRACE_TEXT_MAX - *tail] = '/';
	}
	return true;
}

/* A thread that shares them may change these meanwhile. RCU keeps what they pointed to. */
static struct path read_path(const struct path *path)
{
	return (struct path){ .mnt = READ_ONCE(path->mnt), .dentry = READ_ONCE(path->dentry) };
}

/* Names an operand by the call's own arguments. */
static noinline void name_as_given(struct iotrace_cpu *cpu, struct iotrace_task *task, int operand)
{
	u8 fd_number = task->meta.syscall->operands[operand].fd;
	u8 string_number = task->meta.syscall->operands[operand].string;
	int fd = fd_number ? argument(fd_number) : AT_FDCWD;
	struct iotrace_naming naming = { .dev = task->meta.dev };
	struct file *file = NULL;
	bool absolute = false;
	struct path start;

	if ((!fd_number && !string_number) || !current->fs ||
	    (string_number && !fetch_tail(cpu, (const char __user *)argument(string_number),
					  &naming.tail, &absolute)))
		return;
	if (absolute || (fd == AT_FDCWD && string_number)) {
		start = read_path(absolute ? &current->fs->root : &current->fs->pwd);
	} else {
		file = fget_raw(fd);
		if (!file)
			return;
		start = file->f_path;
	}
	if (naming.tail) {
		naming.path = &start;
		naming.tail_leaves_mount = start.mnt != task->meta.mount;
		send_target(cpu, task, operand,
			    iotrace_name_once(cpu, &naming, IOTRACE_COUNT_LINKS));
	} else {
		found(cpu, task, operand, &start, d_inode_rcu(start.dentry));
	}
	/* Never sleeps: if this is the last reference, the close is put off. */
	if (file)
		fput(file);
}

static void name_the_rest(struct iotrace_cpu *cpu, struct iotrace_task *task, u8 done)
{
	for (int operand = FIRST; operand < OPERANDS; operand++)
		if (task->calling == CALLING_META && !(done & BIT(operand)))
			name_as_given(cpu, task, operand);
}

void iotrace_meta_will_sleep(struct iotrace_cpu *cpu, struct iotrace_task *task)
{
	u8 done = task->meta.named | task->meta.found;

	if (done != GENMASK(OPERANDS - 1, 0))
		name_the_rest(cpu, task, done);
}

bool iotrace_meta_will_return(struct iotrace_cpu *cpu, struct iotrace_task *task, long result)
{
	if (likely(task->meta.found == GENMASK(OPERANDS - 1, 0)))
		return true;
	/* An open that succeeds is the VFS layer's, which would have taken it over by now. */
	if (task->meta.unwanted || (task->meta.syscall->finder == BY_OPEN && result >= 0))
		iotrace_meta_withdraw(cpu, task);
	else
		name_the_rest(cpu, task, task->meta.found);
	/* With a bad descriptor or address, it came to no device. */
	if (task->calling && !task->meta.named && !task->meta.dev && iotrace_filter.by_device)
		iotrace_meta_withdraw(cpu, task);
	return task->calling;
}

static u32 open_flags_of(const struct meta_syscall *syscall)
{
	u64 flags = 0;

	if (syscall->open_flags)
		flags = argument(syscall->open_flags);
	else if (syscall->open_how)
		copy_from_user_nofault(&flags, (const void __user *)argument(syscall->open_how),
				       sizeof(flags));
	else
		flags = O_CREAT | O_WRONLY | O_TRUNC;
	return generic_open_flags(flags);
}

static noinline void add_arguments(struct iotrace_record *record,
				   const struct meta_syscall *syscall)
{
	if (syscall->finder == BY_OPEN)
		record->call.open_flags = open_flags_of(syscall);
	if (syscall->size)
		record->call.size = argument(syscall->size);
	if (syscall->offset) {
		record->call.offset = argument(syscall->offset);
		record->flags &= ~IOTRACE_CALL_NO_OFFSET;
	}
	if (syscall->removal_flags && (argument(syscall->removal_flags) & AT_REMOVEDIR))
		record->flags |= IOTRACE_CALL_ON_DIRECTORY;
}

static void begin_call(struct iotrace_cpu *cpu, struct iotrace_task *task,
		       const struct meta_syscall *syscall)
{
	struct iotrace_record *record;

	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_META, syscall->via,
				     IOTRACE_CALL_AWAITS | IOTRACE_CALL_NO_OFFSET |
					     IOTRACE_CALL_NO_FILE);
	if (unlikely(!record))
		return;
	task->call_start = record->time;
	if (syscall->finder == BY_OPEN || syscall->size || syscall->removal_flags)
		add_arguments(record, syscall);
	iotrace_hold(cpu, record);
	task->calling = CALLING_META;
	task->result_flags = 0;
	task->switches = iotrace_context_switches();
	task->meta = (struct iotrace_meta){
		.syscall = syscall,
		.found = syscall->operands[SECOND].string ? 0 : BIT(SECOND),
	};
	if (syscall->finder != AT_START)
		return;
	if (syscall->operands[FIRST].fd)
		name_as_given(cpu, task, FIRST);
	else
		task->meta.found |= BIT(FIRST);
}

static void on_syscall(const struct hooked_call *hooked)
{
	const struct meta_syscall *syscall;
	unsigned long interrupts;
	struct iotrace_task *task;
	struct iotrace_cpu *cpu;
	unsigned int number;

	if (iotrace_current_is_rejected())
		return;
	cpu = iotrace_enter(&interrupts);
	task = iotrace_task_selected(cpu, IOTRACE_COUNT_LINKS);
	if (task && task->has_syscalls && !task->calling) {
		number = syscall_get_nr(current, task_pt_regs(current));
		syscall = &syscalls[in_compat_task_call()][number < SYSCALLS_KNOWN ? number : 0];
		if (syscall->via)
			begin_call(cpu, task, syscall);
	}
	iotrace_leave(interrupts);
}

/* The current thread, if it is in a call of ours. */
static __always_inline struct iotrace_task *meta_caller(struct iotrace_cpu *cpu)
{
	struct iotrace_task *task = iotrace_task_slot(cpu);

	return task && task->calling == CALLING_META ? task : NULL;
}

/* A file system may make lookups of its own within the call's. Their state is deeper in the stack. */
static __always_inline bool is_own_lookup(struct iotrace_task *task, const struct path *lookup)
{
	if (!lookups_are_readable || lookup < task->meta.lookup)
		return false;
	task->meta.lookup = lookup;
	return true;
}

static void note_file_system(struct iotrace_task *task, const struct vfsmount *mount)
{
	task->meta.mount = mount;
	task->meta.dev = mount->mnt_sb->s_dev;
	task->meta.unwanted = !iotrace_wants_file_system(mount->mnt_sb);
}

/* The lookup may still be in RCU mode, with no reference to what it has found. */
static __always_inline void on_lookup_complete(const struct hooked_call *hooked)
{
	const struct path *lookup = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = meta_caller(cpu);

	if (task && is_own_lookup(task, lookup)) {
		if (task->meta.syscall->finder == BY_LOOKUP)
			found(cpu, task, FIRST, lookup, d_inode_rcu(lookup->dentry));
		else
			note_file_system(task, lookup->mnt);
	} else if (unlikely(current == trial_task)) {
		copy_from_kernel_nofault(&trial_path, lookup, sizeof(trial_path));
	}
	iotrace_leave(interrupts);
}

DEFINE_DIRECT_HOOK(on_lookup_complete)

/* A lookup that has failed still holds the last directory that it came to. */
static __always_inline void on_lookup_end(const struct hooked_call *hooked)
{
	const struct path *lookup = hook_pointer(hooked, 0);
	unsigned long interrupts;
	struct iotrace_task *task;

	if (!lookups_are_readable || !lookup->mnt)
		return;
	task = meta_caller(iotrace_enter(&interrupts));
	if (task && is_own_lookup(task, lookup))
		note_file_system(task, lookup->mnt);
	iotrace_leave(interrupts);
}

DEFINE_DIRECT_HOOK(on_lookup_end)

void iotrace_meta_prepare(void)
{
	struct path root;

	lookups_are_readable = false;
	trial_path = (struct path){};
	trial_task = current;
	if (!kern_path("/", 0, &root)) {
		lookups_are_readable = path_equal(&root, &trial_path);
		path_put(&root);
	}
	trial_task = NULL;
}

#ifdef CONFIG_SECURITY_PATH
/* @entry and @new_entry, which may be NULL, are on the mount of @directory. */
static void on_edit(const struct path *directory, struct dentry *entry, struct dentry *new_entry,
		    bool exchanges)
{
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_task *task = meta_caller(cpu);

	if (task && task->meta.syscall->finder == BY_EDIT) {
		struct path path = { .mnt = directory->mnt, .dentry = entry };

		found(cpu, task, FIRST, &path, d_inode(entry));
		path.dentry = new_entry;
		/* The new name comes with an inode only if that lives on, under the old name. */
		if (new_entry && task->calling)
			found(cpu, task, SECOND, &path, exchanges ? d_inode(new_entry) : NULL);
	}
	iotrace_leave(interrupts);
}

static void on_entry(const struct hooked_call *hooked)
{
	on_edit(hook_pointer(hooked, 0), hook_pointer(hooked, 1), NULL, false);
}

static void on_link(const struct hooked_call *hooked)
{
	on_edit(hook_pointer(hooked, 1), hook_pointer(hooked, 0), hook_pointer(hooked, 2), false);
}

static void on_rename(const struct hooked_call *hooked)
{
	on_edit(hook_pointer(hooked, 0), hook_pointer(hooked, 1), hook_pointer(hooked, 3),
		hooked->argument[4] & RENAME_EXCHANGE);
}
#endif

#define META IOTRACE_LAYER_META
#define BEGINS (HOOK_FULL | HOOK_FOR_RESULTS)
#define NAMES (BEGINS | HOOK_BOOKS)

const struct iotrace_hook iotrace_meta_hooks[] = {
#define NATIVE(name, function, ...) \
	BARE_HOOK(SYSCALL_SYMBOL(__stringify(function)), on_syscall, META, BEGINS),
#ifdef CONFIG_IA32_EMULATION
#define IA32(name, number, function, ...) BARE_HOOK("__ia32_" #function, on_syscall, META, BEGINS),
#else
#define IA32(...)
#endif
#include "meta_syscalls.h"
#ifdef CONFIG_FILE_LOCKING
	BARE_HOOK("fcntl_getlk", on_syscall, META, BEGINS),
	BARE_HOOK("fcntl_setlk", on_syscall, META, BEGINS),
#endif
	PRIVATE_HOOK(complete_walk, (void *), on_lookup_complete, META, NAMES,
		     .direct = DIRECT_HOOK(on_lookup_complete)),
	PRIVATE_HOOK(terminate_walk, (void *), on_lookup_end, META, NAMES,
		     .direct = DIRECT_HOOK(on_lookup_end)),
#ifdef CONFIG_SECURITY_PATH
	PUBLIC_HOOK(security_path_unlink, (struct path *, struct dentry *), on_entry, META, NAMES),
	PUBLIC_HOOK(security_path_rmdir, (struct path *, struct dentry *), on_entry, META, NAMES),
	PUBLIC_HOOK(security_path_mkdir, (struct path *, struct dentry *, umode_t), on_entry, META,
		    NAMES),
	PUBLIC_HOOK(security_path_symlink, (struct path *, struct dentry *, char *), on_entry, META,
		    NAMES),
	PUBLIC_HOOK(security_path_link, (struct dentry *, struct path *, struct dentry *), on_link,
		    META, NAMES),
	PUBLIC_HOOK(security_path_rename,
		    (struct path *, struct dentry *, struct path *, struct dentry *, unsigned int),
		    on_rename, META, NAMES),
#endif
	{}
};
