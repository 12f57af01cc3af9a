// SPDX-License-Identifier: GPL-2.0
#include "run/directory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "run/logs.h"
#include "trace/archive/archive.h"
#include "util/files.h"
#include "util/message.h"
#include "util/owner.h"

#define OPEN_DIRECTORY (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define NAME_ATTEMPTS 1000000

/* Gives a descriptor, or a negative errno. @flags may have O_NOFOLLOW. */
static int enter(int parent, const char *name, mode_t mode, int flags)
{
	bool made = mode && !mkdirat(parent, name, mode);
	int make_error = mode && !made && errno != EEXIST ? errno : 0;
	int fd = openat(parent, name, made ? OPEN_DIRECTORY | O_NOFOLLOW : flags);

	if (fd < 0)
		return -(errno == ENOENT && make_error ? make_error : errno);
	if (made)
		give_to_caller(fd);
	return fd;
}

/* Opens the directory that holds the last component of @path, and points *@last at that. */
static int enter_parents(int start, char *path, mode_t mode, int flags, const char **last)
{
	int fd = enter(start, path[0] == '/' ? "/" : ".", 0, O_PATH | O_DIRECTORY | O_CLOEXEC);
	char *rest = path;

	*last = strtok_r(path, "/", &rest) ?: ".";
	for (const char *next; fd >= 0 && (next = strtok_r(NULL, "/", &rest)); *last = next) {
		int inner = enter(fd, *last, mode, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

		close(fd);
		fd = inner;
	}
	return fd;
}

int directory_open(const char *path)
{
	char copy[PATH_MAX];
	int parent = -ENAMETOOLONG, fd;
	const char *last;

	if (!*path)
		return fail(EINVAL, "the output directory has no name; give one with -o");
	if (snprintf(copy, sizeof(copy), "%s", path) < (int)sizeof(copy))
		parent = enter_parents(AT_FDCWD, copy, 0777, 0, &last);
	fd = parent < 0 ? parent : enter(parent, last, 0777, OPEN_DIRECTORY);
	if (parent >= 0)
		close(parent);
	if (fd >= 0 && faccessat(fd, ".", W_OK | X_OK, AT_EACCESS)) {
		parent = fd;
		fd = -errno;
		close(parent);
	}
	return fd >= 0 ? fd : fail(-fd, "cannot write to %s: %m; %s", path, write_remedy(-fd));
}

int directory_create_run(int parent, const char *parent_name, struct trace_info *info,
			 const char *previous_stamp)
{
	time_t second = info->wall_start_ns / NSEC_PER_SEC;
	char name[sizeof(RUN_DIRECTORY_PREFIX) + TRACE_STAMP_SIZE];
	struct tm date = { 0 };
	int fd = -1;

	if (previous_stamp && strptime(previous_stamp, TRACE_STAMP_FORMAT, &date))
		second = MAX(second, timegm(&date) + 1);
	errno = EEXIST;
	for (int i = 0; i < NAME_ATTEMPTS && fd < 0 && errno == EEXIST; i++, second++) {
		gmtime_r(&second, &date);
		strftime(info->stamp, sizeof(info->stamp), TRACE_STAMP_FORMAT, &date);
		snprintf(name, sizeof(name), RUN_DIRECTORY_PREFIX "%s", info->stamp);
		if (!mkdirat(parent, name, 0700))
			fd = openat(parent, name, OPEN_DIRECTORY | O_NOFOLLOW);
	}
	if (fd < 0)
		return fail(errno, "cannot make a directory in %s: %m; %s", parent_name,
			    write_remedy(errno));
	give_to_caller(fd);
	return fd;
}

int directory_create_file(int directory, const char *name, const char *path)
{
	char copy[PATH_MAX];
	const char *last;
	int parent, fd;

	snprintf(copy, sizeof(copy), "%s", path);
	parent = enter_parents(directory, copy, 0700, O_NOFOLLOW, &last);
	fd = parent;
	if (parent >= 0) {
		unlinkat(parent, last, 0);
		fd = openat(parent, last, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		fd = fd < 0 ? -errno : fd;
		close(parent);
	}
	if (fd < 0)
		return fail(-fd, "cannot create %s/%s: %m; %s", name, path, write_remedy(-fd));
	give_to_caller(fd);
	return fd;
}

int directory_draft_file(struct outfile *file, int directory, const char *name, const char *path)
{
	char copy[PATH_MAX + LOG_PATH_SIZE];
	const char *last;
	int parent, error;

	snprintf(copy, sizeof(copy), "%s", path);
	parent = enter_parents(directory, copy, 0700, O_NOFOLLOW, &last);
	snprintf(copy, sizeof(copy), "%s/%s", name, path);
	if (parent < 0)
		return fail(-parent, "cannot create %s: %m; %s", copy, write_remedy(-parent));
	error = outfile_open_private(file, parent, copy);
	if (!error)
		give_to_caller(fileno(file->stream));
	return error;
}

/* Removes @path, and then those of its parents that are left empty. Errors are not reported. */
static int remove_file(int directory, const char *path)
{
	int flags = 0, error = 0;

	for (const char *end = path + strlen(path); end; end = memrchr(path, '/', end - path)) {
		char copy[PATH_MAX];
		const char *last;
		int parent;

		snprintf(copy, sizeof(copy), "%.*s", (int)(end - path), path);
		parent = enter_parents(directory, copy, 0, O_NOFOLLOW, &last);
		error = parent < 0 ? parent : unlinkat(parent, last, flags) ? -errno : 0;
		if (parent >= 0)
			close(parent);
		flags = AT_REMOVEDIR;
	}
	return error;
}

void directory_remove_run(int parent, const char *parent_name, const struct trace_info *info)
{
	char path[PATH_MAX];
	char *inside = path + sprintf(path, RUN_DIRECTORY_PREFIX "%s/", info->stamp);
	int error;

	for (unsigned int layer = 0; layer < LOG_COUNT + 2; layer++) {
		if (layer < LOG_COUNT)
			log_path(inside, layer, info);
		else if (layer == LOG_COUNT)
			sprintf(inside, ARCHIVE_PREFIX "%s" ARCHIVE_SUFFIX, info->stamp);
		else
			sprintf(inside, ARCHIVE_MANIFEST_NAME);
		error = remove_file(parent, path);
	}
	inside[-1] = '\0';
	if (error && error != -ENOENT)
		warning("cannot remove %s/%s: %s", parent_name, path, strerror(-error));
}
