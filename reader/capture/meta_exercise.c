// SPDX-License-Identifier: GPL-2.0
#include "capture/meta_exercise.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <iotrace.h>

#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)

/* As text, because this architecture may lack a call, and then its macro stays a word. */
static const char *const numbers[IOTRACE_VIAS] = {
/* clang-format off */
#define META_CALL(name, type) \
	[IOTRACE_VIA_##name] = EXPANDED(__NR_##name),
/* clang-format on */
#include <meta_calls.h>
#undef META_CALL
};

/* sync() takes no argument that could make it fail, and would write out the whole machine. */
bool meta_syscall_is_exercised(unsigned int via)
{
	return numbers[via] && atoi(numbers[via]) && via != IOTRACE_VIA_sync;
}

void exercise_meta_syscalls(int fd)
{
	/* This is neither a descriptor nor an address. */
	const long bad = -1;

	for (unsigned int via = 0; via < IOTRACE_VIAS; via++)
		if (meta_syscall_is_exercised(via))
			syscall(atoi(numbers[via]), bad, bad, bad, bad, bad, bad);
	fcntl(fd, F_GETLK, &(struct flock){ .l_type = F_RDLCK });
	fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
}

bool exercise_names(const char *parent)
{
	char path[PATH_MAX];
	struct stat status;
	bool done;
	int fd;

	snprintf(path, sizeof(path), "%s/iotrace-check-XXXXXX", parent);
	if (!mkdtemp(path))
		return false;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	done = !mkdirat(fd, "a", 0700) && !fstatat(fd, "a", &status, 0) &&
	       fstatat(fd, "a/missing", &status, 0) && !symlinkat("a", fd, "b") &&
	       !linkat(fd, "b", fd, "c", 0) && !syscall(SYS_renameat2, fd, "c", fd, "d", 0);
	unlinkat(fd, "a", AT_REMOVEDIR);
	for (const char *name = "bcd"; *name; name++)
		unlinkat(fd, (char[]){ *name, '\0' }, 0);
	if (fd >= 0)
		close(fd);
	rmdir(path);
	return done;
}
