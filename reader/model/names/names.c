// SPDX-License-Identifier: GPL-2.0
#include "model/names/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "model/calls/operations.h"
#include "model/state.h"
#include "util/escape.h"
#include "util/message.h"

#define NUMBER_SIZE sizeof(" 18446744073709551615")

void names_on_text(struct cpu_state *cpu, const struct iotrace_record *record)
{
	if (cpu->text.length < IOTRACE_TEXT_MAX)
		buffer_add(&cpu->text, record->text, MIN(record->kind, IOTRACE_TEXT_SIZE));
}

/* Valid until the CPU's next TEXT. */
static const char *take_text(struct model *model, struct cpu_state *cpu)
{
	const char *text = cpu->text.length ? cpu->text.data : "";

	if (cpu->text.failed && !model->error)
		model->error = out_of_memory();
	cpu->text.length = 0;
	return text;
}

/* A process is followed if it is named, or its parent was followed when it was first seen. */
static bool is_followed(struct model *model, const struct task *task, bool is_new)
{
	const struct selection *selection = model->selection;
	bool followed = map_get(&model->selected_pids, task->ppid) ||
			(map_get(&model->selected_pids, task->pid) &&
			 !(is_new && task->pid == task->tid));

	for (unsigned int i = 0; i < selection->pid_count; i++)
		followed |= selection->pids[i] == task->pid || selection->pids[i] == task->ppid;
	if (followed)
		model_put(model, &model->selected_pids, task->pid, model);
	else
		map_remove(&model->selected_pids, task->pid);
	return followed;
}

static bool is_selected(struct model *model, const struct task *task, unsigned int flags)
{
	const struct selection *selection = model->selection;
	bool named = !selection->comm_count;

	if (selection->pid_count && !is_followed(model, task, flags & IOTRACE_TASK_NEW))
		return false;
	for (unsigned int i = 0; i < selection->comm_count; i++)
		named |= !strncmp(selection->comms[i], task->comm, IOTRACE_COMM_SIZE - 1);
	return named && (!model->info.process_filter || (flags & IOTRACE_TASK_SELECTED));
}

static struct known_task *new_task(struct model *model, const struct iotrace_record *record,
				   const char *cgroup)
{
	size_t strings = strlen(cgroup) + 1 + NUMBER_SIZE + ESCAPED_SIZE(IOTRACE_COMM_SIZE);
	struct known_task *known = model_allocate(model, sizeof(*known) + strings);
	struct task *task;
	char *field, *end;

	if (!known)
		return NULL;
	task = &known->task;
	task->pid = record->name.pid;
	task->tid = record->name.tid;
	task->ppid = record->name.ppid;
	task->kernel_thread = record->flags & IOTRACE_TASK_KTHREAD;
	memcpy(task->comm, record->name.comm, IOTRACE_COMM_SIZE);
	memcpy(task->parent_comm, record->name.parent_comm, IOTRACE_COMM_SIZE);
	memcpy(task->process_comm, task->comm, IOTRACE_COMM_SIZE);
	task->cgroup = known->strings;
	field = stpcpy(known->strings, cgroup) + 1;
	end = field + snprintf(field, NUMBER_SIZE, "%" PRIu32 " ", task->pid);
	end += escape_name(end, task->comm);
	task->pid_and_comm = (struct field){ field, end - field };

	known->references = 1;
	known->selected = is_selected(model, task, record->flags);
	known->recorder = record->flags & IOTRACE_TASK_RECORDER;
	known->journal = (task->kernel_thread || model->info.imported) &&
			 !strncmp(task->comm, "jbd2/", strlen("jbd2/"));
	return known;
}

void thread_end(struct model *model, uint32_t slot)
{
	struct thread *thread = slot < model->thread_capacity ? model->threads[slot] : NULL;

	if (!thread)
		return;
	operations_leave(model, thread);
	task_put(thread->task);
	free(thread);
	model->threads[slot] = NULL;
}

