// SPDX-License-Identifier: GPL-2.0
/* When a device number comes to mean another device, and where a loop device keeps its data. */
#include "devices.h"

#include <linux/blkdev.h>
#include <uapi/linux/loop.h>

#include "hook.h"
#include "names.h"

/*
 * How the loop driver's private state has begun since before Linux 6.1. Later kernels have one more
 * word before the device. Nothing here is believed unless that device is the request's own.
 */
struct loop_head {
	int number;
	loff_t offset, size_limit;
	int flags;
	char file_name[LO_NAME_SIZE];
	struct file *backing_file;
	const struct block_device *device[2];
};

/* The driver freezes the queue before it drops its file, so a request with data pins it. */
static const struct file *backing_file_of(const struct request *request, loff_t *offset)
{
	const struct block_device *device = request->q->disk->part0;
	struct loop_head head;

	if (copy_from_kernel_nofault(&head, request->q->queuedata, sizeof(head)) ||
	    (head.device[0] != device && head.device[1] != device))
		return NULL;
	*offset = head.offset;
	return head.backing_file;
}

void iotrace_send_backing_extent(struct iotrace_cpu *cpu, const struct request *request)
{
	struct iotrace_record *record;
	const struct inode *inode;
	const struct file *file;
	loff_t offset;

	file = blk_rq_bytes(request) ? backing_file_of(request, &offset) : NULL;
	if (!file)
		return;
	/* With an image in memory or on a server, the loop device is the last that we see. */
	inode = file->f_mapping->host;
	if (!S_ISBLK(inode->i_mode) &&
	    (IS_DAX(inode) || !(inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV) ||
	     inode->i_sb->s_magic == FUSE_SUPER_MAGIC))
		return;
	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_EXTENT, 0,
				 IOTRACE_EXTENT_BACKING, 0);
	if (!record)
		return;
	iotrace_clear_payload(record);
	record->extent.offset = offset + (blk_rq_pos(request) << SECTOR_SHIFT);
	record->extent.bytes = blk_rq_bytes(request);
	iotrace_extent_identify(record, inode);
	iotrace_commit(cpu, record);
}

static void record_new_device(struct block_device *device, dev_t dev)
{
	/* This also makes each CPU name the device's node again. */
	u32 generation = atomic_inc_return(&iotrace_mount_changes);
	unsigned long interrupts;
	struct iotrace_cpu *cpu = iotrace_enter(&interrupts);
	struct iotrace_record *record;

	record = iotrace_reserve(cpu, IOTRACE_COUNT_LINKS, IOTRACE_DEVICE, 0, 0, 0);
	if (record) {
		iotrace_clear_payload(record);
		record->device.dev = dev;
		record->device.disk = bdev_is_partition(device) ? disk_devt(device->bd_disk) : dev;
		record->device.generation = generation;
		snprintf(record->device.name, sizeof(record->device.name), "%pg", device);
		iotrace_commit(cpu, record);
	}
	iotrace_leave(interrupts);
}

static void on_device_added(const struct hooked_call *hooked)
{
	record_new_device(hook_pointer(hooked, 0), hooked->argument[1]);
}

/* A loop device gets another image, or a drive another disc. A new disk has no number yet. */
static void on_media_change(const struct hooked_call *hooked)
{
	struct block_device *device = ((struct gendisk *)hook_pointer(hooked, 0))->part0;

	if (device && device->bd_dev)
		record_new_device(device, device->bd_dev);
}

const struct iotrace_hook iotrace_device_hooks[] = {
	PRIVATE_HOOK(bdev_add, (struct block_device *, dev_t), on_device_added, IOTRACE_LAYERS_ALL,
		     HOOK_FULL | HOOK_BOOKS),
	PUBLIC_HOOK(inc_diskseq, (struct gendisk *), on_media_change, IOTRACE_LAYERS_ALL,
		    HOOK_FULL | HOOK_BOOKS),
	{}
};
