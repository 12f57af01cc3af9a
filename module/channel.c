// SPDX-License-Identifier: GPL-2.0
/*
 * relay supplies the buffers, their files and CPU hotplug. Its own read() races with writers and
 * its writers drop in silence, so the ring within each buffer is ours.
 */
#include "channel.h"

#include <linux/capability.h>
#include <linux/cpu.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/relay.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "names.h"

#define FILE_PREFIX "cpu"

/* A full ring still has room to open a gap, and to close it when the run stops. */
#define SPARE_RECORDS 2

struct iotrace_ring {
	struct iotrace_cpu *cpu;
	struct iotrace_record *start;
	u32 size; /* in records */

	/* The writer's. */
	bool in_gap;
	u64 last_loss_time;
	u64 gap_losses[IOTRACE_COUNTERS];
	u64 lost_events;
	u16 gap_causes, loss_causes; /* IOTRACE_LOST_*, of the open gap and of all */

	/* The reader's. */
	u32 tail ____cacheline_aligned;
	struct mutex read_lock; /* guards tail against other readers */
};

DEFINE_PER_CPU_ALIGNED(struct iotrace_cpu, iotrace_cpus);

static bool recording __read_mostly;

/* Guarded by the session's lock. */
static struct rchan *channel;
static u64 watermark, next_watermark;
static unsigned long grace_period;

static u32 index_of(const struct iotrace_ring *ring, const struct iotrace_record *record)
{
	u32 index = record - ring->start;

	return index == ring->size ? 0 : index;
}

/* Wraps the write position if it is at the end, and counts the records that would fit. */
static u32 free_records(struct iotrace_cpu *cpu)
{
	struct iotrace_ring *ring = cpu->ring;
	u32 next = index_of(ring, cpu->next);
	/* Pairs with channel_read(), which must have finished copying what we overwrite. */
	u32 tail = smp_load_acquire(&ring->tail);

	WRITE_ONCE(cpu->next, ring->start + next);
	iotrace_publish(cpu, cpu->next);
	return (tail > next ? tail : tail + ring->size) - next - 1;
}

/* The caller knows that there is room. */
static struct iotrace_record *begin_marker(struct iotrace_cpu *cpu, u8 type)
{
	struct iotrace_record *record = cpu->ring->start + index_of(cpu->ring, cpu->next);

	*record = (struct iotrace_record){ .time = iotrace_clock_now(&cpu->clock), .type = type };
	iotrace_clear_payload(record);
	return record;
}

static void close_gap(struct iotrace_cpu *cpu)
{
	struct iotrace_record *record = begin_marker(cpu, IOTRACE_LOST);
	struct iotrace_ring *ring = cpu->ring;

	record->flags = ring->gap_causes;
	ring->gap_causes = 0;
	record->lost.last_time = ring->last_loss_time;
	memcpy(record->lost.count, ring->gap_losses, sizeof(ring->gap_losses));
	memset(ring->gap_losses, 0, sizeof(ring->gap_losses));
	WRITE_ONCE(ring->in_gap, false);
	iotrace_commit(cpu, record);
}

/* Waits for an eighth of the ring, lest markers fill it as fast as it drains. */
static void close_gap_if_drained(struct iotrace_cpu *cpu)
{
	if (cpu->ring->in_gap && free_records(cpu) > SPARE_RECORDS + cpu->ring->size / 8)
		close_gap(cpu);
}

static void count_losses(struct iotrace_ring *ring, enum iotrace_counter counter, u64 count,
			 u16 cause)
{
	ring->gap_causes |= cause;
	WRITE_ONCE(ring->loss_causes, ring->loss_causes | cause);
	ring->gap_losses[counter] += count;
	if (counter < IOTRACE_COUNT_RESULTS)
		WRITE_ONCE(ring->lost_events, ring->lost_events + count);
}

void iotrace_lose_for(struct iotrace_cpu *cpu, enum iotrace_counter counter, u16 cause)
{
	struct iotrace_ring *ring = cpu->ring;

	if (!READ_ONCE(recording))
		return;
	if (!ring->in_gap) {
		iotrace_commit(cpu, begin_marker(cpu, IOTRACE_GAP));
		WRITE_ONCE(ring->in_gap, true);
		cpu->limit = NULL;
	}
	ring->last_loss_time = iotrace_clock_now(&cpu->clock);
	count_losses(ring, counter, 1, cause);
}

struct iotrace_record *iotrace_make_room(struct iotrace_cpu *cpu, enum iotrace_counter counter)
{
	struct iotrace_ring *ring = cpu->ring;
	u32 room;

	if (!READ_ONCE(recording))
		return NULL;
	close_gap_if_drained(cpu);
	room = free_records(cpu);
	if (ring->in_gap || room <= SPARE_RECORDS) {
		iotrace_lose(cpu, counter);
		return NULL;
	}
	cpu->limit = cpu->next + min(room - SPARE_RECORDS, ring->size - index_of(ring, cpu->next));
	return cpu->next;
}

