// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "lexer.h"

struct path path_join(const char *directory, const char *name)
{
	const char *slash = strcmp(directory, "/") ? "/" : "";
	struct path path;

	if (snprintf(path.text, PATH_MAX, "%s%s%s", directory, slash, name) >= PATH_MAX)
		path.text[0] = '\0';
	return path;
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct path path_parent(const char *path)
{
	int length = path_name(path) - path;
	struct path parent = { "." };

	if (length)
		snprintf(parent.text, PATH_MAX, "%.*s", length > 1 ? length - 1 : 1, path);
	return parent;
}

bool file_exists(const char *directory, const char *name)
{
	struct path path = path_join(directory, name);

	return !access(path.text, F_OK);
}

int file_error(const char *path, const char *action)
{
	int error = errno ?: EIO;

	return complain(-error, "%s: cannot %s: %s", path, action, strerror(error));
}

static int read_all(int fd, const char *path, struct text *text)
{
	char block[1 << 16];
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return complain(-EINVAL, "%s: not a regular file", path);
	do {
		size = read(fd, block, sizeof(block));
		if (size < 0)
			return file_error(path, "read it");
		text_add(text, block, size);
		if (text->failed)
			return complain(-ENOMEM, "%s: out of memory", path);
	} while (size && text->size <= MAX_SOURCE_BYTES);
	return size ? complain(-EFBIG, "%s: larger than 32 MiB; left untouched", path) : 0;
}

int file_read(const char *path, struct text *text)
{
	/* O_NONBLOCK: a FIFO must be refused, not waited for. */
	int ret, fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	*text = (struct text){};
	if (fd < 0)
		return errno == ENOENT ? -ENOENT : file_error(path, "open it");
	ret = read_all(fd, path, text);
	close(fd);
	if (ret)
		text_free(text);
	return ret;
}

static bool take_over_attributes(int fd, const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	if (stat(path, &old))
		return !fchmod(fd, 0666 & ~mask);
	/* Who may not give a file away becomes its owner, as with any editor. */
	if (fchown(fd, old.st_uid, old.st_gid) && fchown(fd, -1, old.st_gid) && errno != EPERM &&
	    errno != EINVAL)
		return false;
	return !fchmod(fd, old.st_mode & ALLPERMS);
}

static bool write_all(int fd, const struct text *text)
{
	for (size_t done = 0; done < text->size;) {
		ssize_t size = write(fd, text->data + done, text->size - done);

		if (size < 0)
			return false;
		done += size;
	}
	return true;
}

static int write_and_rename(const char *path, const struct text *text)
{
	struct path directory = path_parent(path);
	struct path temporary = path_join(directory.text, ".cps_tracer.XXXXXX");
	int ret = 0, fd = mkostemp(temporary.text, O_CLOEXEC);

	if (fd < 0)
		return file_error(path, "write in its directory");
	if (!write_all(fd, text) || !take_over_attributes(fd, path) || fsync(fd) ||
	    rename(temporary.text, path)) {
		ret = file_error(path, "replace it, so it is unchanged");
		unlink(temporary.text);
	}
	close(fd);
	return ret;
}

int file_replace(const char *path, const struct text *text)
{
	char resolved[PATH_MAX];
	sigset_t stops, before;
	struct text old;
	bool same;
	int ret;

	if (text->failed)
		return complain(-ENOMEM, "%s: out of memory", path);
	ret = file_read(path, &old);
	same = !ret && text_equals(&old, text);
	text_free(&old);
	if (same || (ret && ret != -ENOENT))
		return ret;

	/* Ctrl-C must not leave the temporary file behind. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, &before);
	ret = write_and_rename(realpath(path, resolved) ?: path, text);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ret;
}

int file_delete(const char *path)
{
	return unlink(path) && errno != ENOENT ? file_error(path, "delete it") : 0;
}
