// SPDX-License-Identifier: GPL-2.0
#include "capture/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/host.h"
#include "trace/types.h"
#include "util/buffer.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/map.h"
#include "util/message.h"

/* A rename changes mountinfo without announcing it. */
#define TABLE_LIFE_NS NSEC_PER_SEC
#define NO_MOUNT UINT64_MAX

struct known_mount {
	uint64_t id, parent_id;
	struct known_mount *same_device; /* the next, in the order of mountinfo */
	const char *root; /* "" for the whole file system */
	char path[]; /* "" for our root */
};

struct pending_name {
	struct buffer path, in_file_system;
	bool begun;
};

struct mounts {
	int changes; /* mountinfo, to poll */
	uint64_t loaded_ns;
	struct map by_id, by_device, by_place;
	struct pending_name *names; /* for each CPU */
	size_t name_capacity;
	unsigned int pending_count; /* of those that have begun */
};

static uint64_t place_key(uint64_t parent_id, const char *path, size_t length)
{
	return key_with_bytes(key_with(0, parent_id), path, length);
}

static const char *without_lone_slash(const char *path)
{
	return strcmp(path, "/") ? path : "";
}

static bool add_mount(const struct mount *mount, void *context)
{
	const char *path = without_lone_slash(mount->path), *root = without_lone_slash(mount->root);
	struct known_mount *known, *last;
	struct mounts *mounts = context;

	/* A table that changes as it is read can list a mount twice. */
	if (map_get(&mounts->by_id, mount->id))
		return false;
	known = map_find_or_add(&mounts->by_id, mount->id,
				sizeof(*known) + strlen(path) + strlen(root) + 2);
	if (!known)
		return true;
	known->id = mount->id;
	known->parent_id = mount->parent_id;
	known->root = memcpy(stpcpy(known->path, path) + 1, root, strlen(root) + 1);
	last = map_get(&mounts->by_device, mount->dev);
	if (!last)
		return map_put(&mounts->by_device, mount->dev, known);
	while (last->same_device)
		last = last->same_device;
	last->same_device = known;
	return false;
}

static void forget_table(struct mounts *mounts)
{
	map_free(&mounts->by_id, free);
	map_free(&mounts->by_device, NULL);
	map_free(&mounts->by_place, NULL);
}

static int refresh_table(struct mounts *mounts)
{
	struct pollfd changes = { mounts->changes, POLLPRI };
	struct known_mount *mount;

	if (poll(&changes, 1, 0) <= 0 && mounts->loaded_ns &&
	    monotonic_ns() - mounts->loaded_ns < TABLE_LIFE_NS)
		return 0;
	forget_table(mounts);
	if (host_each_mount(add_mount, mounts))
		return out_of_memory();
	map_for_each(mount, &mounts->by_id) {
		if (mount->parent_id == mount->id || !map_get(&mounts->by_id, mount->parent_id))
			mount->parent_id = NO_MOUNT;
		if (map_put(&mounts->by_place,
			    place_key(mount->parent_id, mount->path, strlen(mount->path)), mount))
			return -ENOMEM;
	}
	mounts->loaded_ns = monotonic_ns();
	return 0;
}

/* The mount that a lookup of @path would end on, whatever hides whatever. */
static uint64_t mount_at(const struct mounts *mounts, const char *path)
{
	size_t steps_left = mounts->by_id.count;
	const struct known_mount *child;
	uint64_t id = NO_MOUNT;

	for (const char *end = path;; end = strchrnul(end + 1, '/')) {
		for (; steps_left &&
		       (child = map_get(&mounts->by_place, place_key(id, path, end - path)));
		     steps_left--)
			id = child->id;
		if (!*end)
			return id;
	}
}

