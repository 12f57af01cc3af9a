// SPDX-License-Identifier: GPL-2.0
/*
 * A user of up to 2^level pages is filed under the block of that size in which it begins. It can
 * reach into the next block and no further, so a search looks one block back on each level.
 */
#include "model/calls/users.h"

#define USERS_UNINDEXED_MAX 16
#define LEVEL_MIN 4

static unsigned int level_of(struct span pages)
{
	uint64_t last = span_is_empty(pages) ? 0 : pages.end - pages.first - 1;

	return MIN(64 - __builtin_clzll(last | ((1 << LEVEL_MIN) - 1)), 63);
}

static uint64_t key_of(const struct inode *inode, unsigned int level, uint64_t block)
{
	return ((uintptr_t)inode + level) * 0x9e3779b97f4a7c15ULL + block;
}

static uint64_t key_for(const struct open_operation *operation)
{
	unsigned int level = level_of(operation->uses);

	return key_of(operation->data, level, operation->uses.first >> level);
}

static struct open_operation *next_in_ring(const struct open_operation *operation)
{
	return container_of(operation->same_key.next, struct open_operation, same_key);
}

/* Those under one key form a ring with no head. */
static noinline void add_to_index(struct calls *calls, struct open_operation *operation)
{
	struct open_operation *first = map_get(&calls->users, key_for(operation));

	operation->data->user_levels |= 1ULL << level_of(operation->uses);
	if (first)
		list_append(&first->same_key, &operation->same_key);
	else if (join_put(calls->join, &calls->users, key_for(operation), operation))
		list_init(&operation->same_key);
}

static noinline void remove_from_index(struct calls *calls, struct open_operation *operation)
{
	struct open_operation *next = next_in_ring(operation);

	list_remove(&operation->same_key);
	if (next == operation)
		map_remove(&calls->users, key_for(operation));
	else if (map_get(&calls->users, key_for(operation)) == operation)
		join_put(calls->join, &calls->users, key_for(operation), next);
}

void users_add(struct calls *calls, struct open_operation *operation, struct span pages)
{
	struct inode *inode = operation->data;

	users_remove(calls, operation);
	operation->uses = pages;
	list_append(&inode->users, &operation->on_inode);
	inode->user_count++;
	if (operation->appends) {
		inode->append_count++;
		inode->latest_append = operation;
	}
	if (unlikely(inode->user_levels))
		add_to_index(calls, operation);
	else if (unlikely(inode->user_count > USERS_UNINDEXED_MAX))
		list_for_each(struct open_operation, each, &inode->users, on_inode)
			add_to_index(calls, each);
}

void users_remove(struct calls *calls, struct open_operation *operation)
{
	struct inode *inode = operation->data;

	if (likely(!operation->on_inode.next))
		return;
	list_remove(&operation->on_inode);
	if (operation->same_key.next)
		remove_from_index(calls, operation);
	inode->append_count -= operation->appends;
	if (inode->latest_append == operation)
		inode->latest_append = NULL;
	if (!--inode->user_count)
		inode->user_levels = 0;
}

static bool uses_any(const struct open_operation *operation, const struct inode *inode,
		     struct span pages)
{
	return operation->data == inode && !span_is_empty(span_common(operation->uses, pages));
}

static void visit_level(struct calls *calls, struct inode *inode, unsigned int level,
			struct span pages, user_visitor *visit, void *context)
{
	for (uint64_t block = MAX(pages.first >> level, 1) - 1; block <= (pages.end - 1) >> level;
	     block++) {
		struct open_operation *first = map_get(&calls->users, key_of(inode, level, block));
		struct open_operation *each = first;

		if (!first)
			continue;
		do {
			if (uses_any(each, inode, pages))
				visit(each, context);
			each = next_in_ring(each);
		} while (each != first);
	}
}

void users_visit(struct calls *calls, struct inode *inode, struct span pages, user_visitor *visit,
		 void *context)
{
	if (span_is_empty(pages))
		return;
	if (inode->user_levels && (pages.end - pages.first) >> LEVEL_MIN < inode->user_count) {
		for (uint64_t levels = inode->user_levels; levels; levels &= levels - 1)
			visit_level(calls, inode, __builtin_ctzll(levels), pages, visit, context);
		return;
	}
	list_for_each(struct open_operation, each, &inode->users, on_inode) {
		if (uses_any(each, inode, pages))
			visit(each, context);
	}
}

void operation_set_data(struct calls *calls, struct open_operation *operation, struct inode *data)
{
	bool listed = operation->on_inode.next;

	if (operation->data == data)
		return;
	users_remove(calls, operation);
	inode_put(calls->names, operation->data);
	operation->data = inode_get(data);
	if (listed)
		users_add(calls, operation, operation->uses);
}
