/* SPDX-License-Identifier: GPL-2.0 */
/* Facts about the machine that is being traced. */
#ifndef CAPTURE_HOST_H
#define CAPTURE_HOST_H

#include <limits.h>

#include "trace/facts.h"

#define BOOT_ID_SIZE 40

struct mount {
	uint64_t id, parent_id;
	uint32_t dev; /* the superblock's, which stat() does not always give */
	const char *root; /* the directory of its file system that it shows */
	const char *path, *type, *source;
	const char *options; /* the file system's own */
};

/* Calls @visit on each mount until it returns true, and returns whether it did. */
bool host_each_mount(bool (*visit)(const struct mount *mount, void *context), void *context);
/* Where a file system of @type is mounted. */
bool host_find_mount(const char *type, char path[PATH_MAX]);

/* @path is in the file system, or as /proc/PID/cgroup has it. Reports its errors. */
int host_cgroup_id(const char *path, uint64_t *id);

/* Quietly. Returns 0, -EPERM if it is installed and did not load, or else -ENOENT. */
int host_modprobe(const char *module);

/* Fills in the host, kernel and page size. */
void host_describe(struct trace_info *info);
/* Gives the run that begins at @start_ns its time of day, and a new id. */
void host_date_run(struct trace_info *info, uint64_t start_ns);
void host_boot_id(char id[BOOT_ID_SIZE]);
/* One more than the highest number that a CPU can have. */
unsigned int host_cpu_limit(void);
uint64_t host_default_buffer_size(void);

/* The remedy, if a setting would keep hooks from firing; else NULL. */
const char *host_hooks_disabled(bool uses_kprobes);

#endif
