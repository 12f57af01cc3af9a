// SPDX-License-Identifier: GPL-2.0
#include "capture/devices.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/host.h"
#include "util/buffer.h"
#include "util/files.h"
#include "util/message.h"

#define SYSFS_DEVICE "/sys/dev/block/%u:%u"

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

/* "8:1"; 0 for anything else. */
static uint32_t parse_dev(const char *text)
{
	unsigned int high, low;
	char more;

	if (sscanf(text, "%u:%u%c", &high, &low, &more) != 2 || high >> 12 || low >> 20)
		return 0;
	return DEV_MAKE(high, low);
}

static bool has_entry(uint32_t dev, const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), SYSFS_DEVICE "/%s", DEV_MAJOR(dev), DEV_MINOR(dev), name);
	return !access(path, F_OK);
}

static uint32_t disk_of(uint32_t dev)
{
	char line[32];

	if (!has_entry(dev, "partition") ||
	    read_line(line, sizeof(line), SYSFS_DEVICE "/../dev", DEV_MAJOR(dev), DEV_MINOR(dev)))
		return dev;
	return parse_dev(line);
}

/* Visits each device that has a directory in @path. */
static int each_in(const char *path, int (*visit)(uint32_t dev, void *context), void *context)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	int status = 0;

	if (!directory)
		return 0;
	while (!status && (entry = readdir(directory))) {
		char line[32];

		if (entry->d_name[0] != '.' &&
		    !read_line(line, sizeof(line), "%s/%s/dev", path, entry->d_name) &&
		    parse_dev(line))
			status = visit(parse_dev(line), context);
	}
	closedir(directory);
	return status;
}

int devices_each(int (*visit)(uint32_t dev, void *context), void *context)
{
	return each_in("/sys/class/block", visit, context);
}

/* @relation is "holders" or "slaves". */
static int each_related(uint32_t dev, const char *relation,
			int (*visit)(uint32_t dev, void *context), void *context)
{
	char path[128];

	snprintf(path, sizeof(path), SYSFS_DEVICE "/%s", DEV_MAJOR(dev), DEV_MINOR(dev), relation);
	return each_in(path, visit, context);
}

struct partition_visit {
	uint32_t disk;
	int (*visit)(uint32_t dev, void *context);
	void *context;
};

/* A disk's directory also links to its controller, which may be a character device. */
static int visit_if_partition(uint32_t dev, void *context)
{
	const struct partition_visit *partitions = context;

	if (dev == partitions->disk || disk_of(dev) != partitions->disk)
		return 0;
	return partitions->visit(dev, partitions->context);
}

static void each_partition(uint32_t disk, int (*visit)(uint32_t dev, void *context), void *context)
{
	each_related(disk, ".", visit_if_partition,
		     &(struct partition_visit){ disk, visit, context });
}

static uint32_t node_at(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISBLK(status.st_mode) ? DEV_OF(status.st_rdev) : 0;
}

struct mount_query {
	uint64_t id;
	uint32_t dev;
	bool is_overlay;
};

/* btrfs gives its mounts a number of their own, so go by their source. */
static uint32_t storage_of(const struct mount *mount)
{
	if (DEV_MAJOR(mount->dev) || mount->source[0] != '/')
		return mount->dev;
	return node_at(mount->source) ?: mount->dev;
}

static bool match_mount(const struct mount *mount, void *context)
{
	struct mount_query *query = context;

	if (mount->id != query->id)
		return false;
	query->dev = storage_of(mount);
	query->is_overlay = !strcmp(mount->type, "overlay");
	return true;
}

static struct mount_query mount_of(const struct statx *status)
{
	struct mount_query query = { status->stx_mnt_id,
				     DEV_MAKE(status->stx_dev_major, status->stx_dev_minor) };

	host_each_mount(match_mount, &query);
	return query;
}

