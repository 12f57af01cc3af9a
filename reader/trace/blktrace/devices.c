// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/devices.h"

#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/message.h"

#define MINORS_PER_DISK 16

static int find_or_add(struct blktrace_devices *devices, uint32_t dev,
		       struct imported_device **device)
{
	*device = map_get(&devices->by_dev, dev);
	if (*device)
		return 0;
	if (devices->by_dev.count >= BLKTRACE_DEVICES_MAX)
		return fail(
			E2BIG,
			"the blktrace data names more than %d devices, so it is taken for corrupt",
			BLKTRACE_DEVICES_MAX);
	*device = map_find_or_add(&devices->by_dev, dev, sizeof(**device));
	if (!*device)
		return -ENOMEM;
	(*device)->dev = dev;
	return 0;
}

int blktrace_devices_learn(struct blktrace_devices *devices, const struct iotrace_record *step,
			   struct imported_device **disk)
{
	struct imported_device *above;
	int error;

	if (unlikely(!devices->latest || devices->latest->dev != step->block.disk)) {
		error = find_or_add(devices, step->block.disk, &devices->latest);
		if (error)
			return error;
		devices->latest->traced = true;
	}
	*disk = devices->latest;
	(*disk)->makes_requests |= step->type == IOTRACE_GET_REQUEST || step->type == IOTRACE_ISSUE;
	(*disk)->ends_bios |= step->type == IOTRACE_BIO_COMPLETE;
	if (likely(step->type != IOTRACE_REMAP && step->type != IOTRACE_REQUEST_REMAP))
		return 0;
	error = find_or_add(devices, step->block.from_dev, &above);
	if (!error)
		above->passes_down |= above != *disk;
	return error;
}

/* Nothing but its number tells a partition from a volume that was not traced. */
struct imported_device *blktrace_devices_partition(const struct blktrace_devices *devices,
						   const struct iotrace_record *remap)
{
	uint32_t from = remap->block.from_dev, disk = remap->block.disk;
	struct imported_device *device = map_get(&devices->by_dev, from);

	if (!device || device->traced || remap->block.sector < remap->block.link)
		return NULL;
	if (DEV_MAJOR(from) == BLOCK_EXT_MAJOR || (from > disk && from < disk + MINORS_PER_DISK))
		return device;
	return NULL;
}

/* The data holds no names, but blktrace calls its files after the device unless told otherwise. */
static void guess_name(const struct blktrace_stream *stream, char *name, size_t size)
{
	static const char *const drivers[] = { "sd",   "vd",	"xvd",	  "hd",	  "nvme",
					       "dm-",  "md",	"loop",	  "nbd",  "rbd",
					       "zram", "nullb", "mmcblk", "pmem", "dasd" };
	const struct blkparse_facts *text = stream->text;
	const char *base = text && *text->device_name ? text->device_name : basename(stream->path);
	size_t length = strspn(base, "abcdefghijklmnopqrstuvwxyz0123456789-");

	if (length >= size)
		return;
	if (text ? text->devices.count != 1 || (base[length] && base[length] != '.') :
		   stream->cpu < 0 ||
			    strncmp(base + length, BLKTRACE_INFIX, strlen(BLKTRACE_INFIX)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strncmp(base, drivers[i], strlen(drivers[i])))
			snprintf(name, size, "%.*s", (int)length, base);
}

void blktrace_device_tell(struct imported_device *device, uint32_t disk,
			  const struct blktrace_stream *stream, struct iotrace_record *record)
{
	*record = (struct iotrace_record){
		.type = IOTRACE_DEVICE,
		.flags = IOTRACE_DEVICE_SELECTED,
		.device = { .dev = device->dev, .disk = disk },
	};
	snprintf(record->device.name, sizeof(record->device.name), "%u:%u", DEV_MAJOR(device->dev),
		 DEV_MINOR(device->dev));
	if (device->dev == disk) {
		guess_name(stream, record->device.name, sizeof(record->device.name));
		record->flags |= device->passes_down ? IOTRACE_DEVICE_STACKED : 0;
	}
	device->told = true;
}

void blktrace_devices_free(struct blktrace_devices *devices)
{
	map_free(&devices->by_dev, free);
}
