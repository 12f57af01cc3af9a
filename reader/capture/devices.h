/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording needs of the machine's block devices: the -d filter, names and counters. */
#ifndef CAPTURE_DEVICES_H
#define CAPTURE_DEVICES_H

#include "trace/facts.h"

struct device_set {
	uint32_t devs[IOTRACE_FILTER_MAX];
	unsigned int count;
};

/* What -d comes to. Zeroed, it keeps everything. */
struct device_filter {
	struct device_set selected; /* those named, and their partitions */
	struct device_set beneath; /* what they are built on */
	struct device_set files; /* file systems whose files are wanted */
	struct device_set disks; /* whose events the join needs, wanted or not */
	bool overflowed;
};

bool device_set_has(const struct device_set *set, uint32_t dev);

/*
 * The device that @name means: a node, a link to one, a name such as sda1, numbers such as 8:1, or a
 * mount point. For a file system with no device the major number is 0. Silent.
 */
int device_by_name(const char *name, uint32_t *dev);
/* The block device that @fd's file is stored on, or 0. */
uint32_t device_under(int fd);
/* Reports its errors. */
int device_filter_build(struct device_filter *filter, const struct word_list *names);

/* A DEVICE record, with no time. Returns false if there is no such device. */
bool device_describe(uint32_t dev, const struct device_filter *filter,
		     struct iotrace_record *record);

/* The counters of every whole disk. Reports its errors. */
int disk_snapshot_take(struct disk_snapshot *snapshot);

#endif