void names_on_task(struct model *model, struct cpu_state *cpu, const struct iotrace_record *record)
{
	const char *cgroup = take_text(model, cpu);
	size_t slot = record->task;
	struct known_task *task;

	if (!slot || slot >= IOTRACE_TASK_SLOTS_MAX)
		return;
	if (record->flags & IOTRACE_TASK_NEW)
		thread_end(model, slot);
	if (ARRAY_RESERVE(model->threads, model->thread_capacity, slot + 1)) {
		model->error = -ENOMEM;
		return;
	}
	task = new_task(model, record, cgroup);
	if (task && !model->threads[slot])
		model->threads[slot] = model_allocate(model, sizeof(struct thread));
	if (!task || !model->threads[slot]) {
		task_put(task);
		return;
	}
	task_put(model->threads[slot]->task);
	model->threads[slot]->task = task;
}

static uint64_t hash_of(const struct file_key *key)
{
	return key->ino * 0x9e3779b97f4a7c15ULL ^ ((uint64_t)key->dev << 32 | key->generation);
}

struct file_key extent_key(const struct iotrace_record *record)
{
	return (struct file_key){ record->extent.ino, record->extent.dev,
				  record->extent.generation };
}

struct inode *inode_find(struct model *model, const struct file_key *key)
{
	struct inode *inode = map_get(&model->inodes, hash_of(key));

	while (inode && memcmp(&inode->file.key, key, sizeof(*key)))
		inode = inode->same_hash;
	return inode;
}

struct inode *inode_find_or_add(struct model *model, const struct file_key *key)
{
	struct inode *inode = inode_find(model, key);
	const struct known_device *device;

	if (inode)
		return inode_get(inode);
	inode = model_allocate(model, sizeof(*inode));
	if (!inode)
		return NULL;
	inode->file = (struct file){ .key = *key, .ino = key->ino };
	inode->references = 1;
	inode->same_hash = map_get(&model->inodes, hash_of(key));
	list_init(&inode->operations);
	device = model->selection->device_count ? device_of(model, key->dev) : NULL;
	inode->selected = !device || (device->passes & PASSES_SELECTION);
	if (model_put(model, &model->inodes, hash_of(key), inode))
		return inode;
	free(inode);
	return NULL;
}

void inode_put(struct model *model, struct inode *inode)
{
	struct inode *first, **link = &first;
	uint64_t hash;

	if (!inode || --inode->references)
		return;
	hash = hash_of(&inode->file.key);
	first = map_remove(&model->inodes, hash);
	while (*link != inode)
		link = &(*link)->same_hash;
	*link = inode->same_hash;
	if (first)
		model_put(model, &model->inodes, hash, first);
	free((char *)inode->file.path);
	free(inode);
}

