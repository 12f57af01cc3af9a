// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot holds a thread's registers, the top of its stack, and the executable mappings that
 * those point into. It may hold secrets, and it is large, so it never enters a CPU's ring: it waits
 * in a queue of its own, and the ring gets only its number.
 *
 * It holds a reference to the path of each mapped file until the recorder is done with it. So that
 * gets the very file that ran, even if the process, its mount namespace or the name is gone.
 */
#include "snapshots.h"

#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/wait.h>

#include "names.h"

#define INTERVAL_NS (NSEC_PER_SEC / IOTRACE_SNAPSHOT_RATE)
/* Most writers hold mmap_lock for a few microseconds. */
#define LOCK_TRIES 16
#define READ_WAIT_MS 100

struct iotrace_pending_snapshot {
	bool filled;
	struct path paths[IOTRACE_SNAPSHOT_MAPPINGS]; /* .dentry is NULL where there is no file */
	struct iotrace_snapshot snapshot;
};

static struct iotrace_pending_snapshot *queue __read_mostly;
static DECLARE_WAIT_QUEUE_HEAD(filled_wait);

static DEFINE_RAW_SPINLOCK(reserve_lock);
static u32 reserved_count;
static u64
	paid_until; /* Each snapshot takes INTERVAL_NS of the time, and may take it in advance. */

static DEFINE_MUTEX(reader_lock);
static u32 released_count;
static bool oldest_was_read;

static struct iotrace_pending_snapshot *entry(u32 number)
{
	return &queue[number % IOTRACE_SNAPSHOT_BURST];
}

/* A fixed interval would pick the same call of a loop every time. */
static u64 calls_until_sample(u64 seed)
{
	u32 every = iotrace_filter.stack_every;

	return every ? 1 + reciprocal_scale(hash_64(seed, 32), 2 * every - 1) : U64_MAX;
}

static enum iotrace_stack_outcome check_limits(u64 now, u32 burst)
{
	if (READ_ONCE(paid_until) >= now + (u64)burst * INTERVAL_NS)
		return IOTRACE_STACK_OVER_RATE;
	/* Pairs with release_oldest(), which must be done with the entry that we fill. */
	if (READ_ONCE(reserved_count) - smp_load_acquire(&released_count) >= burst)
		return IOTRACE_STACK_BEHIND;
	return IOTRACE_STACK_TAKEN;
}

static enum iotrace_stack_outcome take_number(u64 now, u32 burst, u32 *number)
{
	/* In a storm most calls end at this first look, and leave the lock alone. */
	enum iotrace_stack_outcome outcome = check_limits(now, burst);

	if (outcome != IOTRACE_STACK_TAKEN)
		return outcome;
	raw_spin_lock(&reserve_lock);
	outcome = check_limits(now, burst);
	if (outcome == IOTRACE_STACK_TAKEN) {
		*number = reserved_count;
		WRITE_ONCE(reserved_count, reserved_count + 1);
		WRITE_ONCE(paid_until, max(paid_until, now) + INTERVAL_NS);
	}
	raw_spin_unlock(&reserve_lock);
	return outcome;
}

struct iotrace_pending_snapshot *iotrace_snapshot_reserve(struct iotrace_cpu *cpu,
							  struct iotrace_task *task, u64 now)
{
	bool slow = (s64)(now - task->call_start) >= iotrace_filter.stack_ns;
	enum iotrace_stack_outcome outcome = IOTRACE_STACK_FOREIGN;
	struct iotrace_record *record;
	u32 number = 0;

	if (!cpu->calls_until_sample)
		cpu->calls_until_sample = calls_until_sample(now);
	record = iotrace_reserve_for(cpu, task, IOTRACE_COUNT_LINKS, IOTRACE_CALL_STACK, 0, 0);
	if (!record)
		return NULL;
	/* Samples get half of the allowance, so that they cannot crowd out a slow call. */
	if (!in_compat_syscall())
		outcome = take_number(now, IOTRACE_SNAPSHOT_BURST / (slow ? 1 : 2), &number);
	record->kind = outcome;
	record->symbol.number = number;
	iotrace_commit(cpu, record);
	if (outcome != IOTRACE_STACK_TAKEN)
		return NULL;
	entry(number)->snapshot.number = number;
	return entry(number);
}

