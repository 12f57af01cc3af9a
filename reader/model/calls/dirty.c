// SPDX-License-Identifier: GPL-2.0
#include "model/calls/dirty.h"

#include "model/calls/cache.h"
#include "model/calls/memory.h"

static bool is_tracked(const struct model *model, const struct open_operation *write)
{
	return write->data->on_disk && write->view.has_offset && !operation_is_direct(write) &&
	       !model->classic && (model->info.layers & IOTRACE_LAYER_BLOCK);
}

/* These often ask for far more than they will write. */
static bool is_copy(const struct open_operation *write)
{
	return write->view.via >= IOTRACE_VIA_SPLICE &&
	       write->view.via <= IOTRACE_VIA_COPY_FILE_RANGE;
}

static struct span asked_pages(const struct model *model, const struct open_operation *write)
{
	return pages_of(model, write->view.offset, write->view.size);
}

static void claim(struct model *model, const struct open_operation *write, struct span pages)
{
	const struct cause cause = { write->task, write->view.id, write->view.start_ns };

	remember_pages(model, write->data, &write->data->dirty, pages, &cause);
}

static void disclaim(struct model *model, const struct open_operation *write, struct span pages)
{
	struct inode *inode = write->data;
	const struct range *range;

	while ((range = ranges_find(&inode->dirty, pages))) {
		struct span common = span_common(range->span, pages);

		if (range->cause.op_id == write->view.id)
			forget_pages(model, inode, &inode->dirty, common);
		pages.first = common.end;
	}
}

/* The offset of an append is the file's size as it began, which another may be about to change. */
static void doubt_racing_appends(struct model *model, struct open_operation *write)
{
	list_for_each(node, &write->data->operations) {
		struct open_operation *other = container_of(node, struct open_operation, on_inode);

		if (other == write || !other->appends)
			continue;
		if (other->view.has_offset)
			disclaim(model, other, asked_pages(model, other));
		other->view.has_offset = false;
		write->view.has_offset = false;
	}
}

/* At the beginning, since writeback may not wait for the end. */
void dirty_begin_write(struct model *model, struct open_operation *write)
{
	if (write->appends)
		doubt_racing_appends(model, write);
	if (is_tracked(model, write) && !is_copy(write))
		claim(model, write, asked_pages(model, write));
}

void dirty_end_write(struct model *model, struct open_operation *write)
{
	const struct operation *view = &write->view;
	struct span written;

	if (!view->has_result || !is_tracked(model, write))
		return;
	written = pages_of(model, view->offset, MAX(view->result, 0));
	if (is_copy(write))
		claim(model, write, written);
	else if ((uint64_t)view->result != view->size)
		disclaim(model, write, (struct span){ written.end, asked_pages(model, write).end });
}

/* Writes that are under way keep their pages, whoever dirtied the folio around them. */
static void restore_claims(struct model *model, struct inode *inode, struct span folio)
{
	list_for_each(node, &inode->operations) {
		struct open_operation *write = container_of(node, struct open_operation, on_inode);

		if (write->view.type == OP_WRITE && is_tracked(model, write) && !is_copy(write))
			claim(model, write, span_common(folio, asked_pages(model, write)));
	}
}

static void on_folio(struct model *model, struct thread *thread, struct inode *inode,
		     struct span folio)
{
	struct open_operation *operation = thread_activity(thread, true);
	struct cause cause = { thread->task, 0, model->now };

	if (operation && operation->view.type == OP_WRITE && operation->data == inode) {
		struct span written = span_common(folio, asked_pages(model, operation));

		if (is_tracked(model, operation) && !span_is_empty(written)) {
			claim(model, operation, written);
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
	remember_pages(model, inode, &inode->dirty, folio, &cause);
	restore_claims(model, inode, folio);
}

void dirty_on_folio(struct model *model, const struct iotrace_record *record)
{
	struct span folio = pages_of(model, record->extent.offset, record->extent.bytes);
	struct thread *thread = thread_of(model, record);
	struct file_key key = extent_key(record);
	struct inode *inode = thread ? inode_find_or_add(model, &key) : NULL;

	if (!inode)
		return;
	/* With no write calls to go by, this is all that shows a fetched page being overwritten. */
	if (!(model->info.layers & IOTRACE_LAYER_VFS) && folio.end - folio.first == 1)
		cache_discard(model, inode, folio);
	if ((model->info.layers & IOTRACE_LAYER_BLOCK) && !inode->own)
		on_folio(model, thread, inode, folio);
	inode_put(model, inode);
}

void dirty_forget(struct model *model, struct inode *inode)
{
	if (!inode)
		return;
	inode_get(inode);
	cache_discard(model, inode, ALL_PAGES);
	forget_pages(model, inode, &inode->dirty, ALL_PAGES);
	inode->forgot_fetches = false;
	inode_put(model, inode);
}
