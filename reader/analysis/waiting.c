// SPDX-License-Identifier: GPL-2.0
#include "analysis/waiting.h"

#include <stdlib.h>
#include <string.h>

#include "util/hash.h"
#include "util/message.h"

/* Sets *@program to NULL if there is no room for another. */
static int find_program(struct waiting *waiting, const struct task *task, struct program **program)
{
	uint64_t key = key_with_bytes(strlen(task->process_comm), task->process_comm,
				      strlen(task->process_comm));

	key = key_with_bytes(key, task->cgroup, strlen(task->cgroup));
	*program = map_get(&waiting->programs, key);
	if (*program || waiting->programs.count >= WAITING_PROGRAMS_MAX)
		return 0;
	*program = map_find_or_add(&waiting->programs, key, sizeof(**program));
	if (!*program)
		return -ENOMEM;
	memcpy((*program)->name, task->process_comm, sizeof((*program)->name));
	(*program)->pid = task->pid;
	return copy_text(&(*program)->cgroup, task->cgroup);
}

bool is_code(const char *path)
{
	const char *extension = strrchr(path, '.');

	return strstr(path, "/bin/") || strstr(path, "/sbin/") || strstr(path, ".so.") ||
	       (extension && !strcmp(extension, ".so"));
}

static const char *path_of(const struct operation *call)
{
	return call->file ? call->file->path : NULL;
}

/* Where the root is on a server, every program begins by waiting for it, and that is no news. */
static bool is_start_up(const struct operation *call)
{
	static const char *const system[] = { "/usr/", "/lib", "/etc/", "/opt/" };
	const char *path = path_of(call);

	if (!path || call->via == IOTRACE_VIA_EXEC || is_code(path))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(system); i++)
		if (!strncmp(path, system[i], strlen(system[i])))
			return true;
	return false;
}

static uint64_t disk_wait_of(const struct operation *call)
{
	const uint64_t *ns = call->reason_ns;

	return ns[REASON_DEVICE] + ns[REASON_QUEUE] + ns[REASON_PAGE_LOCK];
}

/* Cuts *@common down to the directory that also holds @path. */
static int widen_directory(char **common, const char *path)
{
	size_t same = 0;

	if (!*common)
		return copy_text(common, path);
	while ((*common)[same] && (*common)[same] == path[same])
		same++;
	if (((*common)[same] && (*common)[same] != '/') || (path[same] && path[same] != '/'))
		while (same && path[--same] != '/')
			;
	(*common)[same] = '\0';
	return 0;
}

int waiting_add_call(struct waiting *waiting, const struct operation *call)
{
	const struct operation_traits *traits = &operation_traits[call->type];
	uint64_t disk_ns = disk_wait_of(call);
	struct program *program;

	if (find_program(waiting, call->task, &program))
		return -ENOMEM;
	if (!program || (call->reason_ns[REASON_SERVER] && is_start_up(call)))
		return 0;
	if (!program->first_ns)
		program->pid = call->task->pid;
	program->first_ns = MIN(program->first_ns ?: UINT64_MAX, call->start_ns);
	program->last_ns = MAX(program->last_ns, call->start_ns + call->latency_ns);
	program->call_ns += call->latency_ns;
	program->changes += operation_changes_metadata(call);
	waiting->changes += operation_changes_metadata(call);
	program->missed_pages += call->miss_pages;
	if (call->miss_pages)
		program->miss_ns += disk_ns + call->reason_ns[REASON_RECLAIM];
	if (traits->syncs)
		program->sync_journal_ns += call->reason_ns[REASON_JOURNAL];
	if (!disk_ns || traits->syncs || !call->file || (!traits->meta && call->type != OP_OPEN))
		return 0;
	program->metadata_ns += disk_ns;
	program->metadata_calls[call->type]++;
	return path_of(call) ? widen_directory(&program->metadata_directory, path_of(call)) : 0;
}

