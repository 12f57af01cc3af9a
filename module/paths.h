/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's path, found with no lock and in bounded time. d_path() will not do in a hook: when it
 * meets a rename or a mount it spins on global locks, and it answers for the current task's root.
 */
#ifndef _IOTRACE_PATHS_H
#define _IOTRACE_PATHS_H

#include <linux/path.h>
#include <linux/types.h>

/* A path is written backwards, from the end of a buffer of IOTRACE_TEXT_MAX bytes. */
struct iotrace_walk {
	char *buffer; /* NULL if only the fingerprint is wanted */
	unsigned int start; /* of the text so far */
	u64 fingerprint; /* differs if the text does */
};

enum iotrace_reach {
	REACHED_RECORDER_ROOT,
	REACHED_OTHER_ROOT, /* of another mount namespace */
	REACHED_NO_ROOT, /* unmounted, too long, or renamed faster than it could be read */
};

/* In the recorder's context, before any hook. Paths will be from its root. */
void iotrace_paths_prepare(void);

/* These need an RCU read-side section. */
enum iotrace_reach iotrace_walk_mounts(struct iotrace_walk *walk, const struct path *path);
/* Returns whether it reached the root of @dentry's file system. */
bool iotrace_walk_file_system(struct iotrace_walk *walk, const struct dentry *dentry);

#endif