/* It ends at the first page that is not in memory. */
static void copy_stack(struct iotrace_snapshot *snapshot, unsigned long start)
{
	const struct vm_area_struct *area = vma_lookup(current->mm, start);
	unsigned long size;

	/* Reading a device's memory can have effects. */
	if (!area || (area->vm_flags & (VM_IO | VM_PFNMAP)))
		return;
	size = min_t(unsigned long, area->vm_end - start, sizeof(snapshot->stack));
	while (snapshot->stack_size < size) {
		unsigned long from = start + snapshot->stack_size;
		size_t piece = min(PAGE_SIZE - offset_in_page(from), size - snapshot->stack_size);

		if (copy_from_user_nofault((u8 *)snapshot->stack + snapshot->stack_size,
					   (const void __user *)from, piece))
			break;
		snapshot->stack_size += piece;
	}
}

static void add_mapping(struct iotrace_pending_snapshot *pending, const struct vm_area_struct *area)
{
	struct iotrace_snapshot *snapshot = &pending->snapshot;
	unsigned int index = 0;

	for (; index < snapshot->mapping_count; index++)
		if (snapshot->mappings[index].start == area->vm_start)
			return;
	if (index == IOTRACE_SNAPSHOT_MAPPINGS)
		return;
	snapshot->mapping_count++;
	snapshot->mappings[index] = (struct iotrace_mapping){ .start = area->vm_start,
							      .end = area->vm_end };
	pending->paths[index] = (struct path){};
	if (!area->vm_file || !S_ISREG(file_inode(area->vm_file)->i_mode))
		return;
	snapshot->mappings[index].offset = (u64)area->vm_pgoff << PAGE_SHIFT;
	pending->paths[index] = area->vm_file->f_path;
	path_get(&pending->paths[index]);
}

/* Every return address is among these words. A process may have any number of other mappings. */
static void add_mappings_at(struct iotrace_pending_snapshot *pending, const u64 *words,
			    unsigned int count)
{
	const struct vm_area_struct *last = NULL, *area;

	for (unsigned int i = 0; i < count; i++) {
		unsigned long address = words[i] & USER_ADDRESS_MASK;

		if (address < PAGE_SIZE || address >= current->mm->task_size ||
		    (last && address >= last->vm_start && address < last->vm_end))
			continue;
		area = vma_lookup(current->mm, address);
		if (area && (area->vm_flags & VM_EXEC))
			add_mapping(pending, area);
		last = area ?: last;
	}
}

/* As BPF does for its stacks: a hook may try for this lock, and must never wait for it. */
static bool try_to_lock_mappings(void)
{
	for (int tries = 0; tries < LOCK_TRIES; tries++, udelay(1))
		if (mmap_read_trylock(current->mm))
			return true;
	return false;
}

void iotrace_snapshot_fill(struct iotrace_pending_snapshot *pending)
{
	struct iotrace_snapshot *snapshot = &pending->snapshot;
	struct pt_regs *regs = task_pt_regs(current);

	snapshot->outcome = IOTRACE_STACK_MAPPINGS_BUSY;
	snapshot->mapping_count = 0;
	snapshot->stack_size = 0;
	snapshot->address_mask = USER_ADDRESS_MASK;
	snapshot->ip = instruction_pointer(regs);
	save_user_registers(snapshot->registers, regs);
	if (try_to_lock_mappings()) {
		copy_stack(snapshot, user_stack_pointer(regs));
		add_mappings_at(pending, &snapshot->ip, 1);
		add_mappings_at(pending, snapshot->stack, snapshot->stack_size / sizeof(u64));
		add_mappings_at(pending, snapshot->registers, IOTRACE_SNAPSHOT_REGISTERS);
		mmap_read_unlock(current->mm);
		snapshot->outcome = IOTRACE_STACK_TAKEN;
	}
	/* Pairs with oldest_is_filled(). */
	smp_store_release(&pending->filled, true);
	/* The sooner it is read, the sooner its files' mounts are free to go. */
	wake_up_interruptible(&filled_wait);
}

