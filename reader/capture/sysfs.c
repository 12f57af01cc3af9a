// SPDX-License-Identifier: GPL-2.0
#include "capture/sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/nvme_paths.h"
#include "trace/record.h"
#include "util/files.h"

#define BY_NAME "/sys/class/block"

struct place {
	char path[128];
};

/* What some visits need to know of the devices that they are offered. */
struct relation {
	uint32_t dev;
	char name[DISK_NAME_SIZE];
	device_visitor *visit;
	void *context;
};

/* "8:1"; 0 for anything else. */
static uint32_t parse_dev(const char *text)
{
	unsigned int high, low;
	char more;

	if (sscanf(text, "%u:%u%c", &high, &low, &more) != 2 || high >> 12 || low >> 20)
		return 0;
	return DEV_MAKE(high, low);
}

/* @file, which is empty or starts with a slash, in @dev's directory. */
static struct place place_of(uint32_t dev, const char *file)
{
	struct nvme_path hidden;
	struct place place;

	sprintf(place.path, "/sys/dev/block/%u:%u", DEV_MAJOR(dev), DEV_MINOR(dev));
	if (access(place.path, F_OK) && nvme_path_by_number(dev, &hidden))
		sprintf(place.path, BY_NAME "/%s", hidden.name);
	strncat(place.path, file, sizeof(place.path) - strlen(place.path) - 1);
	return place;
}

static uint32_t number_in(const char *directory, const char *name)
{
	struct nvme_path hidden;
	char line[32];

	if (!read_line(line, sizeof(line), "%s/%s/dev", directory, name))
		return parse_dev(line);
	return nvme_path_by_name(name, &hidden) ? hidden.dev : 0;
}

uint32_t sysfs_number(const char *name)
{
	return parse_dev(name) ?: number_in(BY_NAME, name);
}

bool sysfs_name(uint32_t dev, char *name, size_t size)
{
	char target[PATH_MAX];
	ssize_t length = readlink(place_of(dev, "").path, target, sizeof(target) - 1);

	if (length < 0)
		return false;
	target[length] = '\0';
	snprintf(name, size, "%s", basename(target));
	return true;
}

int sysfs_read(uint32_t dev, const char *file, char *line, size_t size)
{
	return read_line(line, size, "%s/%s", place_of(dev, "").path, file);
}

uint32_t sysfs_disk_of(uint32_t dev)
{
	char line[32];

	if (access(place_of(dev, "/partition").path, F_OK) ||
	    sysfs_read(dev, "../dev", line, sizeof(line)))
		return dev;
	return parse_dev(line);
}

int sysfs_each_in(const char *path, device_visitor *visit, void *context)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	int result = 0;

	if (!directory)
		return 0;
	nvme_paths_hold();
	while (!result && (entry = readdir(directory))) {
		uint32_t dev = entry->d_name[0] == '.' ? 0 : number_in(path, entry->d_name);

		if (dev)
			result = visit(dev, context);
	}
	nvme_paths_release();
	closedir(directory);
	return result;
}

int sysfs_each_device(device_visitor *visit, void *context)
{
	return sysfs_each_in(BY_NAME, visit, context);
}

int sysfs_each_disk(device_visitor *visit, void *context)
{
	return sysfs_each_in("/sys/block", visit, context);
}

/* A disk's directory also links to its controller, which may be a character device. */
static int visit_if_partition(uint32_t dev, void *context)
{
	const struct relation *disk = context;

	if (dev == disk->dev || sysfs_disk_of(dev) != disk->dev)
		return 0;
	return disk->visit(dev, disk->context);
}

int sysfs_each_partition(uint32_t disk, device_visitor *visit, void *context)
{
	return sysfs_each_in(place_of(disk, "").path, visit_if_partition,
			     &(struct relation){ .dev = disk, .visit = visit, .context = context });
}

int sysfs_each_above(uint32_t dev, device_visitor *visit, void *context)
{
	struct nvme_path path;
	uint32_t head;

	if (!access(place_of(dev, "/dev").path, F_OK))
		return sysfs_each_in(place_of(dev, "/holders").path, visit, context);
	head = nvme_path_by_number(dev, &path) ? sysfs_number(path.head) : 0;
	return head ? visit(head, context) : 0;
}

static int visit_if_path(const struct nvme_path *path, void *context)
{
	const struct relation *head = context;

	return strcmp(path->head, head->name) ? 0 : head->visit(path->dev, head->context);
}

int sysfs_each_beneath(uint32_t dev, device_visitor *visit, void *context)
{
	struct relation head = { .visit = visit, .context = context };

	if (sysfs_disk_of(dev) == dev && sysfs_name(dev, head.name, sizeof(head.name)) &&
	    !strncmp(head.name, "nvme", strlen("nvme")))
		return nvme_paths_each(visit_if_path, &head);
	return sysfs_each_in(place_of(dev, "/slaves").path, visit, context);
}
