// SPDX-License-Identifier: GPL-2.0
/*
 * A metadata call begins before its file is known, so whether the filters keep it is a guess until it
 * ends. Observers hear of its beginning only then.
 */
#include "model/calls/meta.h"

#include "model/calls/operations.h"

static const enum operation_type types[IOTRACE_VIAS] = {
/* clang-format off */
#define META_CALL(name, type) \
	[IOTRACE_VIA_##name] = OP_##type,
/* clang-format on */
#include <meta_calls.h>
#undef META_CALL
};

static bool passes_but_for_file(const struct calls *calls, const struct open_operation *call)
{
	return call->task->selected && in_time_range(calls->join, call->view.start_ns);
}

static bool passes_by_file(const struct calls *calls, const struct open_operation *call)
{
	const struct selection *selection = calls->join->selection;

	/* sync() is a call on every device. */
	if (!call->view.file)
		return !filters_paths(calls->join) &&
		       (call->view.type == OP_SYNC || !selection->devices.count);
	return call->file->selected || (call->new_file && call->new_file->selected);
}

static void set_file(struct calls *calls, struct open_operation *call, struct known_file *file)
{
	struct known_file *earlier = call->file;

	call->file = file_get(file);
	call->view.file = &file->file;
	operation_set_data(calls, call, file->inode);
	file_put(calls->names, earlier);
}

static void set_new_file(struct calls *calls, struct open_operation *call, struct known_file *file)
{
	struct known_file *earlier = call->new_file;

	call->new_file = file_get(file);
	call->has_extras = true;
	call->view.new_file = &file->file;
	file_put(calls->names, earlier);
}

static void on_target(struct calls *calls, struct open_operation *call, struct known_file *file,
		      bool is_new_name)
{
	if (!file)
		return;
	if (is_new_name)
		set_new_file(calls, call, file);
	else
		set_file(calls, call, file);
	/* While its lookup goes on, it has a path and no device. */
	call->selected = passes_but_for_file(calls, call) &&
			 (call->waited_in_selection || passes_by_file(calls, call) ||
			  (!file->file.key.dev && file->inode->path_selected));
	if (operation_traits[call->view.type].syncs && !call->syncing.next)
		list_append(&calls->syncing, &call->syncing);
}

void meta_end(struct calls *calls, struct thread *thread, const struct iotrace_record *record)
{
	struct open_operation *call = thread->meta;
	bool withdrawn = record->flags & IOTRACE_CALL_WITHDRAWN;
	struct operation *view = &call->view;

	/* The kernel's own calls within it have no ends of their own. */
	operations_leave(calls, thread);
	view->has_result = !(record->flags & IOTRACE_CALL_NO_VALUE);
	view->result = record->call.result;
	view->has_latency = true;
	view->latency_ns = calls->join->now + record->call.latency - view->start_ns;
	calls->join->totals.meta_calls += !withdrawn;
	/* Observers know of one that has waited for a request, and so must see it end. */
	call->selected = call->waited_in_selection ||
			 (!withdrawn && passes_but_for_file(calls, call) &&
			  passes_by_file(calls, call));
	thread->meta_rejected = !call->selected;
	if (view->has_result && !view->result && view->file && call->new_file)
		files_rename(call->file, call->new_file, view->type == OP_RENAME);
	operation_end(calls, call);
}

void meta_on_call(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct thread *thread = thread_of(calls, record);
	struct operation_arguments arguments = {
		.via = record->kind,
		.offset = record->call.offset,
		.size = record->call.size,
		.open_flags = record->call.open_flags,
		.has_offset = !(record->flags & IOTRACE_CALL_NO_OFFSET),
	};
	struct open_operation *call;

	if (!thread || record->kind <= IOTRACE_VIA_META || record->kind >= IOTRACE_VIAS)
		return;
	arguments.type = record->flags & IOTRACE_CALL_ON_DIRECTORY ? OP_RMDIR : types[record->kind];
	operations_leave(calls, thread);
	if (thread->meta)
		operation_end(calls, thread->meta);
	call = operation_new(calls, thread, NULL, &arguments);
	if (!call)
		return;
	/* It names its path before it sleeps, so a path filter need not guess. */
	call->selected = passes_but_for_file(calls, call) && !filters_paths(calls->join);
	call->awaits = true;
	call->thread = thread;
	thread->meta = call;
	thread->meta_rejected = false;
	list_append(&calls->operations, &call->by_age);
	if (!(record->flags & IOTRACE_CALL_NO_FILE))
		on_target(calls, call, file_in_slot(cpu, record->call.file), false);
	if (record->flags & IOTRACE_CALL_ENDED)
		meta_end(calls, thread, record);
}

void meta_on_target(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct thread *thread = thread_of(calls, record);

	if (thread && thread->meta)
		on_target(calls, thread->meta, file_in_slot(cpu, record->call.file), record->kind);
}

struct open_operation *meta_continue(struct calls *calls, struct thread *thread,
				     struct known_file *file, const struct iotrace_record *record)
{
	struct open_operation *call = thread->meta;
	struct operation *view = &call->view;

	if (!(record->flags & IOTRACE_CALL_LOOKED_UP) || record->type != IOTRACE_OPEN ||
	    view->type != OP_OPEN) {
		operation_end(calls, call);
		return NULL;
	}
	operation_detach(call);
	list_remove(&call->by_age);
	set_file(calls, call, file);
	view->via = IOTRACE_VIA_PLAIN;
	view->open_flags = record->call.open_flags;
	view->lookup_ns = calls->join->now - view->start_ns;
	/* The VFS log must have the lines that it would have without this layer. */
	call->selected = thread->task->selected && file->selected &&
			 in_time_range(calls->join, calls->join->now);
	if (call->selected)
		NOTIFY(calls->join, operation_begin, view);
	return call;
}
