// SPDX-License-Identifier: GPL-2.0
#include "capture/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "util/files.h"

struct mount_query {
	uint64_t id;
	device_visitor *visit;
	void *context;
	int result;
};

static uint32_t node_at(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISBLK(status.st_mode) ? DEV_OF(status.st_rdev) : 0;
}

/* btrfs gives its mounts a number of their own, so go by their source. */
static uint32_t first_device(const struct mount *mount)
{
	if (DEV_MAJOR(mount->dev) || mount->source[0] != '/')
		return mount->dev;
	return node_at(mount->source) ?: mount->dev;
}

static int each_of_btrfs(const char *member, device_visitor *visit, void *context)
{
	char pattern[128];
	glob_t found;
	int result = 0;

	snprintf(pattern, sizeof(pattern), "/sys/fs/btrfs/*/devices/%s", member);
	if (!glob(pattern, 0, NULL, &found)) {
		*strrchr(found.gl_pathv[0], '/') = '\0';
		result = sysfs_each_in(found.gl_pathv[0], visit, context);
	}
	globfree(&found);
	return result;
}

/* Only its thread's name tells: "jbd2/sdb1", where an inner journal has "jbd2/sda1-8". */
static uint32_t ext4_journal(const char *device)
{
	char pid[16], name[64];

	if (read_line(pid, sizeof(pid), "/sys/fs/ext4/%s/journal_task", device) ||
	    read_line(name, sizeof(name), "/proc/%s/comm", pid) || !strchr(name, '/'))
		return 0;
	return sysfs_number(strchr(name, '/') + 1);
}

/* @option is such as ",logdev=". */
static uint32_t device_in_option(const struct mount *mount, const char *option)
{
	const char *value = strstr(mount->options, option);
	char path[PATH_MAX];

	if (!value)
		return 0;
	value += strlen(option);
	snprintf(path, sizeof(path), "%.*s", (int)strcspn(value, ","), value);
	return node_at(path);
}

int storage_of_mount(const struct mount *mount, device_visitor *visit, void *context)
{
	uint32_t devs[3] = { first_device(mount) };
	char name[64];
	int result = 0;

	if (DEV_MAJOR(devs[0]) && sysfs_name(devs[0], name, sizeof(name))) {
		if (!strcmp(mount->type, "btrfs")) {
			result = each_of_btrfs(name, visit, context);
		} else if (!strcmp(mount->type, "xfs")) {
			devs[1] = device_in_option(mount, ",logdev=");
			devs[2] = device_in_option(mount, ",rtdev=");
		} else {
			devs[1] = ext4_journal(name);
		}
	}
	for (size_t i = 0; !result && i < ARRAY_SIZE(devs); i++)
		result = devs[i] ? visit(devs[i], context) : 0;
	return result;
}

static bool match_mount(const struct mount *mount, void *context)
{
	struct mount_query *query = context;

	if (mount->id != query->id)
		return false;
	query->result = !strcmp(mount->type, "overlay") ?
				-EXDEV :
				storage_of_mount(mount, query->visit, query->context);
	return true;
}

static int storage_of_file(const struct statx *status, device_visitor *visit, void *context)
{
	struct mount_query query = { status->stx_mnt_id, visit, context };

	if (host_each_mount(match_mount, &query))
		return query.result;
	return visit(DEV_MAKE(status->stx_dev_major, status->stx_dev_minor), context);
}

int storage_by_name(const char *name, device_visitor *visit, void *context)
{
	uint32_t dev = node_at(name) ?: sysfs_number(name);
	struct statx status;
	char known_as[32];

	if (dev)
		return sysfs_name(dev, known_as, sizeof(known_as)) ? visit(dev, context) : -ENODEV;
	if (statx(AT_FDCWD, name, 0, STATX_MNT_ID, &status))
		return -ENODEV;
	if (!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return -ENOTBLK;
	return storage_of_file(&status, visit, context);
}

struct disk_visit {
	device_visitor *visit;
	void *context;
};

static int visit_if_disk(uint32_t dev, void *context)
{
	const struct disk_visit *disks = context;

	return DEV_MAJOR(dev) ? disks->visit(dev, disks->context) : 0;
}

int storage_of_loop(uint32_t dev, device_visitor *visit, void *context)
{
	char path[PATH_MAX], *slash;
	struct statx status;
	int result;

	if (DEV_MAJOR(dev) != LOOP_MAJOR ||
	    sysfs_read(dev, "loop/backing_file", path, sizeof(path)))
		return 0;
	/* A deleted image is still on the file system of its directory. */
	while (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, &status)) {
		slash = strrchr(path, '/');
		if (!slash || !strstr(slash, " (deleted)"))
			return 0;
		slash[1] = '\0';
	}
	if (S_ISBLK(status.stx_mode))
		return visit(DEV_MAKE(status.stx_rdev_major, status.stx_rdev_minor), context);
	result = storage_of_file(&status, visit_if_disk, &(struct disk_visit){ visit, context });
	return result == -EXDEV ? 0 : result;
}

static int keep_first(uint32_t dev, void *first)
{
	*(uint32_t *)first = dev;
	return 1;
}

uint32_t storage_under(int fd)
{
	struct statx status;
	uint32_t dev = 0;

	if (!statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status))
		storage_of_file(&status, keep_first, &dev);
	return DEV_MAJOR(dev) ? dev : 0;
}
