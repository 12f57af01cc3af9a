// SPDX-License-Identifier: GPL-2.0
/* Tasks, and whether the filters select them. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/names/names.h"
#include "util/escape.h"

#define FIELD_SIZE (sizeof("4294967295 4294967295 ") + ESCAPED_SIZE(IOTRACE_COMM_SIZE))

struct process_name {
	char comm[IOTRACE_COMM_SIZE + 1];
	bool is_leaders;
};

static bool is_named(const struct selection *selection, uint32_t pid)
{
	for (unsigned int i = 0; i < selection->pid_count; i++)
		if (selection->pids[i] == pid)
			return true;
	return false;
}

static bool is_known_followed(const struct names *names, uint32_t pid)
{
	return is_named(names->join->selection, pid) || map_get(&names->selected_pids, pid);
}

static bool set_followed(struct names *names, uint32_t pid, bool followed)
{
	if (followed)
		join_put(names->join, &names->selected_pids, pid, names);
	else
		map_remove(&names->selected_pids, pid);
	return followed;
}

void tasks_fork(struct names *names, uint32_t parent, uint32_t child)
{
	if (names->join->selection->pid_count)
		set_followed(names, child, is_known_followed(names, parent));
}

/* A process is followed if it is named, or descends from one that is. @ancestors are in decimal. */
static bool is_followed(struct names *names, const struct task *task, unsigned int flags,
			const char *ancestors)
{
	/* Older traces have no forks, so there a new leader is the only sign of a pid's reuse. */
	bool reused = !(flags & IOTRACE_TASK_LEADER_KNOWN) && (flags & IOTRACE_TASK_NEW) &&
		      task->pid == task->tid;
	bool followed = is_named(names->join->selection, task->pid) ||
			is_known_followed(names, task->ppid) ||
			(!reused && is_known_followed(names, task->pid));
	char *end;

	for (uint32_t pid; !followed && (pid = strtoul(ancestors, &end, 10)); ancestors = end)
		followed = is_known_followed(names, pid);
	return set_followed(names, task->pid, followed);
}

/* @wanted may begin with the usual mount point, as it can when recording. */
static bool is_in_cgroup(const char *cgroup, const char *wanted)
{
	static const char mount[] = "/sys/fs/cgroup";
	size_t length = strlen(mount);

	if (!strncmp(wanted, mount, length) && (!wanted[length] || wanted[length] == '/'))
		wanted += length;
	wanted += strspn(wanted, "/");
	length = strlen(wanted);
	while (length && wanted[length - 1] == '/')
		length--;
	if (*cgroup++ != '/' || strncmp(cgroup, wanted, length))
		return false;
	return !length || !cgroup[length] || cgroup[length] == '/';
}

static bool is_selected(struct names *names, const struct task *task, unsigned int flags,
			const char *ancestors)
{
	const struct selection *selection = names->join->selection;
	bool named = !selection->comms.count, inside = !selection->cgroups.count;

	if (selection->pid_count && !is_followed(names, task, flags, ancestors))
		return false;
	for (unsigned int i = 0; i < selection->comms.count; i++)
		named |= !strncmp(selection->comms.words[i], task->comm, IOTRACE_COMM_SIZE - 1);
	for (unsigned int i = 0; i < selection->cgroups.count; i++)
		inside |= is_in_cgroup(task->cgroup, selection->cgroups.words[i]);
	return named && inside &&
	       (!names->join->info.process_filter || (flags & IOTRACE_TASK_SELECTED));
}

/*
 * Older traces, and blktrace's, name only threads. All those of a process then go by one name: the
 * first that was seen, until the leader changes its own.
 */
static const char *guess_process_name(struct names *names, const struct task *task, bool is_new)
{
	struct process_name *known = map_get(&names->process_names, task->pid);
	bool is_leader = task->pid == task->tid;

	if (known && (!is_leader || (is_new && !known->is_leaders)))
		return known->comm;
	if (names->process_names.count >= names->join->limit)
		map_free(&names->process_names, free);
	known = join_find_or_add(names->join, &names->process_names, task->pid, sizeof(*known));
	if (known) {
		memcpy(known->comm, task->comm, sizeof(known->comm));
		known->is_leaders = is_leader;
	}
	return task->comm;
}

/* Writes a field at *@text, and moves that past it. */
static __printf(2, 3) struct field add_field(char **text, const char *format, ...)
{
	struct field field = { *text };
	va_list arguments;

	va_start(arguments, format);
	field.length = vsnprintf(*text, FIELD_SIZE, format, arguments);
	va_end(arguments);
	*text += field.length;
	return field;
}

static void add_fields(struct task *task, char *text)
{
	char comm[ESCAPED_SIZE(IOTRACE_COMM_SIZE)], parent[sizeof(comm)];

	escape_name(comm, task->comm);
	escape_name(parent, task->parent_comm);
	task->pid_and_comm = add_field(&text, "%" PRIu32 " %s", task->pid, comm);
	task->ids_and_comm = add_field(&text, "%" PRIu32 " %" PRIu32 " %s", task->pid, task->tid,
				       comm);
	task->parent = add_field(&text, "ppid:%" PRIu32 "(%s)", task->ppid, parent);
}

struct known_task *task_new(struct names *names, const struct iotrace_record *record,
			    const char *texts)
{
	const char *cgroup = texts, *leader = second_text(texts);
	size_t strings = strlen(cgroup) + 1 + 3 * FIELD_SIZE;
	struct known_task *known = join_allocate(names->join, sizeof(*known) + strings);
	struct task *task;

	if (!known)
		return NULL;
	task = &known->task;
	task->serial = ++names->tasks_made;
	task->pid = record->name.pid;
	task->tid = record->name.tid;
	task->ppid = record->name.ppid;
	task->kernel_thread = record->flags & IOTRACE_TASK_KTHREAD;
	memcpy(task->comm, record->name.comm, IOTRACE_COMM_SIZE);
	task->is_cgroup = record->flags & IOTRACE_TASK_CGROUP;
	if (task->is_cgroup)
		strcpy(task->comm, "[cgroup]");
	memcpy(task->parent_comm, record->name.parent_comm, IOTRACE_COMM_SIZE);
	if (!(record->flags & IOTRACE_TASK_LEADER_KNOWN))
		leader = guess_process_name(names, task, record->flags & IOTRACE_TASK_NEW);
	memccpy(task->process_comm, *leader ? leader : task->comm, '\0', IOTRACE_COMM_SIZE);
	task->cgroup = known->strings;
	add_fields(task, stpcpy(known->strings, cgroup) + 1);

	known->references = 1;
	known->flags = record->flags;
	known->selected = is_selected(names, task, record->flags, second_text(second_text(texts)));
	/* A new worker has its name, and sleeps once, before it sets its flag. */
	known->worker = (record->flags & IOTRACE_TASK_WORKER) ||
			((record->flags & IOTRACE_TASK_KTHREAD) && !names->join->info.imported &&
			 !strncmp(task->comm, "kworker/", strlen("kworker/")));
	known->recorder = record->flags & IOTRACE_TASK_RECORDER;
	known->journal = (task->kernel_thread || names->join->info.imported) &&
			 !strncmp(task->comm, "jbd2/", strlen("jbd2/"));
	return known;
}
