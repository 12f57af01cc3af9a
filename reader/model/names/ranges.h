/* SPDX-License-Identifier: GPL-2.0 */
/* Pages of one file that are each someone's doing: dirtied, or fetched and not yet used. */
#ifndef MODEL_NAMES_RANGES_H
#define MODEL_NAMES_RANGES_H

#include "model/join.h"

struct known_task;

struct cause {
	struct known_task *task;
	uint64_t op_id; /* 0 if none */
	uint64_t time;
};

struct range {
	struct span span;
	struct cause cause; /* holds a reference to the task */
	struct range *child[2];
};

/* Ranges never overlap. Starts zeroed. */
struct range_set {
	struct range *root;
	size_t count;
};

static inline bool span_is_empty(struct span span)
{
	return span.first >= span.end;
}

static inline struct span span_common(struct span a, struct span b)
{
	return (struct span){ a.first > b.first ? a.first : b.first,
			      a.end < b.end ? a.end : b.end };
}

/* The first range that has a page of @span, or NULL. Any change to the set ends its life. */
const struct range *ranges_find(struct range_set *set, struct span span);
/* These return false if memory ran out. */
bool ranges_set(struct range_set *set, struct span span, const struct cause *cause);
bool ranges_erase(struct range_set *set, struct span span);

#endif
