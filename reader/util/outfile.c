// SPDX-License-Identifier: GPL-2.0
#include "util/outfile.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/macros.h"
#include "util/message.h"

static int cannot_write(const char *path)
{
	return fail(errno, "cannot write %s: %m; make room there, or choose another place with -o",
		    path);
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* Anyone who can write the directory could aim a link at a file that only root may write. */
static bool may_follow_link(const char *path)
{
	static const char *const own[] = { "/dev/stdout", "/dev/stderr", "/dev/fd",
					   "/proc/self/fd" };
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; slash && i < ARRAY_SIZE(own); i++)
		if (!strcmp(path, own[i]) ||
		    (slash - path == strlen(own[i]) && !strncmp(path, own[i], slash - path)))
			return true;
	return geteuid();
}

/* Returns a descriptor, or -1 with errno set. */
static int open_descriptor(struct outfile *file)
{
	struct stat old;
	bool exists;
	int fd;

	if (!strcmp(file->path, "-"))
		return dup(STDOUT_FILENO);
	exists = !lstat(file->path, &old);
	/* Renaming would replace a symlink such as /dev/stdout, or a device, with a file. */
	if (exists && !S_ISREG(old.st_mode))
		return open(file->path, O_WRONLY | O_TRUNC | O_CLOEXEC |
						(may_follow_link(file->path) ? 0 : O_NOFOLLOW));
	if (asprintf(&file->draft, "%s.part-XXXXXX", file->path) < 0) {
		file->draft = NULL;
		return -1;
	}
	fd = mkostemp(file->draft, O_CLOEXEC);
	if (fd < 0) {
		free(file->draft);
		file->draft = NULL;
		return -1;
	}
	/* Some file systems have no modes. The draft then stays private, which does no harm. */
	fchmod(fd, exists ? old.st_mode & 0777 : usual_mode());
	return fd;
}

int outfile_open(struct outfile *file, const char *path)
{
	int fd, error;

	file->path = strdup(path);
	if (!file->path)
		return out_of_memory();
	fd = open_descriptor(file);
	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (file->stream)
		return 0;
	if (errno == ELOOP && !may_follow_link(path))
		error = fail(
			ELOOP,
			"%s is a symbolic link, which root does not follow; remove it, or name another file",
			path);
	else
		error = fail(errno,
			     "cannot create %s: %m; name a file in a directory that you can write",
			     path);
	if (fd >= 0)
		close(fd);
	outfile_discard(file);
	return error;
}

int outfile_check(struct outfile *file)
{
	return ferror_unlocked(file->stream) ? cannot_write(file->path) : 0;
}

int outfile_flush(struct outfile *file)
{
	fflush(file->stream);
	return outfile_check(file);
}

int outfile_commit(struct outfile *file)
{
	int error = outfile_flush(file);

	if (fclose(file->stream) && !error)
		error = cannot_write(file->path);
	file->stream = NULL;
	if (!error && file->draft && rename(file->draft, file->path))
		error = cannot_write(file->path);
	if (!error) {
		free(file->draft);
		file->draft = NULL;
	}
	outfile_discard(file);
	return error;
}

void outfile_discard(struct outfile *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft)
		unlink(file->draft);
	free(file->draft);
	free(file->path);
	*file = (struct outfile){ 0 };
}

int outfile_make_directory(const char *path)
{
	char *copy = strdup(path);
	struct stat status;
	int error = 0;

	if (!copy)
		return out_of_memory();
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0777);
	}
	free(copy);
	if ((mkdir(path, 0777) && errno != EEXIST) || stat(path, &status))
		error = errno;
	else if (!S_ISDIR(status.st_mode))
		error = ENOTDIR;
	if (error)
		return fail(error, "cannot make the directory %s: %m; choose another place", path);
	return 0;
}

void outfile_number(struct outfile *file, uint64_t value)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		*--first = '0' + value % 10;
		value /= 10;
	} while (value);
	fwrite_unlocked(first, 1, digits + sizeof(digits) - first, file->stream);
}
