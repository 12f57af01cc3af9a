/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes that the disks moved, against bytes that programs read and wrote in files on them. */
#ifndef ANALYSIS_AMPLIFICATION_H
#define ANALYSIS_AMPLIFICATION_H

#include "analysis/usage.h"

/* File systems that have no block device's number, such as tmpfs and btrfs, and are told apart. */
#define ANONYMOUS_DEVICES_MAX 4096

/* Starts zeroed. */
struct amplification {
	struct {
		uint64_t parts, bytes[DIRECTIONS];
	} classes[CLASSES];

	/* After amplification_finish(). */
	uint64_t program_bytes[DIRECTIONS], disk_bytes[DIRECTIONS];
	/* Written data that no call in the trace explains, left out: mmap, or dirty beforehand. */
	uint64_t unexplained_bytes;

	struct {
		uint64_t bytes[DIRECTIONS];
		bool on_disk;
	} anonymous[ANONYMOUS_DEVICES_MAX];
};

void amplification_add_call(struct amplification *amplification, const struct file *file,
			    enum direction direction, uint64_t bytes);
/* @direction is DIRECTIONS for a request that moves no data. */
void amplification_add_part(struct amplification *amplification, const struct request_part *part,
			    enum direction direction);
void amplification_finish(struct amplification *amplification, const struct usage_table *files);

#endif
