/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With NVMe multipath, the disk nvme0n1 passes its bios to hidden ones such as nvme0c1n1, even when
 * there is only one. sysfs has neither their numbers nor a link between the two.
 */
#ifndef CAPTURE_NVME_PATHS_H
#define CAPTURE_NVME_PATHS_H

#include <stdbool.h>
#include <stdint.h>

#define DISK_NAME_SIZE 32

struct nvme_path {
	uint32_t dev;
	char name[DISK_NAME_SIZE];
	char head[DISK_NAME_SIZE]; /* the disk that it serves */
};

/* Between these two, which nest, the kernel's list of disks is read at most once. */
void nvme_paths_hold(void);
void nvme_paths_release(void);

/* Calls @visit on each path, and returns its first result that is not 0. */
int nvme_paths_each(int (*visit)(const struct nvme_path *path, void *context), void *context);
bool nvme_path_by_number(uint32_t dev, struct nvme_path *path);
bool nvme_path_by_name(const char *name, struct nvme_path *path);

#endif
