// SPDX-License-Identifier: GPL-2.0
/* A top-down splay tree: files are mostly used in order, and then each step takes constant time. */
#include "model/names/ranges.h"

#include <stdlib.h>

#include "model/names/names.h"

enum {
	BEFORE,
	AFTER
};

/* Which side of @range the page lies on; -1 if within. */
static int side_of(const struct range *range, uint64_t page)
{
	return page < range->span.first ? BEFORE : page >= range->span.end ? AFTER : -1;
}

/* Brings to the root the range that holds @page, or else a neighbour of that page. */
static struct range *splay(struct range *root, uint64_t page)
{
	struct range *trees[2] = { NULL, NULL }, **hooks[2] = { &trees[BEFORE], &trees[AFTER] };
	int side;

	if (!root)
		return NULL;
	while ((side = side_of(root, page)) >= 0 && root->child[side]) {
		struct range *child = root->child[side];

		if (side_of(child, page) == side) {
			root->child[side] = child->child[!side];
			child->child[!side] = root;
			root = child;
			if (!root->child[side])
				break;
		}
		*hooks[!side] = root;
		hooks[!side] = &root->child[side];
		root = root->child[side];
	}
	*hooks[BEFORE] = root->child[BEFORE];
	*hooks[AFTER] = root->child[AFTER];
	root->child[BEFORE] = trees[BEFORE];
	root->child[AFTER] = trees[AFTER];
	return root;
}

/* Leaves what it finds at the root. */
static struct range *find(struct range_set *set, struct span span)
{
	struct range *root = span_is_empty(span) ? NULL : splay(set->root, span.first);

	if (!root)
		return NULL;
	if (root->span.end <= span.first && root->child[AFTER]) {
		struct range *next = splay(root->child[AFTER], span.first);

		root->child[AFTER] = NULL;
		next->child[BEFORE] = root;
		root = next;
	}
	set->root = root;
	return span_is_empty(span_common(root->span, span)) ? NULL : root;
}

const struct range *ranges_find(struct range_set *set, struct span span)
{
	return find(set, span);
}

/* @span is free. */
static bool insert(struct range_set *set, struct span span, const struct cause *cause)
{
	struct range *range = malloc(sizeof(*range)), *root;

	if (!range)
		return false;
	*range = (struct range){ .span = span, .cause = *cause };
	task_get(cause->task);
	root = splay(set->root, span.first);
	if (root) {
		int side = span.first < root->span.first ? BEFORE : AFTER;

		range->child[side] = root->child[side];
		range->child[!side] = root;
		root->child[side] = NULL;
	}
	set->root = range;
	set->count++;
	return true;
}

static void remove_root(struct range_set *set)
{
	struct range *range = set->root;

	set->root = splay(range->child[BEFORE], range->span.first);
	if (set->root)
		set->root->child[AFTER] = range->child[AFTER];
	else
		set->root = range->child[AFTER];
	set->count--;
	task_put(range->cause.task);
	free(range);
}

bool ranges_erase(struct range_set *set, struct span span)
{
	struct range *range;

	while ((range = find(set, span))) {
		struct span after = { span.end, range->span.end };

		if (range->span.first < span.first) {
			range->span.end = span.first;
			if (!span_is_empty(after))
				return insert(set, after, &range->cause);
		} else if (!span_is_empty(after)) {
			range->span = after;
		} else {
			remove_root(set);
		}
	}
	return true;
}

static bool has_cause(const struct range *range, const struct cause *cause)
{
	return range && range->cause.task == cause->task && range->cause.op_id == cause->op_id;
}

bool ranges_set(struct range_set *set, struct span span, const struct cause *cause)
{
	struct range *range = find(set, span);

	if (span_is_empty(span) || (has_cause(range, cause) && range->span.first <= span.first &&
				    range->span.end >= span.end))
		return true;
	if (range && !ranges_erase(set, span))
		return false;
	range = span.first ? find(set, (struct span){ span.first - 1, span.first }) : NULL;
	if (!has_cause(range, cause))
		return insert(set, span, cause);
	range->span.end = span.end;
	return true;
}
