// SPDX-License-Identifier: GPL-2.0
#include "model/calls/memory.h"

#include "util/message.h"

static void account(struct model *model, struct inode *inode, size_t added, bool succeeded)
{
	bool has_ranges = inode->dirty.count || inode->fetched.count;

	model->range_count += added;
	if (!succeeded && !model->error)
		model->error = out_of_memory();
	if (has_ranges && !inode->with_ranges.next) {
		list_append(&model->inodes_with_ranges, &inode->with_ranges);
		inode->references++;
	} else if (!has_ranges && inode->with_ranges.next) {
		list_remove(&inode->with_ranges);
		inode->references--;
	}
}

void remember_pages(struct model *model, struct inode *inode, struct range_set *set,
		    struct span pages, const struct cause *cause)
{
	size_t before = set->count;
	bool succeeded = ranges_set(set, pages, cause);

	account(model, inode, set->count - before, succeeded);
}

void forget_pages(struct model *model, struct inode *inode, struct range_set *set,
		  struct span pages)
{
	size_t before = set->count;
	bool succeeded = ranges_erase(set, pages);

	account(model, inode, set->count - before, succeeded);
}

void memory_enforce_limit(struct model *model)
{
	while (model->range_count > model->limit) {
		struct inode *inode = inode_get(
			container_of(model->inodes_with_ranges.next, struct inode, with_ranges));
		struct range_set *set = inode->fetched.count ? &inode->fetched : &inode->dirty;

		inode->forgot_fetches |= set == &inode->fetched;
		forget_pages(model, inode, set, ranges_find(set, ALL_PAGES)->span);
		model->totals.forgotten++;
		inode_put(model, inode);
	}
}
