/* SPDX-License-Identifier: GPL-2.0 */
/* Circular lists threaded through their members. A zeroed node is on no list. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>

#include "util/macros.h"

struct list {
	struct list *next, *previous;
};

static inline void list_init(struct list *head)
{
	head->next = head;
	head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

static inline void list_append(struct list *head, struct list *node)
{
	node->next = head;
	node->previous = head->previous;
	head->previous->next = node;
	head->previous = node;
}

static inline void list_remove(struct list *node)
{
	if (!node->next)
		return;
	node->next->previous = node->previous;
	node->previous->next = node->next;
	*node = (struct list){ 0 };
}

/* What holds @node at @offset, or NULL at the end. */
static inline void *list_entry(const struct list *head, struct list *node, size_t offset)
{
	return node == head ? NULL : (char *)node - offset;
}

#define list_for_each(type, entry, head, member)                                                  \
	for (typeof(type) *entry = list_entry(head, (head)->next, offsetof(type, member)); entry; \
	     entry = list_entry(head, entry->member.next, offsetof(type, member)))

#endif
