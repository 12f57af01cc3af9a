/* SPDX-License-Identifier: GPL-2.0 */
/* Each kind of I/O, done once on something that holds nobody's data. */
#ifndef CAPTURE_EXERCISE_H
#define CAPTURE_EXERCISE_H

#include <stdbool.h>

/* The bits of exercise_run()'s result. */
#define EXERCISE_NO_AIO 0x01 /* the kernel has it switched off */
#define EXERCISE_NO_IO_URING 0x02
#define EXERCISE_NO_DIRECTORY 0x04 /* none could be made, or it takes no links */
#define EXERCISE_FAILED 0x40

struct scratch {
	int fd;
	bool is_file;
	const char *directory;
	char path[32]; /* opens it again */
};

/* A nameless file in @directory; or, if that is not on a disk, a loop device. Reports its errors. */
int scratch_open(struct scratch *scratch, const char *directory);

/* Takes a struct scratch, and is meant to be a child's whole life. */
int exercise_run(void *scratch);

#endif
