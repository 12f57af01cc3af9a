// SPDX-License-Identifier: GPL-2.0
#include "capture/devices.h"

#include <stdlib.h>
#include <string.h>

#include "capture/storage.h"
#include "util/buffer.h"
#include "util/message.h"

bool device_set_has(const struct device_set *set, uint32_t dev)
{
	for (unsigned int i = 0; i < set->count; i++)
		if (set->devs[i] == dev)
			return true;
	return false;
}

/* Returns true if it was not there before. */
static bool add(struct device_filter *filter, struct device_set *set, uint32_t dev)
{
	if (device_set_has(set, dev))
		return false;
	if (set->count == ARRAY_SIZE(set->devs)) {
		filter->overflowed = true;
		return false;
	}
	set->devs[set->count++] = dev;
	return true;
}

struct loop_search {
	uint32_t beneath;
	device_visitor *visit;
	void *context;
};

static int is_device(uint32_t dev, void *wanted)
{
	return dev == *(uint32_t *)wanted;
}

static int visit_if_loop_on(uint32_t disk, void *context)
{
	struct loop_search *search = context;

	return storage_of_loop(disk, is_device, &search->beneath) ?
		       search->visit(disk, search->context) :
		       0;
}

/* sysfs does not link a loop device with the device that holds its image. */
static void each_above(uint32_t dev, device_visitor *visit, void *context)
{
	sysfs_each_above(dev, visit, context);
	sysfs_each_disk(visit_if_loop_on, &(struct loop_search){ dev, visit, context });
}

static int each_beneath(uint32_t dev, device_visitor *visit, void *context)
{
	uint32_t disk = sysfs_disk_of(dev);

	return sysfs_each_beneath(disk, visit, context) ?: storage_of_loop(disk, visit, context);
}

/* Whatever is built on @dev has files stored there. */
static int add_files(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	if (add(filter, &filter->files, dev)) {
		sysfs_each_partition(dev, add_files, filter);
		each_above(dev, add_files, filter);
	}
	return 0;
}

static int add_disks_above(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	add(filter, &filter->disks, sysfs_disk_of(dev));
	sysfs_each_partition(dev, add_disks_above, filter);
	each_above(dev, add_disks_above, filter);
	return 0;
}

/* Other devices on the same disks are followed too, so that their requests can be told apart. */
static int add_beneath(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	if (add(filter, &filter->beneath, dev)) {
		add_disks_above(dev, filter);
		each_beneath(dev, add_beneath, filter);
	}
	return 0;
}

static int add_selected(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	add(filter, &filter->selected, dev);
	sysfs_each_partition(dev, add_selected, filter);
	return 0;
}

static int add_named(uint32_t dev, void *filter)
{
	add_files(dev, filter);
	if (!DEV_MAJOR(dev))
		return 0;
	add_selected(dev, filter);
	add_disks_above(dev, filter);
	return each_beneath(dev, add_beneath, filter);
}

static int is_in_set(uint32_t dev, void *set)
{
	return device_set_has(set, dev);
}

static bool add_mount(const struct mount *mount, void *context)
{
	struct device_filter *filter = context;

	if (storage_of_mount(mount, is_in_set, &filter->files))
		add(filter, &filter->files, mount->dev);
	return false;
}

static int report_bad_device(int error, const char *name)
{
	if (error == -EXDEV)
		return fail(ENODEV, "%s is an overlay; give -d the device that holds its layers",
			    name);
	if (error == -ENOTBLK)
		return fail(
			ENODEV,
			"%s is neither a block device nor a mount point; 'findmnt -T %s' shows what it is on",
			name, name);
	return fail(ENODEV, "there is no device '%s'; 'lsblk' lists them", name);
}

int device_filter_build(struct device_filter *filter, const struct word_list *names)
{
	for (unsigned int i = 0; i < names->count; i++) {
		int error = storage_by_name(names->words[i], add_named, filter);

		if (error)
			return report_bad_device(error, names->words[i]);
	}
	if (names->count)
		host_each_mount(add_mount, filter);
	if (filter->overflowed)
		return fail(E2BIG, "-d comes to more than %d devices; name fewer, or none",
			    IOTRACE_FILTER_MAX);
	return 0;
}

static int stop_at_first(uint32_t dev, void *context)
{
	return 1;
}

bool device_describe(uint32_t dev, const struct device_filter *filter,
		     struct iotrace_record *record)
{
	memset(record, 0, sizeof(*record));
	if (!sysfs_name(dev, record->device.name, sizeof(record->device.name)))
		return false;
	record->type = IOTRACE_DEVICE;
	record->device.dev = dev;
	record->device.disk = sysfs_disk_of(dev);
	device_add_flags(filter, record);
	return true;
}

void device_add_flags(const struct device_filter *filter, struct iotrace_record *record)
{
	uint32_t dev = record->device.dev;

	if (device_set_has(&filter->selected, dev))
		record->flags |= IOTRACE_DEVICE_SELECTED;
	if (device_set_has(&filter->beneath, dev))
		record->flags |= IOTRACE_DEVICE_BENEATH;
	if (sysfs_each_beneath(dev, stop_at_first, NULL))
		record->flags |= IOTRACE_DEVICE_STACKED;
}

/* Documentation/block/stat.rst in the kernel has the fields. */
enum {
	READS,
	READ_SECTORS = 2,
	WRITES = 4,
	WRITE_SECTORS = 6,
	IN_FLIGHT = 8
};
enum {
	DISCARDS = 11,
	DISCARD_SECTORS = 13,
	FLUSHES = 15,
	STAT_FIELDS
};

static int add_counters(uint32_t dev, void *context)
{
	struct disk_snapshot *snapshot = context;
	uint64_t fields[STAT_FIELDS];
	char line[512], *next = line;

	if (sysfs_read(dev, "stat", line, sizeof(line)))
		return 0;
	if (ARRAY_RESERVE(snapshot->disks, snapshot->capacity, snapshot->count + 1))
		return -ENOMEM;
	for (int i = 0; i < STAT_FIELDS; i++)
		fields[i] = strtoull(next, &next, 10);
	sysfs_read(dev, "queue/iostats", line, sizeof(line));
	snapshot->disks[snapshot->count++] = (struct disk_counters){
		.dev = dev,
		.enabled = line[0] == '1',
		.requests = fields[READS] + fields[WRITES] + fields[DISCARDS],
		.sectors = fields[READ_SECTORS] + fields[WRITE_SECTORS] + fields[DISCARD_SECTORS],
		.flushes = fields[FLUSHES],
		.in_flight = fields[IN_FLIGHT],
	};
	return 0;
}

int disk_snapshot_take(struct disk_snapshot *snapshot)
{
	snapshot->count = 0;
	return sysfs_each_disk(add_counters, snapshot);
}
