// SPDX-License-Identifier: GPL-2.0
#include "model/calls/dirty.h"

#include "model/calls/cache.h"
#include "model/calls/memory.h"
#include "model/calls/users.h"

static bool is_tracked(const struct calls *calls, const struct open_operation *write)
{
	return write->data->on_disk && write->view.has_offset && !operation_is_direct(write) &&
	       !calls->join->classic && (calls->join->info.layers & IOTRACE_LAYER_BLOCK);
}

/* These often ask for far more than they will write. */
static bool is_copy(const struct open_operation *write)
{
	return write->view.via >= IOTRACE_VIA_SPLICE &&
	       write->view.via <= IOTRACE_VIA_COPY_FILE_RANGE;
}

static struct span asked_pages(const struct calls *calls, const struct open_operation *write)
{
	return pages_of(calls->join, write->view.offset, write->view.size);
}

static void assign_pages(struct calls *calls, const struct open_operation *write, struct span pages)
{
	const struct cause cause = { write->task, write->view.id, write->view.start_ns };

	remember_pages(calls, write->data, &write->data->dirty, pages, &cause);
}

static void unassign_pages(struct calls *calls, const struct open_operation *write,
			   struct span pages)
{
	struct inode *inode = write->data;
	const struct range *range;

	while ((range = ranges_find(&inode->dirty, pages))) {
		struct span common = span_common(range->span, pages);

		if (range->cause.op_id == write->view.id)
			forget_pages(calls, inode, &inode->dirty, common);
		pages.first = common.end;
	}
}

/* The offset of an append is the file's size as it began, which another may be about to change. */
static void doubt_racing_appends(struct calls *calls, struct open_operation *write)
{
	struct open_operation *other = write->data->latest_append;

	if (write->data->append_count == !!write->on_inode.next)
		return;
	write->view.has_offset = false;
	/* Any before the latest lost their offsets when that began. */
	if (!other || other == write || !other->view.has_offset)
		return;
	unassign_pages(calls, other, asked_pages(calls, other));
	other->view.has_offset = false;
}

/* At the beginning, since writeback may not wait for the end. */
void dirty_begin_write(struct calls *calls, struct open_operation *write)
{
	if (write->appends)
		doubt_racing_appends(calls, write);
	if (is_tracked(calls, write) && !is_copy(write))
		assign_pages(calls, write, asked_pages(calls, write));
}

void dirty_end_write(struct calls *calls, struct open_operation *write)
{
	const struct operation *view = &write->view;
	struct span written;

	if (!view->has_result || view->cloned || !is_tracked(calls, write))
		return;
	written = pages_of(calls->join, view->offset, MAX(view->result, 0));
	if (is_copy(write))
		assign_pages(calls, write, written);
	else if ((uint64_t)view->result != view->size)
		unassign_pages(calls, write,
			       (struct span){ written.end, asked_pages(calls, write).end });
}

struct dirtied {
	struct calls *calls;
	struct span folio;
};

/* A write that is under way keeps its pages, whoever dirtied the folio around them. */
static void reassign_to_write(struct open_operation *write, void *context)
{
	const struct dirtied *dirtied = context;

	if (write->view.type == OP_WRITE && is_tracked(dirtied->calls, write) && !is_copy(write))
		assign_pages(dirtied->calls, write, span_common(dirtied->folio, write->uses));
}

static void on_folio(struct calls *calls, struct thread *thread, struct inode *inode,
		     struct span folio)
{
	struct open_operation *operation = thread_activity(thread, true);
	struct cause cause = { thread->task, 0, calls->join->now };

	if (operation && operation->view.type == OP_WRITE && operation->data == inode) {
		struct span written = span_common(folio, asked_pages(calls, operation));

		if (is_tracked(calls, operation) && !span_is_empty(written)) {
			assign_pages(calls, operation, written);
			return;
		}
		/* Where in a large folio it wrote cannot be known, and others may write there too. */
		if (operation->appends && folio.end - folio.first > 1)
			return;
	}
	if (operation && operation->awaits) {
		cause.task = operation->task;
		cause.op_id = operation->view.id;
	}
	remember_pages(calls, inode, &inode->dirty, folio, &cause);
	users_visit(calls, inode, folio, reassign_to_write, &(struct dirtied){ calls, folio });
}

void dirty_on_folio(struct calls *calls, struct cpu_state *cpu, const struct iotrace_record *record)
{
	struct span folio = pages_of(calls->join, record->extent.offset, record->extent.bytes);
	struct thread *thread = thread_of(calls, record);
	struct file_key key = extent_key(record);
	struct inode *inode = thread ? inode_find_or_add(calls->names, &key) : NULL;

	if (!inode)
		return;
	/* With no write calls to go by, this is all that shows a fetched page being overwritten. */
	if (!(calls->join->info.layers & IOTRACE_LAYER_VFS) && folio.end - folio.first == 1)
		cache_discard(calls, inode, folio);
	if ((calls->join->info.layers & IOTRACE_LAYER_BLOCK) && !inode->own &&
	    !thread->task->worker)
		on_folio(calls, thread, inode, folio);
	inode_put(calls->names, inode);
}

void dirty_forget(struct calls *calls, struct inode *inode)
{
	if (!inode)
		return;
	inode_get(inode);
	cache_discard(calls, inode, ALL_PAGES);
	forget_pages(calls, inode, &inode->dirty, ALL_PAGES);
	inode->forgot_fetches = false;
	inode_put(calls->names, inode);
}

void dirty_on_forget(struct calls *calls, struct cpu_state *cpu,
		     const struct iotrace_record *record)
{
	struct file_key key = extent_key(record);

	dirty_forget(calls, inode_find(calls->names, &key));
}