/* Whether @mount shows the file at @inner in its file system; if so, @path is where. */
static bool shows(const struct mounts *mounts, const struct known_mount *mount, const char *inner,
		  char path[IOTRACE_TEXT_MAX])
{
	size_t length = strlen(mount->root);

	return !strncmp(inner, mount->root, length) && (!inner[length] || inner[length] == '/') &&
	       snprintf(path, IOTRACE_TEXT_MAX, "%s%s", mount->path, inner + length) <
		       IOTRACE_TEXT_MAX &&
	       mount_at(mounts, path) == mount->id;
}

/* Returns false if we cannot see the file, or see it where the process did. */
static bool find_other_path(const struct mounts *mounts, const struct pending_name *name,
			    const struct iotrace_record *file, char found[IOTRACE_TEXT_MAX])
{
	const char *inner = without_lone_slash(name->in_file_system.data);
	bool is_whole = name->path.length && !(file->flags & IOTRACE_FILE_PARTIAL);
	char path[IOTRACE_TEXT_MAX];

	*found = '\0';
	for (const struct known_mount *mount = map_get(&mounts->by_device, file->file.dev); mount;
	     mount = mount->same_device) {
		if (!shows(mounts, mount, inner, path))
			continue;
		if (is_whole && !strcmp(path, without_lone_slash(name->path.data)))
			return false;
		if (!*found)
			snprintf(found, IOTRACE_TEXT_MAX, "%s", *path ? path : "/");
	}
	return *found;
}

static int send_other_path(struct mounts *mounts, unsigned int cpu,
			   const struct iotrace_record *file, const struct record_sink *sink)
{
	/* A zero parts it from the first text. */
	char text[1 + IOTRACE_TEXT_MAX] = "";
	int error = refresh_table(mounts);

	if (error || !find_other_path(mounts, &mounts->names[cpu], file, text + 1))
		return error;
	return sink_text(sink, cpu, file->time, text, 1 + strlen(text + 1));
}

static noinline int follow_names(struct mounts *mounts, unsigned int cpu,
				 const struct iotrace_record *record,
				 const struct record_sink *sink)
{
	int error = ARRAY_RESERVE(mounts->names, mounts->name_capacity, cpu + 1);
	struct pending_name *name;

	if (error)
		return error;
	name = &mounts->names[cpu];
	mounts->pending_count -= name->begun;
	name->begun = record->type == IOTRACE_TEXT;
	mounts->pending_count += name->begun;
	if (name->begun) {
		bool inner = record->flags & IOTRACE_TEXT_IN_FILE_SYSTEM;
		struct buffer *text = inner ? &name->in_file_system : &name->path;

		buffer_add(text, record->text, MIN(record->kind, IOTRACE_TEXT_SIZE));
		if (text->failed)
			return out_of_memory();
		if (inner)
			return 0;
	} else {
		if (record->type == IOTRACE_FILE && name->in_file_system.length)
			error = send_other_path(mounts, cpu, record, sink);
		name->path.length = 0;
		name->in_file_system.length = 0;
	}
	return error ?: sink->record(sink->context, cpu, record);
}

int mounts_pass(struct mounts *mounts, unsigned int cpu, const struct iotrace_record *record,
		const struct record_sink *sink)
{
	if (unlikely(mounts->pending_count || record->type == IOTRACE_TEXT))
		return follow_names(mounts, cpu, record, sink);
	return sink->record(sink->context, cpu, record);
}

struct mounts *mounts_new(void)
{
	struct mounts *mounts = calloc(1, sizeof(*mounts));

	if (mounts)
		mounts->changes = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	return mounts;
}

void mounts_free(struct mounts *mounts)
{
	if (!mounts)
		return;
	if (mounts->changes >= 0)
		close(mounts->changes);
	forget_table(mounts);
	for (size_t cpu = 0; cpu < mounts->name_capacity; cpu++) {
		buffer_free(&mounts->names[cpu].path);
		buffer_free(&mounts->names[cpu].in_file_system);
	}
	free(mounts->names);
	free(mounts);
}
