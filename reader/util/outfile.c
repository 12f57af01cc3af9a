// SPDX-License-Identifier: GPL-2.0
#include "util/outfile.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/files.h"
#include "util/message.h"

#define DRAFT_ATTEMPTS 100

struct input_file {
	dev_t dev;
	ino_t ino;
};

/* One thread reads a trace while another writes the output. */
static pthread_mutex_t inputs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct input_file *inputs;
static size_t input_count, input_capacity;
static bool refused_input;

static int refuse_input(const struct stat *target, const char *name)
{
	bool found = false;

	pthread_mutex_lock(&inputs_lock);
	for (size_t i = 0; !found && i < input_count; i++)
		found = inputs[i].dev == target->st_dev && inputs[i].ino == target->st_ino;
	refused_input |= found;
	pthread_mutex_unlock(&inputs_lock);
	if (!found)
		return 0;
	return fail(EINVAL, "%s is the trace itself, or part of it; write to another file", name);
}

int outfile_protect(const char *path)
{
	struct stat status;
	int error;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	pthread_mutex_lock(&inputs_lock);
	error = ARRAY_RESERVE(inputs, input_capacity, input_count + 1);
	if (!error)
		inputs[input_count++] = (struct input_file){ status.st_dev, status.st_ino };
	pthread_mutex_unlock(&inputs_lock);
	if (error || fstat(STDOUT_FILENO, &status))
		return error;
	return refuse_input(&status, "standard output");
}

int outfile_check_target(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : refuse_input(&status, path);
}

bool outfile_refused_input(void)
{
	return refused_input;
}

static int cannot_write(const struct outfile *file)
{
	if (file->quiet)
		return -errno;
	return fail(errno, "cannot write %s: %m; %s", file->path, write_remedy(errno));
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
static int create_draft(struct outfile *file, mode_t mode)
{
	char *draft;
	int fd = -1;

	errno = EEXIST;
	for (int i = 0; fd < 0 && errno == EEXIST && i < DRAFT_ATTEMPTS; i++) {
		if (asprintf(&draft, "%s.part-%06x", file->path,
			     (unsigned int)monotonic_ns() & 0xffffff) < 0)
			return -1;
		fd = openat(file->directory, draft + file->name_offset,
			    O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (fd < 0)
			free(draft);
		else
			file->draft = draft;
	}
	return fd;
}

/* Returns a descriptor, or -1 with errno set. */
static int open_named(struct outfile *file)
{
	struct stat old;
	int fd;

	if (!strcmp(file->path, "-"))
		return dup(STDOUT_FILENO);
	if (lstat(file->path, &old))
		return create_draft(file, 0666);
	/* Renaming would replace a symlink such as /dev/stdout, or a device, with a file. */
	if (!S_ISREG(old.st_mode))
		return open(file->path, O_WRONLY | O_TRUNC | O_CLOEXEC |
						(may_follow_link(file->path) ? 0 : O_NOFOLLOW));
	fd = create_draft(file, 0600);
	/* Some file systems have no modes. The draft then stays private, which does no harm. */
	if (fd >= 0)
		fchmod(fd, old.st_mode & 0777);
	return fd;
}

static int attach_stream(struct outfile *file, int fd)
{
	int error;

	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (file->stream)
		return 0;
	if (errno == ELOOP && !may_follow_link(file->path))
		error = fail(
			ELOOP,
			"%s is a symbolic link, which root does not follow; remove it, or name another file",
			file->path);
	else
		error = fail(errno, "cannot create %s: %m; %s", file->path, write_remedy(errno));
	if (fd >= 0)
		close(fd);
	outfile_discard(file);
	return error;
}

int outfile_open(struct outfile *file, const char *path)
{
	if (strcmp(path, "-") && outfile_check_target(path))
		return -EINVAL;
	*file = (struct outfile){ .path = strdup(path), .directory = AT_FDCWD };
	return file->path ? attach_stream(file, open_named(file)) : out_of_memory();
}

int outfile_open_private(struct outfile *file, int directory, const char *path)
{
	int error = outfile_check_target(path);

	*file = (struct outfile){ .path = error ? NULL : strdup(path), .directory = directory };
	if (directory != AT_FDCWD)
		file->name_offset = basename(path) - path;
	if (file->path)
		return attach_stream(file, create_draft(file, 0600));
	if (directory != AT_FDCWD)
		close(directory);
	return error ?: out_of_memory();
}

int outfile_check(struct outfile *file)
{
	return ferror_unlocked(file->stream) ? cannot_write(file) : 0;
}

int outfile_flush(struct outfile *file)
{
	fflush(file->stream);
	return outfile_check(file);
}

int outfile_sync(struct outfile *file)
{
	return outfile_flush(file) ?: fsync(fileno(file->stream)) ? cannot_write(file) : 0;
}

int outfile_suspend(struct outfile *file)
{
	int error = outfile_flush(file);

	if (fclose(file->stream) && !error)
		error = cannot_write(file);
	file->stream = NULL;
	return error;
}

int outfile_resume(struct outfile *file)
{
	return attach_stream(file, openat(file->directory, file->draft + file->name_offset,
					  O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
}

/* An input that was opened after the draft was begun may be at its path. */
static int put_in_place(struct outfile *file)
{
	if (outfile_check_target(file->path))
		return -EINVAL;
	if (renameat(file->directory, file->draft + file->name_offset, file->directory,
		     file->path + file->name_offset))
		return cannot_write(file);
	free(file->draft);
	file->draft = NULL;
	return 0;
}

int outfile_commit(struct outfile *file)
{
	int error = file->stream ? outfile_suspend(file) : 0;

	if (!error && file->draft)
		error = put_in_place(file);
	outfile_discard(file);
	return error;
}

void outfile_discard(struct outfile *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft)
		unlinkat(file->directory, file->draft + file->name_offset, 0);
	if (file->path && file->directory != AT_FDCWD)
		close(file->directory);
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