bool iotrace_send_flagged_text(struct iotrace_cpu *cpu, enum iotrace_counter counter,
			       const char *text, size_t length, u16 flags)
{
	while (length) {
		size_t piece = min_t(size_t, length, IOTRACE_TEXT_SIZE);
		struct iotrace_record *record;

		record = iotrace_reserve(cpu, counter, IOTRACE_TEXT, piece, flags, 0);
		if (!record)
			return false;
		iotrace_clear_payload(record);
		memcpy(record->text, text, piece);
		iotrace_commit(cpu, record);
		text += piece;
		length -= piece;
	}
	return true;
}

static int channel_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	file->private_data = inode->i_private;
	return stream_open(inode, file);
}

/* Never waits: 0 means empty for now. debugfs keeps the ring alive while this runs. */
static ssize_t channel_read(struct file *file, char __user *buffer, size_t bytes, loff_t *position)
{
	struct iotrace_ring *ring = file->private_data;
	size_t wanted = bytes / sizeof(struct iotrace_record), copied = 0;
	int error = 0;
	u32 head;

	if (!wanted)
		return -EINVAL;
	if (mutex_lock_interruptible(&ring->read_lock))
		return -ERESTARTSYS;
	/* Pairs with iotrace_publish(). */
	head = index_of(ring, smp_load_acquire(&ring->cpu->head));
	while (wanted && ring->tail != head) {
		u32 end = head > ring->tail ? head : ring->size;
		u32 count = min_t(size_t, wanted, end - ring->tail);
		size_t length = count * sizeof(struct iotrace_record);

		if (copy_to_user(buffer + copied, ring->start + ring->tail, length)) {
			error = -EFAULT;
			break;
		}
		/* Pairs with free_records(). */
		smp_store_release(&ring->tail, (ring->tail + count) % ring->size);
		copied += length;
		wanted -= count;
	}
	mutex_unlock(&ring->read_lock);
	return copied ?: error;
}

/* Under lockdown, debugfs refuses any file that has write, ioctl or mmap. */
static const struct file_operations channel_operations = {
	.owner = THIS_MODULE,
	.open = channel_open,
	.read = channel_read,
};

static struct page *page_on_node(int node)
{
	return alloc_pages_node(
		node, GFP_KERNEL | __GFP_ZERO | __GFP_THISNODE | __GFP_NORETRY | __GFP_NOWARN, 0);
}

/*
 * relay takes a buffer's pages from the node that we run on, and a hook would then write every record
 * across the interconnect. Exchanges them for pages of its CPU's node, if that can spare them all.
 */
