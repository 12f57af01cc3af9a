// SPDX-License-Identifier: GPL-2.0
#include "trace/archive/tar.h"

#include <errno.h>
#include <stdlib.h>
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
	PREFIX_AT = 345,
	PREFIX_SIZE = 155,
};

static void put_octal(char *field, unsigned int width, uint64_t value)
{
	for (unsigned int i = width - 1; i--; value >>= 3)
		field[i] = '0' + (value & 7);
}

static uint64_t get_octal(const char *field, unsigned int width)
{
	uint64_t value = 0;

	/* GNU tar writes a size from 8 GiB on in binary, marked by the top bit. */
	if ((unsigned char)field[0] == 0x80) {
		for (unsigned int i = 1; i < width; i++)
			value = value << 8 | (unsigned char)field[i];
		return value;
	}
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

static bool skip(FILE *in, uint64_t count)
{
	while (count && getc_unlocked(in) != EOF)
		count--;
	return !count;
}

/* GNU tar's 'L' and POSIX's 'x' come before a member whose name or size does not fit. */
static bool read_extension(FILE *in, char type, uint64_t length, struct tar_member *extended)
{
	char text[PATH_MAX] = "";
	size_t kept = fread(text, 1, length < sizeof(text) ? length : sizeof(text) - 1, in);
	const char *path = strstr(text, " path="), *size = strstr(text, " size=");

	if (type == 'L')
		memcpy(extended->name, text, sizeof(text));
	if (type == 'x' && path)
		snprintf(extended->name, sizeof(extended->name), "%.*s",
			 (int)strcspn(path + strlen(" path="), "\n"), path + strlen(" path="));
	if (type == 'x' && size)
		extended->size = strtoull(size + strlen(" size="), NULL, 10);
	return skip(in, length - kept);
}

int tar_next(FILE *in, struct tar_member *member)
{
	char block[TAR_BLOCK], name[TAR_NAME_SIZE + 1];
	struct tar_member next = { 0 };
	uint64_t size = member->size;
	int status;

	for (;;) {
		if (!skip(in, tar_padding(size)) || !fread(block, sizeof(block), 1, in))
			return -EBADMSG;
		status = tar_header_parse(block, name, &size);
		if (status)
			return status;
		if (block[TYPE_AT] != 'L' && block[TYPE_AT] != 'x')
			break;
		if (!read_extension(in, block[TYPE_AT], size, &next))
			return -EBADMSG;
	}
	/* GNU tar has other fields where ustar has the name's beginning. */
	if (!*next.name && block[PREFIX_AT] && !memcmp(block + MAGIC_AT, "ustar", sizeof("ustar")))
		snprintf(next.name, sizeof(next.name), "%.*s/%s", PREFIX_SIZE, block + PREFIX_AT,
			 name);
	else if (!*next.name)
		snprintf(next.name, sizeof(next.name), "%s", name);
	next.size = next.size ?: size;
	next.is_file = block[TYPE_AT] == '0' || !block[TYPE_AT];
	*member = next;
	return 0;
}