uint32_t device_under(int fd)
{
	struct statx status;
	uint32_t dev;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status))
		return 0;
	dev = mount_of(&status).dev;
	return DEV_MAJOR(dev) ? dev : 0;
}

int device_by_name(const char *name, uint32_t *dev)
{
	struct statx status;
	char line[32];

	*dev = node_at(name) ?: parse_dev(name);
	if (!*dev && !read_line(line, sizeof(line), "/sys/class/block/%s/dev", name))
		*dev = parse_dev(line);
	if (*dev)
		return has_entry(*dev, "dev") ? 0 : -ENODEV;
	if (statx(AT_FDCWD, name, 0, STATX_MNT_ID, &status))
		return -ENODEV;
	if (!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return -ENOTBLK;
	*dev = mount_of(&status).dev;
	return mount_of(&status).is_overlay ? -EXDEV : 0;
}

/* Whatever is built on @dev has files stored there. */
static int add_files(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	if (add(filter, &filter->files, dev)) {
		each_partition(dev, add_files, filter);
		each_related(dev, "holders", add_files, filter);
	}
	return 0;
}

static int add_disks_above(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	add(filter, &filter->disks, disk_of(dev));
	each_partition(dev, add_disks_above, filter);
	each_related(dev, "holders", add_disks_above, filter);
	return 0;
}

/* Other devices on the same disks are followed too, so that their requests can be told apart. */
static int add_beneath(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	if (add(filter, &filter->beneath, dev)) {
		add_disks_above(dev, filter);
		each_related(disk_of(dev), "slaves", add_beneath, filter);
	}
	return 0;
}

static int add_selected(uint32_t dev, void *context)
{
	struct device_filter *filter = context;

	add(filter, &filter->selected, dev);
	each_partition(dev, add_selected, filter);
	return 0;
}

static bool add_mount(const struct mount *mount, void *context)
{
	struct device_filter *filter = context;

	if (device_set_has(&filter->files, storage_of(mount)))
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
		uint32_t dev;
		int error = device_by_name(names->words[i], &dev);

		if (error)
			return report_bad_device(error, names->words[i]);
		add_files(dev, filter);
		if (!DEV_MAJOR(dev))
			continue;
		add_selected(dev, filter);
		add_disks_above(dev, filter);
		each_related(disk_of(dev), "slaves", add_beneath, filter);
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
	char path[64], target[PATH_MAX];
	const char *name;
	ssize_t length;

	snprintf(path, sizeof(path), SYSFS_DEVICE, DEV_MAJOR(dev), DEV_MINOR(dev));
	length = readlink(path, target, sizeof(target) - 1);
	if (length < 0)
		return false;
	target[length] = '\0';
	name = basename(target);
	memset(record, 0, sizeof(*record));
	record->type = IOTRACE_DEVICE;
	record->device.dev = dev;
	record->device.disk = disk_of(dev);
	memcpy(record->device.name, name, strnlen(name, sizeof(record->device.name) - 1));
	if (device_set_has(&filter->selected, dev))
		record->flags |= IOTRACE_DEVICE_SELECTED;
	if (device_set_has(&filter->beneath, dev))
		record->flags |= IOTRACE_DEVICE_BENEATH;
	if (each_related(dev, "slaves", stop_at_first, NULL))
		record->flags |= IOTRACE_DEVICE_STACKED;
	return true;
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

	if (read_line(line, sizeof(line), SYSFS_DEVICE "/stat", DEV_MAJOR(dev), DEV_MINOR(dev)))
		return 0;
	if (ARRAY_RESERVE(snapshot->disks, snapshot->capacity, snapshot->count + 1))
		return -ENOMEM;
	for (int i = 0; i < STAT_FIELDS; i++)
		fields[i] = strtoull(next, &next, 10);
	read_line(line, sizeof(line), SYSFS_DEVICE "/queue/iostats", DEV_MAJOR(dev),
		  DEV_MINOR(dev));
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
	return each_in("/sys/block", add_counters, snapshot);
}
