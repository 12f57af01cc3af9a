/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the recorder and its helper say to each other, over a socket of packets:
 *
 *  1. The recorder puts a snapshot in their shared memory, and sends one byte.
 *  2. For each file that it lacks, the helper sends the index of its mapping, as an int32_t. The
 *     reply is the path, with a descriptor unless the file is not to be read.
 *  3. The helper leaves the frames in the shared memory, and sends JOB_DONE.
 *
 * The helper reads files that are anyone's, so the recorder trusts nothing that comes from it.
 */
#ifndef CAPTURE_UNWIND_JOB_H
#define CAPTURE_UNWIND_JOB_H

#include <sys/socket.h>

#include "capture/unwind/walk.h"
#include "util/hash.h"

#define JOB_SOCKET_FD 0
#define JOB_MEMORY_FD 1
#define JOB_DONE (-1)

struct unwind_job {
	struct iotrace_snapshot snapshot;
	uint32_t busy_with; /* The mapping to blame if the helper dies or hangs. */
	struct walked_stack stack;
};

union descriptor_message {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* It differs for another file, and for one that has been written to. */
static inline uint64_t mapped_file_key(const struct iotrace_mapping *mapping)
{
	uint64_t key = key_with((uint64_t)mapping->dev << 32 | mapping->generation, mapping->ino);

	return key_with(key_with(key, mapping->size), mapping->modified);
}

#endif
