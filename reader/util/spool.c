// SPDX-License-Identifier: GPL-2.0
#include "util/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/message.h"

/* /tmp is often in memory, and a trace can be larger than that. */
static const char *directory(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

static int cannot_unpack(void)
{
	return fail(errno, "cannot unpack the trace in %s: %m; set TMPDIR to a directory with room",
		    directory());
}

FILE *spool_create(void)
{
	char path[PATH_MAX];
	FILE *spool;
	int fd;

	snprintf(path, sizeof(path), "%s/iotrace-XXXXXX", directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	spool = fd < 0 ? NULL : fdopen(fd, "w+");
	if (spool)
		return spool;
	cannot_unpack();
	if (fd >= 0)
		close(fd);
	return NULL;
}

int spool_check(FILE *spool)
{
	return fflush(spool) || ferror(spool) ? cannot_unpack() : 0;
}

int spool_copy(FILE *spool, FILE *in, uint64_t limit)
{
	char chunk[1 << 16];

	for (size_t length = 1; length && !ferror(spool) && !ferror(in); limit -= length) {
		length = fread(chunk, 1, MIN(sizeof(chunk), limit), in);
		fwrite(chunk, 1, length, spool);
	}
	return spool_check(spool);
}
