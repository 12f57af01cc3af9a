/* SPDX-License-Identifier: GPL-2.0 */
/* The ustar header, as far as an archive of plain files with short names needs it. */
#ifndef TRACE_ARCHIVE_TAR_H
#define TRACE_ARCHIVE_TAR_H

#include <stdint.h>

#define TAR_BLOCK 512
#define TAR_NAME_SIZE 100

void tar_header_format(char block[TAR_BLOCK], const char *name, uint64_t size, uint64_t mtime);
/* Returns 0; 1 for the empty block that ends an archive; or -EBADMSG. */
int tar_header_parse(const char block[TAR_BLOCK], char name[TAR_NAME_SIZE + 1], uint64_t *size);

static inline unsigned int tar_padding(uint64_t size)
{
	return -size % TAR_BLOCK;
}

#endif
