// SPDX-License-Identifier: GPL-2.0
/* Inodes, and the names by which calls reach them. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "model/names/names.h"
#include "util/escape.h"
#include "util/hash.h"

static uint64_t hash_of(const struct file_key *key)
{
	return key->ino * 0x9e3779b97f4a7c15ULL ^ ((uint64_t)key->dev << 32 | key->generation);
}

struct file_key extent_key(const struct iotrace_record *record)
{
	return (struct file_key){ record->extent.ino, record->extent.dev,
				  record->extent.generation };
}

static uint32_t predecessors_of(const struct names *names, uint32_t dev)
{
	const struct known_device *known = names->reuses_numbers ? map_get(&names->devices, dev) :
								   NULL;

	return known ? known->device.predecessors : 0;
}

/* Where a file system has no generations, the count of deletions stands in for one. */
static struct file_key present_key(const struct names *names, const struct file_key *key)
{
	struct file_key present = *key;

	if (unlikely(!key->generation && names->deletions.count))
		present.generation = (uintptr_t)map_get(&names->deletions, hash_of(key));
	/* Two images that were copied from one have the same numbers for their files. */
	present.generation ^= predecessors_of(names, key->dev) << 20;
	return present;
}

void files_on_gone(struct names *names, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const struct file_key key = { record->extent.ino, record->extent.dev };
	uintptr_t count = (uintptr_t)map_get(&names->deletions, hash_of(&key));

	/* A server that never uses a number twice would fill the table for nothing. */
	if (key.ino && (count || names->deletions.count < names->join->limit))
		join_put(names->join, &names->deletions, hash_of(&key), (void *)(count + 1));
}

static struct inode *find_exactly(struct names *names, const struct file_key *key)
{
	struct inode *inode = map_get(&names->inodes, hash_of(key));

	while (inode && memcmp(&inode->file.key, key, sizeof(*key)))
		inode = inode->same_hash;
	return inode;
}

struct inode *inode_find(struct names *names, const struct file_key *key)
{
	const struct file_key present = present_key(names, key);

	return find_exactly(names, &present);
}

struct inode *inode_find_or_add(struct names *names, const struct file_key *recorded_key)
{
	const struct file_key present = present_key(names, recorded_key), *key = &present;
	struct inode *inode = find_exactly(names, key);
	const struct known_device *device;

	if (inode)
		return inode_get(inode);
	inode = join_allocate(names->join, sizeof(*inode));
	if (!inode)
		return NULL;
	inode->file = (struct file){ .key = *key, .ino = key->ino };
	inode->file.device_predecessors = predecessors_of(names, key->dev);
	inode->references = 1;
	inode->same_hash = map_get(&names->inodes, hash_of(key));
	list_init(&inode->users);
	device = names->join->selection->devices.count ? device_of(names, key->dev) : NULL;
	inode->path_selected = !filters_paths(names->join);
	inode->device_selected = !device || (device->passes & PASSES_SELECTION);
	if (join_put(names->join, &names->inodes, hash_of(key), inode))
		return inode;
	free(inode);
	return NULL;
}

static noinline void inode_free(struct names *names, struct inode *inode)
{
	uint64_t hash = hash_of(&inode->file.key);
	struct inode *first = map_remove(&names->inodes, hash), **link = &first;

	while (*link != inode)
		link = &(*link)->same_hash;
	*link = inode->same_hash;
	if (first)
		join_put(names->join, &names->inodes, hash, first);
	free((char *)inode->file.path);
	free(inode);
}

void inode_put(struct names *names, struct inode *inode)
{
	if (inode && unlikely(!--inode->references))
		inode_free(names, inode);
}

void file_put(struct names *names, struct known_file *file)
{
	if (!file || likely(--file->references))
		return;
	inode_put(names, file->inode);
	free(file);
}

/* The module could give only the @end of a path. The whole may be known from before. */
static const char *complete_path(const struct inode *inode, const char *end)
{
	const char *known = inode->file.path;
	size_t length = strlen(end);

	if (known && (length == 1 ||
		      (strlen(known) >= length && !strcmp(known + strlen(known) - length, end))))
		return known;
	return length > 1 ? end + 1 : end;
}

static const char *last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool path_matches(const char *glob, const char *path)
{
	size_t length = strlen(glob);

	if (!strchr(glob, '/'))
		return !fnmatch(glob, last_name(path), 0);
	glob = strndupa(glob, MIN(length - (glob[length - 1] == '/'), IOTRACE_TEXT_MAX));
	while (fnmatch(glob, path, FNM_LEADING_DIR)) {
		path = strchr(path, '/');
		if (!path || *glob == '/')
			return false;
		path++;
	}
	return true;
}

static bool is_path_selected(const struct selection *selection, const char *path)
{
	bool selected = !selection->paths.count;

	for (unsigned int i = 0; path && !selected && i < selection->paths.count; i++)
		selected = path_matches(selection->paths.words[i], path);
	return selected;
}

