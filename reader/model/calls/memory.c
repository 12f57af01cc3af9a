// SPDX-License-Identifier: GPL-2.0
#include "model/calls/memory.h"

static void account(struct calls *calls, struct inode *inode, size_t added, bool succeeded)
{
	bool has_ranges = inode->dirty.count || inode->fetched.count;

	calls->range_count += added;
	join_check(calls->join, succeeded);
	if (has_ranges && !inode->with_ranges.next) {
		list_append(&calls->inodes_with_ranges, &inode->with_ranges);
		inode->references++;
	} else if (!has_ranges && inode->with_ranges.next) {
		list_remove(&inode->with_ranges);
		inode->references--;
	}
}

void remember_pages(struct calls *calls, struct inode *inode, struct range_set *set,
		    struct span pages, const struct cause *cause)
{
	size_t before = set->count;
	bool succeeded = ranges_set(set, pages, cause);

	account(calls, inode, set->count - before, succeeded);
}

void forget_pages(struct calls *calls, struct inode *inode, struct range_set *set,
		  struct span pages)
{
	size_t before = set->count;
	bool succeeded = ranges_erase(set, pages);

	account(calls, inode, set->count - before, succeeded);
}

void memory_enforce_limit(struct calls *calls)
{
	while (calls->range_count > calls->join->limit) {
		struct inode *inode = inode_get(
			container_of(calls->inodes_with_ranges.next, struct inode, with_ranges));
		struct range_set *set = inode->fetched.count ? &inode->fetched : &inode->dirty;

		inode->forgot_fetches |= set == &inode->fetched;
		forget_pages(calls, inode, set, ranges_find(set, ALL_PAGES)->span);
		calls->join->totals.forgotten++;
		inode_put(calls->names, inode);
	}
}
