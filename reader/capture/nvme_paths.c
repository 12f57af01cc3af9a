// SPDX-License-Identifier: GPL-2.0
#include "capture/nvme_paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/record.h"
#include "util/buffer.h"

/* Read when first needed, and dropped with its last holder, since paths come and go. */
static _Thread_local struct path_list {
	struct nvme_path *paths;
	size_t count, capacity;
	unsigned int holders;
	bool is_read;
} list;

static bool name_head(struct nvme_path *path)
{
	unsigned int subsystem, controller, namespace;
	char more;

	if (sscanf(path->name, "nvme%uc%un%u%c", &subsystem, &controller, &namespace, &more) != 3)
		return false;
	snprintf(path->head, sizeof(path->head), "nvme%un%u", subsystem, namespace);
	return true;
}

static int read_list(void)
{
	FILE *disks = fopen("/proc/diskstats", "re");
	unsigned int major, minor;
	struct nvme_path path;
	int error = 0;

	if (!disks)
		return 0;
	list.count = 0;
	while (!error && fscanf(disks, "%u %u %31s%*[^\n]", &major, &minor, path.name) == 3) {
		path.dev = DEV_MAKE(major, minor);
		if (!path.dev || !name_head(&path))
			continue;
		error = ARRAY_RESERVE(list.paths, list.capacity, list.count + 1);
		if (!error)
			list.paths[list.count++] = path;
	}
	fclose(disks);
	list.is_read = !error;
	return error;
}

void nvme_paths_hold(void)
{
	list.holders++;
}

void nvme_paths_release(void)
{
	if (--list.holders)
		return;
	free(list.paths);
	list = (struct path_list){ 0 };
}

int nvme_paths_each(int (*visit)(const struct nvme_path *path, void *context), void *context)
{
	int result;

	nvme_paths_hold();
	result = list.is_read ? 0 : read_list();
	for (size_t i = 0; !result && i < list.count; i++)
		result = visit(&list.paths[i], context);
	nvme_paths_release();
	return result;
}

static int fill_if_same(const struct nvme_path *path, void *context)
{
	struct nvme_path *wanted = context;

	if (path->dev != wanted->dev && strcmp(path->name, wanted->name))
		return 0;
	*wanted = *path;
	return 1;
}

bool nvme_path_by_number(uint32_t dev, struct nvme_path *path)
{
	*path = (struct nvme_path){ .dev = dev };
	return nvme_paths_each(fill_if_same, path) > 0;
}

bool nvme_path_by_name(const char *name, struct nvme_path *path)
{
	*path = (struct nvme_path){ 0 };
	snprintf(path->name, sizeof(path->name), "%s", name);
	return name_head(path) && nvme_paths_each(fill_if_same, path) > 0;
}
