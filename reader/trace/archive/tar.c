// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/tar.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
	MODE_AT = 100,
	UID_AT = 108,
	GID_AT = 116,
	SIZE_AT = 124,
	MTIME_AT = 136,
	CHECKSUM_AT = 148,
	TYPE_AT = 156,
	MAGIC_AT = 257,
};

static void put_octal(char *field, unsigned int width, uint64_t value)
{
	for (unsigned int i = width - 1; i--; value >>= 3)
		field[i] = '0' + (value & 7);
}

static uint64_t get_octal(const char *field, unsigned int width)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < width; i++)
		if (field[i] >= '0' && field[i] <= '7')
			value = value << 3 | (field[i] - '0');
	return value;
}

/* The checksum's own field counts as spaces. */
static unsigned int checksum_of(const char *block)
{
	unsigned int sum = 0;

	for (int i = 0; i < TAR_BLOCK; i++)
		sum += i >= CHECKSUM_AT && i < TYPE_AT ? ' ' : (unsigned char)block[i];
	return sum;
}

void tar_header_format(char block[TAR_BLOCK], const char *name, uint64_t size, uint64_t mtime)
{
	static const char magic[] = { 'u', 's', 't', 'a', 'r', '\0', '0', '0' };

	memset(block, 0, TAR_BLOCK);
	snprintf(block, TAR_NAME_SIZE, "%s", name);
	put_octal(block + MODE_AT, UID_AT - MODE_AT, 0600);
	put_octal(block + UID_AT, GID_AT - UID_AT, 0);
	put_octal(block + GID_AT, SIZE_AT - GID_AT, 0);
	put_octal(block + SIZE_AT, MTIME_AT - SIZE_AT, size);
	put_octal(block + MTIME_AT, CHECKSUM_AT - MTIME_AT, mtime);
	block[TYPE_AT] = '0';
	memcpy(block + MAGIC_AT, magic, sizeof(magic));
	put_octal(block + CHECKSUM_AT, TYPE_AT - CHECKSUM_AT, checksum_of(block));
}

int tar_header_parse(const char block[TAR_BLOCK], char name[TAR_NAME_SIZE + 1], uint64_t *size)
{
	static const char empty[TAR_BLOCK];

	if (!memcmp(block, empty, TAR_BLOCK))
		return 1;
	if (get_octal(block + CHECKSUM_AT, TYPE_AT - CHECKSUM_AT) != checksum_of(block))
		return -EBADMSG;
	memcpy(name, block, TAR_NAME_SIZE);
	name[TAR_NAME_SIZE] = '\0';
	*size = get_octal(block + SIZE_AT, MTIME_AT - SIZE_AT);
	return 0;
}
