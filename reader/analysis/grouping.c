// SPDX-License-Identifier: GPL-2.0
#include "analysis/grouping.h"

#include <sys/stat.h>

#include "analysis/identity.h"
#include "util/message.h"

static struct group named(uint64_t number, const char *name, size_t length)
{
	return (struct group){ .key = key_with_bytes(number, name, length),
			       .name = name,
			       .name_length = length };
}

static struct group by_cgroup(const struct subject *subject)
{
	const char *cgroup = subject->task ? subject->task->cgroup : "";

	return *cgroup ? named(0, cgroup, strlen(cgroup)) : (struct group){ 0 };
}

static struct group of_task(const struct subject *subject, uint32_t tid, const char *name)
{
	const struct task *task = subject->task;
	struct group group = task->is_cgroup ?
				     by_cgroup(subject) :
				     named(key_with(0, tid ?: task->pid), name, strlen(name));

	group.is_cgroup = task->is_cgroup;
	group.pid = task->is_cgroup ? 0 : task->pid;
	group.tid = task->is_cgroup ? 0 : tid;
	return group;
}

/* A process that executes another program starts a new row, as each did its own I/O. */
static struct group by_process(const struct subject *subject)
{
	return subject->task ? of_task(subject, 0, subject->task->process_comm) :
			       (struct group){ 0 };
}

static struct group by_thread(const struct subject *subject)
{
	const struct task *task = subject->task;

	return task ? of_task(subject, task->tid, task->comm) : (struct group){ 0 };
}

static struct group by_program(const struct subject *subject)
{
	struct group process = by_process(subject);

	return process.key && !process.is_cgroup ? named(1, process.name, process.name_length) :
						   process;
}

static struct group by_file(const struct subject *subject)
{
	const struct file *file = subject->file;

	if (!file)
		return (struct group){ 0 };
	return (struct group){ .key = key_of_file(&file->key),
			       .ino = file->ino ? file->key.ino : 0,
			       .dev = file->key.dev,
			       .name = file->path,
			       .name_length = file->path ? strlen(file->path) : 0 };
}

static const char *path_of(const struct subject *subject)
{
	return subject->file && subject->file->path ? subject->file->path : "";
}

static struct group by_path(const struct subject *subject)
{
	const char *path = path_of(subject);

	return *path ? named(0, path, strlen(path)) : (struct group){ 0 };
}

/* A call on a directory counts with the files in it. */
static struct group by_directory(const struct subject *subject)
{
	const char *path = path_of(subject), *slash = strrchr(path, '/');

	if (!slash)
		return (struct group){ 0 };
	if (S_ISDIR(subject->file->mode))
		return by_path(subject);
	return named(0, path, slash - path ?: 1);
}

/* Numbers at the end are skipped, so that app.log.1 is a .log and libc.so.6 a .so. */
static struct group by_extension(const struct subject *subject)
{
	const char *name = basename(path_of(subject)), *end = strchr(name, '\0'), *dot;

	if (!*path_of(subject))
		return (struct group){ 0 };
	for (; (dot = memrchr(name, '.', end - name)) && dot > name; end = dot)
		if (dot + 1 + strspn(dot + 1, "0123456789") < end)
			return named(0, dot, end - dot);
	return named(0, "[none]", strlen("[none]"));
}

/* A call counts where its file system sits, and a request on the disk beneath that. */
static struct group by_device(const struct subject *subject)
{
	const struct device *device = subject->device;
	const struct file *file = subject->file;
	const struct device of_file = { .dev = file ? file->key.dev : 0,
					.predecessors = file ? file->device_predecessors : 0 };

	return (struct group){ .key = device_key(device ?: &of_file),
			       .dev = device ? device->dev : of_file.dev,
			       .name = device ? device->name : NULL,
			       .name_length = device ? strlen(device->name) : 0 };
}

const struct grouping groupings[GROUPINGS_MAX] = {
	[GROUP_PROCESS] = { "process", "Processes", "PROCESS", "comm", HAS_PID, by_process },
	[GROUP_FILE] = { "file", "Files", "FILE", "path", HAS_INODE | HAS_DEV, by_file },
	[GROUP_CGROUP] = { "cgroup", "Cgroups", "CGROUP", "cgroup", 0, by_cgroup },
	[GROUP_DEVICE] = { "device", "Devices", "NAME", "name", HAS_DEV, by_device },
	{ "thread", "Threads", "THREAD", "comm", HAS_PID | HAS_TID, by_thread },
	{ "program", "Programs", "PROGRAM", "comm", 0, by_program },
	{ "path", "Paths", "PATH", "path", 0, by_path },
	{ "directory", "Directories", "DIRECTORY", "directory", 0, by_directory },
	{ "extension", "Extensions", "EXTENSION", "extension", 0, by_extension },
};

int option_grouping(void *target, const char *name)
{
	char known[256] = "", *end = known;

	for (unsigned int i = 0; groupings[i].name; i++) {
		if (!strcmp(name, groupings[i].name)) {
			*(unsigned int *)target = i;
			return 0;
		}
		end = stpcpy(stpcpy(end, i ? ", " : ""), groupings[i].name);
	}
	return fail(EINVAL, "--by %s: choose %s", name, known);
}

/*
 * A journal serves every process, so it is charged to the thread that writes it. All that blktrace
 * knows of any bio's cause is who queued it.
 */
struct subject subject_of_part(const struct trace_info *info, const struct request *request,
			       const struct request_part *part)
{
	bool journal = !part->origin && part->class == CLASS_JOURNAL && part->submitter &&
		       part->submitter->kernel_thread;

	return (struct subject){ journal || info->imported ? part->submitter : part->origin,
				 part->file, request->device };
}