static int add_blame(struct waiting *waiting, struct program *victim, const struct stall *stall,
		     const struct culprit *by)
{
	struct blame_row named = { victim, NULL, stall->operation->task->pid, by->task->pid,
				   stall->reason };
	struct program *culprit;
	struct blame_row *row;
	uint64_t key, own_key;

	if (find_program(waiting, by->task, &culprit))
		return -ENOMEM;
	named.culprit = culprit;
	key = key_with(key_with((uintptr_t)victim, (uintptr_t)culprit), stall->reason);
	own_key = key_with(key_with(key, named.victim_pid), named.pid);
	if (waiting->rows.count < BLAME_ROWS_MAX || map_get(&waiting->rows, own_key)) {
		key = own_key;
	} else {
		named.victim_pid = 0;
		named.pid = 0;
	}
	if (!culprit ||
	    (waiting->rows.count >= 2 * BLAME_ROWS_MAX && !map_get(&waiting->rows, key)))
		return 0;
	row = map_find_or_add(&waiting->rows, key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	if (!row->victim)
		*row = named;
	row->ns += by->ns;
	if (by->ns > row->longest_ns && by->disk)
		row->disk = *by->disk;
	row->longest_ns = MAX(row->longest_ns, by->ns);
	return 0;
}

static int note_longest(struct longest_wait *longest, const struct stall *stall)
{
	if (stall->duration_ns <= longest->ns)
		return 0;
	longest->ns = stall->duration_ns;
	longest->pid = stall->operation->task->pid;
	longest->type = stall->operation->type;
	return copy_text(&longest->path, path_of(stall->operation)) ?:
		       copy_text(&longest->detail, *stall->detail ? stall->detail : NULL);
}

int waiting_add_stall(struct waiting *waiting, const struct stall *stall)
{
	struct program *program;
	uint64_t *disk_ns;
	int error;

	if (!stall->selected || !stall->operation || stall->repeated)
		return 0;
	error = find_program(waiting, stall->operation->task, &program);
	if (error || !program)
		return error;
	for (unsigned int i = 0; !error && i < stall->by_count; i++)
		error = add_blame(waiting, program, stall, &stall->by[i]);
	if (error || (stall->operation->reason_ns[REASON_SERVER] && is_start_up(stall->operation)))
		return error;
	program->reason_ns[stall->reason] += stall->duration_ns;
	if (stall->request && (stall->reason == REASON_DEVICE || stall->reason == REASON_QUEUE)) {
		disk_ns = map_find_or_add(&waiting->disk_ns,
					  key_with(device_key(stall->request->disk), stall->reason),
					  sizeof(*disk_ns));
		if (!disk_ns)
			return -ENOMEM;
		*disk_ns += stall->duration_ns;
	}
	return note_longest(&program->longest[stall->reason], stall);
}

int waiting_add_refault(struct waiting *waiting, const struct refault *refault)
{
	struct program *program;
	int error = find_program(waiting, refault->task, &program);

	if (error || !program)
		return error;
	program->refault_pages += refault->pages;
	if (!refault->limit_bytes)
		return 0;
	program->limited_pages += refault->pages;
	program->limit_bytes = refault->limit_bytes;
	return copy_text(&program->limit_cgroup, refault->cgroup);
}

int waiting_add_request(struct waiting *waiting, const struct request *request)
{
	for (unsigned int i = 0; i < request->all_part_count; i++) {
		const struct request_part *part = &request->parts[i];
		const struct task *owner = part->origin;
		struct program *program = NULL;

		/* Pages may have been dirtied before the trace, or outside its filters. */
		if (!owner && part->class == CLASS_WRITEBACK && part->submitter &&
		    !part->submitter->kernel_thread)
			owner = part->submitter;
		if (owner && find_program(waiting, owner, &program))
			return -ENOMEM;
		if (!program)
			continue;
		program->disk_bytes += part->bytes;
		/* Other data may be direct, and leave the cache alone. */
		if (part->class == CLASS_READAHEAD || part->class == CLASS_WRITEBACK)
			program->cached_bytes += part->bytes;
	}
	return 0;
}

uint64_t waiting_for_disk(const struct waiting *waiting, const struct device *disk,
			  enum wait_reason reason)
{
	const uint64_t *ns = map_get(&waiting->disk_ns, key_with(device_key(disk), reason));

	return ns ? *ns : 0;
}

static int largest_first(const void *left, const void *right)
{
	const struct blame_row *a = *(const struct blame_row *const *)left;
	const struct blame_row *b = *(const struct blame_row *const *)right;

	return COMPARE(b->ns, a->ns)			     ?:
		       COMPARE(a->victim_pid, b->victim_pid) ?:
		       COMPARE(a->pid, b->pid)		     ?:
							       COMPARE(a->reason, b->reason);
}

int waiting_finish(struct waiting *waiting)
{
	size_t count = waiting->rows.count, cursor = 0;
	struct blame_row **rows = calloc(count + 1, sizeof(void *));

	if (!rows)
		return out_of_memory();
	waiting->ranked = rows;
	for (size_t i = 0; i < count; i++)
		rows[i] = map_next(&waiting->rows, &cursor);
	qsort(rows, count, sizeof(void *), largest_first);
	while (count--) {
		rows[count]->next = rows[count]->victim->first_row;
		rows[count]->victim->first_row = rows[count];
	}
	return 0;
}

static void free_program(void *pointer)
{
	struct program *program = pointer;

	for (int reason = 0; reason < REASONS; reason++) {
		free(program->longest[reason].path);
		free(program->longest[reason].detail);
	}
	free(program->cgroup);
	free(program->metadata_directory);
	free(program->limit_cgroup);
	free(program);
}

void waiting_free(struct waiting *waiting)
{
	map_free(&waiting->programs, free_program);
	free(waiting->ranked);
	map_free(&waiting->rows, free);
	map_free(&waiting->disk_ns, free);
}
