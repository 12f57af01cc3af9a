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

/* Reports its errors. */
int device_filter_build(struct device_filter *filter, const struct word_list *names);

/* A DEVICE record, with no time. Returns false if there is no such device. */
bool device_describe(uint32_t dev, const struct device_filter *filter,
		     struct iotrace_record *record);
/* Sets the flags of a DEVICE record. */
void device_add_flags(const struct device_filter *filter, struct iotrace_record *record);

/* The counters of every whole disk. Reports its errors. */
int disk_snapshot_take(struct disk_snapshot *snapshot);

#endif
