// SPDX-License-Identifier: GPL-2.0
#include "model/block/waiters.h"

#include "model/calls/users.h"

static void notify_waiter(struct blocks *blocks, struct open_operation *operation,
			  const struct request *request, enum wait_link link)
{
	if (!operation || !operation->awaits || !operation->selected ||
	    operation->last_waited_for == request->id)
		return;
	operation->last_waited_for = request->id;
	operation->waited_in_selection |= !!request->part_count;
	NOTIFY_IF(blocks->join, request->part_count, wait, &operation->view, request, link);
}

struct overlap {
	struct blocks *blocks;
	const struct request *request;
};

/* A read waits for its pages, and an fsync for its file's, whoever submitted them. */
static void notify_user(struct open_operation *operation, void *context)
{
	const struct overlap *overlap = context;

	if (overlap->request->op == IOTRACE_OP_READ ? !span_is_empty(operation->asked) :
						      operation->view.type == OP_FSYNC)
		notify_waiter(overlap->blocks, operation, overlap->request, WAIT_OVERLAPPED);
}

/* Nothing says which commit or flush a call is waiting for, so take all those of its device. */
static void notify_syncers(struct blocks *blocks, const struct request *request,
			   const struct piece *piece)
{
	list_for_each(struct open_operation, operation, &blocks->calls->syncing, syncing) {
		uint32_t dev = operation->data->file.key.dev;
		const struct known_device *device = map_get(&blocks->names->devices, dev);

		if (dev == piece->top_dev || (piece->class == CLASS_FLUSH && device &&
					      device->device.disk == request->disk->dev))
			notify_waiter(blocks, operation, request, WAIT_OVERLAPPED);
	}
}

void waiters_notify(struct blocks *blocks, const struct request *request,
		    const struct pieces *pieces)
{
	pieces_for_each(piece, pieces)
		if (piece->waiter_id)
			notify_waiter(blocks,
				      map_get(&blocks->calls->operations_by_id, piece->waiter_id),
				      request, WAIT_CAUSED);
	pieces_for_each(piece, pieces) {
		/* In ordered mode, a commit first writes the data that it refers to. */
		bool for_commit = piece->submitter && piece->submitter->journal;

		if (piece->inode && piece->has_file_offset)
			users_visit(blocks->calls, piece->inode,
				    pages_of(blocks->join, piece->file_offset, piece->bytes),
				    notify_user, &(struct overlap){ blocks, request });
		if (piece->class == CLASS_JOURNAL || piece->class == CLASS_FLUSH || for_commit)
			notify_syncers(blocks, request, piece);
	}
}