/* @seen is NULL unless the caller reached the file by another path than the recorder's. */
static struct known_file *new_file(struct names *names, struct inode *inode, const char *path,
				   const char *seen, const struct iotrace_record *record)
{
	const struct selection *selection = names->join->selection;
	const char *name = last_name(seen ?: path);
	size_t strings = strlen(path) + 1 + (seen ? strlen(seen) + 1 : 0) +
			 ESCAPED_SIZE(strlen(name)) + NUMBER_SIZE;
	struct known_file *known = join_allocate(names->join, sizeof(*known) + strings);
	char *field, *end, *seen_copy;

	if (!known)
		return NULL;
	seen_copy = stpcpy(known->strings, path) + 1;
	field = seen ? stpcpy(seen_copy, seen) + 1 : seen_copy;
	end = field + escape_name(field, name);
	end += snprintf(end, NUMBER_SIZE, " %" PRIu64, (uint64_t)record->file.ino);
	known->file = (struct file){
		.key = inode->file.key,
		.device_predecessors = inode->file.device_predecessors,
		.ino = record->file.ino,
		.mode = record->file.mode,
		.path = known->strings,
		.namespace_path = seen ? seen_copy : NULL,
		.name_and_ino = { field, end - field },
	};
	known->selected = is_path_selected(selection, path) || is_path_selected(selection, seen);
	known->selected &= !(record->flags & IOTRACE_FILE_LEFT_OUT);
	inode->path_selected |= known->selected;
	known->selected &= inode->device_selected;
	known->references = 1;
	known->inode = inode_get(inode);
	return known;
}

static void set_path(struct inode *inode, const char *path)
{
	if (inode->file.path && !strcmp(inode->file.path, path))
		return;
	free((char *)inode->file.path);
	inode->file.path = strdup(path);
}

static void describe_inode(struct inode *inode, const struct file *file, unsigned int flags)
{
	inode->file.ino = file->ino;
	inode->file.mode = file->mode;
	inode->on_disk = flags & IOTRACE_FILE_ON_DISK;
	inode->cached = flags & IOTRACE_FILE_CACHED;
	set_path(inode, file->path);
}

void files_rename(struct known_file *file, struct known_file *name, bool moved)
{
	file->inode->path_selected |= name->inode->path_selected;
	if (moved)
		set_path(file->inode, name->file.path);
	if (moved && name->file.ino)
		set_path(name->inode, file->file.path);
}

/* A path with no inode stands for itself. */
static struct file_key key_of_path(const char *path, uint32_t dev)
{
	return (struct file_key){ key_with_bytes(0, path, strlen(path)), dev, UINT32_MAX };
}

struct known_file *no_file(struct names *names)
{
	const struct file_key key = key_of_path("", 0);
	struct inode *inode = names->no_file ? NULL : inode_find_or_add(names, &key);

	if (inode)
		names->no_file = new_file(names, inode, "", NULL, &(struct iotrace_record){ 0 });
	inode_put(names, inode);
	return names->no_file;
}

struct known_file *file_new(struct names *names, const struct iotrace_record *record,
			    const char *texts)
{
	struct file_key key = { record->file.ino, record->file.dev, record->file.generation };
	const char *path = texts, *seen = NULL;
	struct known_file *file;
	struct inode *inode;

	if (S_ISBLK(record->file.mode))
		key = (struct file_key){ .dev = record->file.rdev };
	if (record->flags & IOTRACE_FILE_NO_INODE)
		key = key_of_path(*second_text(path) ? second_text(path) : path, record->file.dev);
	inode = inode_find_or_add(names, &key);
	if (!inode)
		return NULL;
	if (*second_text(path)) {
		seen = record->flags & IOTRACE_FILE_PARTIAL ? NULL : path;
		path = second_text(path);
	} else if (record->flags & IOTRACE_FILE_PARTIAL) {
		path = complete_path(inode, path);
	}
	file = new_file(names, inode, path, seen, record);
	/* A carried inode may never have been named. */
	if (file && (*path || record->type == IOTRACE_FILE))
		describe_inode(inode, &file->file, record->flags);
	inode_put(names, inode);
	return file;
}

void files_on_file(struct names *names, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const char *texts = names_take_text(names, cpu);
	struct known_file *file;

	if (record->file.slot >= IOTRACE_FILE_SLOTS)
		return;
	file = file_new(names, record, texts);
	file_put(names, cpu->files[record->file.slot]);
	cpu->files[record->file.slot] = file;
}

void files_on_own_file(struct names *names, struct cpu_state *cpu,
		       const struct iotrace_record *record)
{
	struct file_key key = extent_key(record);
	struct inode *inode = inode_find_or_add(names, &key);

	/* The first reference is kept to the end. */
	if (inode && inode->own)
		inode_put(names, inode);
	else if (inode)
		inode->own = true;
}

static void free_inodes(void *first)
{
	for (struct inode *inode = first, *next; inode; inode = next) {
		next = inode->same_hash;
		free((char *)inode->file.path);
		free(inode);
	}
}

void files_free(struct names *names)
{
	const struct join *join = names->join;

	for (size_t number = 0; number < join->cpu_capacity; number++)
		for (size_t slot = 0; join->cpus[number] && slot < IOTRACE_FILE_SLOTS; slot++)
			file_put(names, join->cpus[number]->files[slot]);
	file_put(names, names->no_file);
	map_free(&names->inodes, free_inodes);
	map_free(&names->deletions, NULL);
}