static bool oldest_is_filled(void)
{
	/* Pairs with iotrace_snapshot_fill(). */
	return smp_load_acquire(&entry(released_count)->filled);
}

static void release_oldest(void)
{
	struct iotrace_pending_snapshot *oldest = entry(released_count);

	for (unsigned int i = 0; i < oldest->snapshot.mapping_count; i++)
		if (oldest->paths[i].dentry)
			path_put(&oldest->paths[i]);
	oldest->filled = false;
	oldest_was_read = false;
	/* Pairs with check_limits(). */
	smp_store_release(&released_count, released_count + 1);
}

static void identify_file(struct iotrace_mapping *mapping, const struct inode *inode)
{
	struct timespec64 modified = inode_modified(inode);

	mapping->dev = inode->i_sb->s_dev;
	mapping->ino = inode->i_ino;
	mapping->generation = iotrace_generation(inode);
	mapping->size = i_size_read(inode);
	mapping->modified = timespec64_to_ns(&modified);
}

static ssize_t read_oldest(char __user *buffer)
{
	struct iotrace_pending_snapshot *oldest = entry(released_count);
	struct iotrace_snapshot *snapshot = &oldest->snapshot;
	size_t size = offsetof(struct iotrace_snapshot, stack) + snapshot->stack_size;

	for (unsigned int i = 0; i < snapshot->mapping_count; i++)
		if (oldest->paths[i].dentry)
			identify_file(&snapshot->mappings[i], d_inode(oldest->paths[i].dentry));
	if (copy_to_user(buffer, snapshot, size))
		return -EFAULT;
	oldest_was_read = true;
	return size;
}

ssize_t iotrace_snapshot_read(char __user *buffer, size_t size)
{
	ssize_t result;

	if (!queue || size < sizeof(struct iotrace_snapshot))
		return -EINVAL;
	if (mutex_lock_interruptible(&reader_lock))
		return -ERESTARTSYS;
	WRITE_ONCE(iotrace_filter.unwinding_thread, current->pid);
	if (oldest_was_read)
		release_oldest();
	result = wait_event_interruptible_timeout(filled_wait, oldest_is_filled(),
						  msecs_to_jiffies(READ_WAIT_MS));
	if (result > 0)
		result = read_oldest(buffer);
	mutex_unlock(&reader_lock);
	return result;
}

/* Opening it in earnest may wait for a server, so that is left to the recorder. */
struct file *iotrace_snapshot_open(unsigned int mapping)
{
	struct file *file = ERR_PTR(-ENOENT);

	if (!mutex_trylock(&reader_lock))
		return ERR_PTR(-EBUSY);
	if (oldest_was_read && mapping < entry(released_count)->snapshot.mapping_count &&
	    entry(released_count)->paths[mapping].dentry)
		file = dentry_open(&entry(released_count)->paths[mapping], O_PATH, current_cred());
	mutex_unlock(&reader_lock);
	return file;
}

int iotrace_snapshots_create(void)
{
	unsigned int cpu;

	if (!iotrace_takes_stacks())
		return 0;
	reserved_count = 0;
	released_count = 0;
	paid_until = 0;
	for_each_possible_cpu(cpu)
		per_cpu(iotrace_cpus, cpu).calls_until_sample =
			calls_until_sample(get_random_u64());
	queue = __vmalloc(IOTRACE_SNAPSHOT_BURST * sizeof(*queue),
			  GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL);
	return queue ? 0 : -ENOMEM;
}

void iotrace_snapshots_destroy(void)
{
	while (queue && released_count != reserved_count)
		release_oldest();
	vfree(queue);
	queue = NULL;
}
