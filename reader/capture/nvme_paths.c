// SPDX-License-Identifier: GPL-2.0
#include "capture/nvme_paths.h"

#include <stdio.h>
#include <string.h>

#include "trace/record.h"

static bool name_head(struct nvme_path *path)
{
	unsigned int subsystem, controller, namespace;
	char more;

	if (sscanf(path->name, "nvme%uc%un%u%c", &subsystem, &controller, &namespace, &more) != 3)
		return false;
	snprintf(path->head, sizeof(path->head), "nvme%un%u", subsystem, namespace);
	return true;
}

int nvme_paths_each(int (*visit)(const struct nvme_path *path, void *context), void *context)
{
	FILE *disks = fopen("/proc/diskstats", "re");
	unsigned int major, minor;
	struct nvme_path path;
	int result = 0;

	if (!disks)
		return 0;
	while (!result && fscanf(disks, "%u %u %31s%*[^\n]", &major, &minor, path.name) == 3) {
		path.dev = DEV_MAKE(major, minor);
		if (path.dev && name_head(&path))
			result = visit(&path, context);
	}
	fclose(disks);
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
	return nvme_paths_each(fill_if_same, path);
}

bool nvme_path_by_name(const char *name, struct nvme_path *path)
{
	*path = (struct nvme_path){ 0 };
	snprintf(path->name, sizeof(path->name), "%s", name);
	return name_head(path) && nvme_paths_each(fill_if_same, path);
}
