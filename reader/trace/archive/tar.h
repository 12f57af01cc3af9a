/* SPDX-License-Identifier: GPL-2.0 */
/* The ustar header of our own archives, and a reader for other people's tar files. */
#ifndef TRACE_ARCHIVE_TAR_H
#define TRACE_ARCHIVE_TAR_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define TAR_BLOCK 512
#define TAR_NAME_SIZE 100

void tar_header_format(char block[TAR_BLOCK], const char *name, uint64_t size, uint64_t mtime);
/* Returns 0; 1 for the empty block that ends an archive; or -EBADMSG. */
int tar_header_parse(const char block[TAR_BLOCK], char name[TAR_NAME_SIZE + 1], uint64_t *size);

/* Starts zeroed. */
struct tar_member {
	char name[PATH_MAX];
	uint64_t size;
	bool is_file;
};

/*
 * Moves to the data of the next member, once all of the last one's has been read. Returns as
 * tar_header_parse() does, and a cut is -EBADMSG too.
 */
int tar_next(FILE *in, struct tar_member *member);

static inline unsigned int tar_padding(uint64_t size)
{
	return -size % TAR_BLOCK;
}

#endif
