// SPDX-License-Identifier: GPL-2.0
#include "model/block/flushes.h"

/* Only a damaged trace has more waiting than a disk can have requests. */
#define WAITERS_MAX 4096
#define QUEUES_MAX 1024

struct flush_queue {
	struct list on_disk;
	uint32_t number;
	struct pieces waiters;
};

static struct flush_queue *find_queue(struct known_device *disk, uint32_t number)
{
	list_for_each(struct flush_queue, queue, &disk->flush_waiters, on_disk) {
		if (queue->number == number % QUEUES_MAX)
			return queue;
	}
	return NULL;
}

static void free_queue(struct blocks *blocks, struct flush_queue *queue)
{
	list_remove(&queue->on_disk);
	pieces_free(blocks, &queue->waiters);
	free(queue);
}

void flush_add_waiter(struct blocks *blocks, struct known_device *disk, uint32_t number,
		      const struct piece *piece)
{
	struct flush_queue *queue = find_queue(disk, number);
	struct piece waiter = *piece;

	if (!queue) {
		queue = join_allocate(blocks->join, sizeof(*queue));
		if (!queue)
			return;
		queue->number = number % QUEUES_MAX;
		list_append(&disk->flush_waiters, &queue->on_disk);
	}
	waiter.class = CLASS_FLUSH;
	waiter.bytes = 0;
	waiter.inode = NULL;
	waiter.has_file_offset = false;
	if (queue->waiters.count < WAITERS_MAX)
		pieces_add(blocks, &queue->waiters, &waiter);
}

void flush_take_waiters(struct blocks *blocks, struct known_device *disk, uint32_t number,
			struct pieces *pieces)
{
	struct flush_queue *queue = find_queue(disk, number);

	if (!queue)
		return;
	pieces_for_each(waiter, &queue->waiters)
		pieces_add(blocks, pieces, waiter);
	free_queue(blocks, queue);
}

void flushes_visit(const struct blocks *blocks,
		   void (*visit)(const struct known_device *disk, uint32_t queue,
				 const struct pieces *waiters, void *context),
		   void *context)
{
	struct known_device *disk;

	map_for_each(disk, &blocks->names->devices) {
		list_for_each(struct flush_queue, queue, &disk->flush_waiters, on_disk)
			visit(disk, queue->number, &queue->waiters, context);
	}
}

void flushes_free(struct blocks *blocks)
{
	struct known_device *disk;

	map_for_each(disk, &blocks->names->devices) {
		for (struct list *node = disk->flush_waiters.next, *next;
		     node != &disk->flush_waiters; node = next) {
			next = node->next;
			free_queue(blocks, container_of(node, struct flush_queue, on_disk));
		}
	}
}
