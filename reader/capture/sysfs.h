/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's block devices, and how they stand on one another. All is silent. */
#ifndef CAPTURE_SYSFS_H
#define CAPTURE_SYSFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first that does not return 0 ends the visit, and gives its result. */
typedef int device_visitor(uint32_t dev, void *context);

/* The device called @name, such as "sda1" or "8:1"; or 0. */
uint32_t sysfs_number(const char *name);
/* Returns false if there is no such device. */
bool sysfs_name(uint32_t dev, char *name, size_t size);
/* The first line of one of @dev's files. Returns 0, or a negative errno. */
int sysfs_read(uint32_t dev, const char *file, char *line, size_t size);
/* Itself, unless it is a partition. */
uint32_t sysfs_disk_of(uint32_t dev);

/* Those that have a directory in @path. */
int sysfs_each_in(const char *path, device_visitor *visit, void *context);
int sysfs_each_device(device_visitor *visit, void *context);
int sysfs_each_disk(device_visitor *visit, void *context);
int sysfs_each_partition(uint32_t disk, device_visitor *visit, void *context);
/* Those that are built directly on @dev, and those that it is built on. */
int sysfs_each_above(uint32_t dev, device_visitor *visit, void *context);
int sysfs_each_beneath(uint32_t dev, device_visitor *visit, void *context);

#endif
