/* SPDX-License-Identifier: GPL-2.0 */
/* The devices that a name, a mount or an open file stands for. All is silent. */
#ifndef CAPTURE_STORAGE_H
#define CAPTURE_STORAGE_H

#include "capture/host.h"
#include "capture/sysfs.h"

/*
 * Visits those of @mount, some perhaps twice: also a journal's own device, and all of a btrfs. For a
 * file system with no device, it is the mount's own number, whose major is 0.
 */
int storage_of_mount(const struct mount *mount, device_visitor *visit, void *context);
/*
 * The same for a node, a link to one, a name such as sda1, numbers such as 8:1, or a mount point.
 * Otherwise returns -ENODEV, -ENOTBLK for any other path, or -EXDEV for an overlay.
 */
int storage_by_name(const char *name, device_visitor *visit, void *context);
/* Those that hold the image of @dev; none unless it is a loop device with its image on a disk. */
int storage_of_loop(uint32_t dev, device_visitor *visit, void *context);
/* The first block device of the file system that @fd is on, or 0. */
uint32_t storage_under(int fd);

#endif