void file_put(struct model *model, struct known_file *file)
{
	if (!file || --file->references)
		return;
	inode_put(model, file->inode);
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

static struct known_file *new_file(struct model *model, struct inode *inode, const char *path,
				   const struct iotrace_record *record)
{
	const char *slash = strrchr(path, '/'), *name = slash && slash[1] ? slash + 1 : path;
	size_t strings = strlen(path) + 1 + ESCAPED_SIZE(strlen(name)) + NUMBER_SIZE;
	struct known_file *known = model_allocate(model, sizeof(*known) + strings);
	char *field, *end;

	if (!known)
		return NULL;
	field = stpcpy(known->strings, path) + 1;
	end = field + escape_name(field, name);
	end += snprintf(end, NUMBER_SIZE, " %" PRIu64, (uint64_t)record->file.ino);
	known->file = (struct file){
		.key = inode->file.key,
		.ino = record->file.ino,
		.mode = record->file.mode,
		.path = known->strings,
		.name_and_ino = { field, end - field },
	};
	known->references = 1;
	known->inode = inode_get(inode);
	return known;
}

static void rename_inode(struct inode *inode, const struct file *file, unsigned int flags)
{
	inode->file.ino = file->ino;
	inode->file.mode = file->mode;
	inode->on_disk = flags & IOTRACE_FILE_ON_DISK;
	inode->cached = flags & IOTRACE_FILE_CACHED;
	if (inode->file.path && !strcmp(inode->file.path, file->path))
		return;
	free((char *)inode->file.path);
	inode->file.path = strdup(file->path);
}

void names_on_file(struct model *model, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct file_key key = { record->file.ino, record->file.dev, record->file.generation };
	const char *path = take_text(model, cpu);
	struct known_file *file;
	struct inode *inode;

	if (record->file.slot >= IOTRACE_FILE_SLOTS)
		return;
	if (S_ISBLK(record->file.mode))
		key = (struct file_key){ .dev = record->file.rdev };
	inode = inode_find_or_add(model, &key);
	if (!inode)
		return;
	if (record->flags & IOTRACE_FILE_PARTIAL)
		path = complete_path(inode, path);
	file = new_file(model, inode, path, record);
	if (file)
		rename_inode(inode, &file->file, record->flags);
	inode_put(model, inode);
	file_put(model, cpu->files[record->file.slot]);
	cpu->files[record->file.slot] = file;
}

void names_on_own_file(struct model *model, const struct iotrace_record *record)
{
	struct file_key key = extent_key(record);
	struct inode *inode = inode_find_or_add(model, &key);

	/* The first reference is kept to the end. */
	if (inode && inode->own)
		inode_put(model, inode);
	else if (inode)
		inode->own = true;
}

static void match_device(struct model *model, struct known_device *known)
{
	const struct selection *selection = model->selection;
	const struct known_device *disk = map_get(&model->devices, known->device.disk);
	bool selected = !selection->device_count ||
			(disk && disk != known && (disk->passes & PASSES_SELECTION));
	char number[24];

	snprintf(number, sizeof(number), "%u:%u", DEV_MAJOR(known->device.dev),
		 DEV_MINOR(known->device.dev));
	for (unsigned int i = 0; i < selection->device_count; i++) {
		if (strcmp(selection->devices[i], known->device.name) &&
		    strcmp(selection->devices[i], number))
			continue;
		model->device_matched[i] = true;
		selected = true;
	}
	known->passes = selected ? PASSES_SELECTION : 0;
	if (!model->info.device_filter || (known->flags & IOTRACE_DEVICE_SELECTED))
		known->passes |= PASSES_RECORDING;
}

static struct known_device *find_or_add_device(struct model *model, uint32_t dev)
{
	struct known_device *known = map_get(&model->devices, dev);

	if (likely(known))
		return known;
	known = model_allocate(model, sizeof(*known));
	if (!known)
		return NULL;
	known->device.dev = dev;
	known->device.disk = dev;
	snprintf(known->device.name, sizeof(known->device.name), "%u:%u", DEV_MAJOR(dev),
		 DEV_MINOR(dev));
	known->audit.disk = &known->device;
	list_init(&known->bios_to_pass);
	list_init(&known->bios_passed);
	list_init(&known->flush_waiters);
	match_device(model, known);
	if (model_put(model, &model->devices, dev, known))
		return known;
	free(known);
	return NULL;
}

struct known_device *device_of(struct model *model, uint32_t dev)
{
	if (unlikely(!model->latest_device || model->latest_device->device.dev != dev))
		model->latest_device = find_or_add_device(model, dev);
	return model->latest_device;
}

void names_on_device(struct model *model, const struct iotrace_record *record)
{
	struct known_device *known = device_of(model, record->device.dev), *other;
	struct known_device *disk = device_of(model, record->device.disk);
	size_t cursor = 0;

	if (!known || !disk)
		return;
	known->device.disk = record->device.disk;
	known->flags = record->flags;
	if (record->device.name[0])
		memcpy(known->device.name, record->device.name, sizeof(record->device.name));
	match_device(model, known);
	disk->holds_selected |= !!(known->passes & PASSES_SELECTION);
	/* A disk's partitions may have been named before it. */
	while (model->selection->device_count && (other = map_next(&model->devices, &cursor)))
		if (other->device.disk == known->device.dev)
			match_device(model, other);
}

static void free_inodes(void *first)
{
	for (struct inode *inode = first, *next; inode; inode = next) {
		next = inode->same_hash;
		free((char *)inode->file.path);
		free(inode);
	}
}

void names_free(struct model *model)
{
	for (size_t slot = 0; slot < model->thread_capacity; slot++)
		thread_end(model, slot);
	free(model->threads);
	for (size_t number = 0; number < model->cpu_capacity; number++)
		for (size_t slot = 0; model->cpus[number] && slot < IOTRACE_FILE_SLOTS; slot++)
			file_put(model, model->cpus[number]->files[slot]);
	map_free(&model->inodes, free_inodes);
	map_free(&model->devices, free);
	map_free(&model->selected_pids, NULL);
}