static void move_to_own_node(struct rchan_buf *buffer)
{
	int node = cpu_to_node(buffer->cpu);
	unsigned int count = 0;
	struct page **pages;
	void *start = NULL;

	if (page_to_nid(buffer->page_array[0]) == node)
		return;
	pages = kvcalloc(buffer->page_count, sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return;
	for (; count < buffer->page_count; count++) {
		pages[count] = page_on_node(node);
		if (!pages[count])
			break;
	}
	if (count == buffer->page_count)
		start = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	if (start) {
		vunmap(buffer->start);
		buffer->start = start;
	}
	while (count--) {
		if (start)
			swap(pages[count], buffer->page_array[count]);
		__free_page(pages[count]);
	}
	kvfree(pages);
}

/* For each online CPU at the start, and for any other just before it first runs. */
static struct dentry *create_ring(const char *name, struct dentry *parent, umode_t mode,
				  struct rchan_buf *buffer, int *is_global)
{
	struct iotrace_ring *ring;
	struct iotrace_cpu *cpu;
	struct dentry *file;

	/* relay sets this only after we succeed, and on failure would drop CPU 0's buffer. */
	if (kstrtouint(name + strlen(FILE_PREFIX), 10, &buffer->cpu))
		return NULL;
	cpu = per_cpu_ptr(&iotrace_cpus, buffer->cpu);
	if (!cpu->names)
		cpu->names = iotrace_names_create(cpu_to_node(buffer->cpu));
	if (!cpu->names)
		return NULL;
	ring = kzalloc_node(sizeof(*ring), GFP_KERNEL, cpu_to_node(buffer->cpu));
	if (!ring)
		return NULL;
	move_to_own_node(buffer);
	ring->cpu = cpu;
	ring->start = buffer->start;
	ring->size = buffer->chan->subbuf_size / sizeof(struct iotrace_record);
	mutex_init(&ring->read_lock);
	cpu->next = ring->start;
	cpu->head = ring->start;

	file = debugfs_create_file(name, 0400, parent, ring, &channel_operations);
	if (IS_ERR(file)) {
		kfree(ring);
		return NULL;
	}
	cpu->ring = ring;
	return file;
}

static int remove_ring_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

static const struct rchan_callbacks relay_callbacks = {
	.create_buf_file = create_ring,
	.remove_buf_file = remove_ring_file,
};

int iotrace_channel_create(struct dentry *directory, u32 size)
{
	/* relay takes its pages one by one, which would wake the OOM killer rather than fail. */
	if ((u64)size * num_online_cpus() >> PAGE_SHIFT > si_mem_available() / 2)
		return -ENOMEM;
	cpus_read_lock();
	channel = relay_open(FILE_PREFIX, directory, size, 1, &relay_callbacks, NULL);
	cpus_read_unlock();
	if (channel)
		return 0;
	iotrace_channel_destroy();
	return -ENOMEM;
}

void iotrace_channel_destroy(void)
{
	unsigned int number;

	cpus_read_lock();
	relay_close(channel);
	cpus_read_unlock();
	channel = NULL;
	for_each_possible_cpu(number) {
		struct iotrace_cpu *cpu = per_cpu_ptr(&iotrace_cpus, number);

		kfree(cpu->ring);
		kvfree(cpu->names);
		memset(cpu, 0, sizeof(*cpu));
	}
}

static void begin_grace_period(void)
{
	/* A CPU that extrapolates its clock may lag ours, by less than the span. */
	next_watermark = ktime_get_mono_fast_ns() - IOTRACE_CLOCK_SPAN_NS;
	grace_period = start_poll_synchronize_rcu();
}

u64 iotrace_channel_start(void)
{
	u64 now = ktime_get_mono_fast_ns();

	watermark = 0;
	WRITE_ONCE(recording, true);
	begin_grace_period();
	return now;
}

static void flush_cpu(void *data)
{
	struct iotrace_cpu *cpu = data;

	close_gap_if_drained(cpu);
	iotrace_publish(cpu, cpu->next);
}

static void stop_cpu(void *data)
{
	struct iotrace_cpu *cpu = data;

	cpu->limit = NULL;
	iotrace_publish(cpu, cpu->next);
}

/* Runs @function as the owner of the ring. The caller holds off CPU hotplug. */
static void run_as_writer(unsigned int number, smp_call_func_t function)
{
	struct iotrace_cpu *cpu = per_cpu_ptr(&iotrace_cpus, number);

	if (cpu_online(number))
		smp_call_function_single(number, function, cpu, true);
	else
		function(cpu);
}

static void add_progress(const struct iotrace_cpu *cpu, struct iotrace_progress *progress)
{
	progress->lost += READ_ONCE(cpu->ring->lost_events);
	progress->own_calls += READ_ONCE(cpu->own_calls);
	progress->loss_causes |= READ_ONCE(cpu->ring->loss_causes);
	progress->channels++;
}

/*
 * A record's time is read inside an RCU read-side section, so one grace period after any instant,
 * all older records are written. Polling for it keeps the reader free to drain.
 */
void iotrace_channel_sync(struct iotrace_progress *progress)
{
	bool advanced = READ_ONCE(recording) && poll_state_synchronize_rcu(grace_period);
	unsigned int number;

	cpus_read_lock();
	for_each_possible_cpu(number) {
		struct iotrace_cpu *cpu = per_cpu_ptr(&iotrace_cpus, number);

		if (!cpu->ring)
			continue;
		/* An idle CPU is interrupted at most once. */
		if (advanced &&
		    (READ_ONCE(cpu->head) != READ_ONCE(cpu->next) || READ_ONCE(cpu->ring->in_gap)))
			run_as_writer(number, flush_cpu);
		add_progress(cpu, progress);
	}
	cpus_read_unlock();
	if (advanced) {
		watermark = next_watermark;
		begin_grace_period();
	}
	progress->time = watermark;
}

/* No hook can say when or where it was missed, so they go to the first ring, with no GAP. */
static void add_missed(struct iotrace_cpu *cpu, const u64 missed[IOTRACE_COUNTERS])
{
	for (int counter = 0; counter < IOTRACE_COUNTERS; counter++) {
		if (!missed[counter])
			continue;
		count_losses(cpu->ring, counter, missed[counter], IOTRACE_LOST_NESTED);
		cpu->ring->last_loss_time = ktime_get_mono_fast_ns();
		cpu->ring->in_gap = true;
	}
}

void iotrace_channel_stop(const u64 missed[IOTRACE_COUNTERS], struct iotrace_progress *progress)
{
	unsigned int number;

	WRITE_ONCE(recording, false);
	cpus_read_lock();
	for_each_possible_cpu(number)
		if (per_cpu(iotrace_cpus, number).ring)
			run_as_writer(number, stop_cpu);

	/* No hook will touch a ring again, so their writer's side is ours. */
	for_each_possible_cpu(number) {
		struct iotrace_cpu *cpu = per_cpu_ptr(&iotrace_cpus, number);

		if (!cpu->ring)
			continue;
		if (!progress->channels)
			add_missed(cpu, missed);
		if (cpu->ring->in_gap) {
			/* We run on another CPU, so must not extrapolate from this one's counter. */
			cpu->clock.span = 0;
			close_gap(cpu);
		}
		add_progress(cpu, progress);
	}
	cpus_read_unlock();
	progress->time = ktime_get_mono_fast_ns();
}
