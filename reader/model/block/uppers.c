// SPDX-License-Identifier: GPL-2.0
/*
 * A bio of up to 2^level sectors is kept in the bucket of that level in which it begins. So one that
 * has a given sector is in that sector's bucket or the one before, at some level; and a bucket is
 * crowded only by bios that overlap. Those with data still to pass down are kept apart from those
 * that only a mirror would pass down again.
 */
#include "model/block/uppers.h"

/* How many to look at from each end of a crowded bucket. */
#define CROWD_MAX 16

enum index {
	BY_SECTOR,
	BY_DATA,
	BY_FLUSH,
	INDEXES
};

struct bucket {
	uint64_t key;
	struct list entries; /* oldest first */
};

struct entry {
	struct list in_bucket;
	struct bucket *bucket;
	struct upper *upper;
};

struct upper {
	struct bio *bio;
	uint64_t serial;
	uint64_t data; /* where its pages are, as in a QUEUE's .link; or 0 */
	struct entry entries[INDEXES];
	struct list unindexed;
};

struct search {
	const struct iotrace_record *record;
	enum index index;
	struct span wanted; /* in sectors */
	struct upper *oldest, *newest;
	bool unrelated; /* Those that fit do not all come from one bio. */
};

void uppers_init(struct blocks *blocks)
{
	blocks->upper_pool.size = sizeof(struct upper);
	blocks->bucket_pool.size = sizeof(struct bucket);
	list_init(&blocks->unindexed);
}

void uppers_free(struct blocks *blocks)
{
	map_free(&blocks->buckets, NULL);
	pool_free(&blocks->upper_pool);
	pool_free(&blocks->bucket_pool);
}

static struct span sectors_from(uint64_t first, uint32_t bytes)
{
	first = MIN(first, UINT64_MAX - UINT32_MAX);
	return (struct span){ first, first + MAX(bytes / SECTOR_SIZE, 1) };
}

/* It is empty if @upper does not belong in that index. */
static struct span span_in(const struct upper *upper, enum index index)
{
	const struct bio *bio = upper->bio;

	if (index == BY_FLUSH)
		return (struct span){ 0, !!(bio->flags & IOTRACE_BLOCK_PREFLUSH) };
	if (!bio->bytes || (index == BY_DATA ? !upper->data : !bio->queued))
		return (struct span){ 0 };
	return sectors_from(index == BY_DATA ? upper->data : bio->sector, bio->bytes);
}

static bool is_passed(const struct bio *bio, enum index index)
{
	return index == BY_FLUSH ? bio->passed_flush : bio->passed_bytes >= bio->bytes;
}

/* Two buckets may share a key, as each bio that is found is checked. */
static uint64_t key_of(enum index index, uint32_t disk, bool passed, unsigned int level,
		       uint64_t number)
{
	uint64_t kind = (uint64_t)(index == BY_DATA ? 0 : disk) << 8 | level << 3 | index << 1 |
			passed;

	return kind * 0x9e3779b97f4a7c15ULL + number;
}

static void enter(struct blocks *blocks, struct upper *upper, enum index index)
{
	struct span span = span_in(upper, index);
	unsigned int level = 0;
	struct bucket *bucket;
	uint64_t key;

	if (span_is_empty(span))
		return;
	while (1ULL << level < span.end - span.first)
		level++;
	key = key_of(index, upper->bio->disk->device.dev, is_passed(upper->bio, index), level,
		     span.first >> level);
	bucket = map_get(&blocks->buckets, key);
	if (!bucket) {
		bucket = join_take(blocks->join, &blocks->bucket_pool);
		if (!bucket || !join_put(blocks->join, &blocks->buckets, key, bucket)) {
			pool_give(&blocks->bucket_pool, bucket);
			return;
		}
		bucket->key = key;
		list_init(&bucket->entries);
	}
	blocks->bucket_levels |= 1U << level;
	upper->entries[index] = (struct entry){ .bucket = bucket, .upper = upper };
	list_append(&bucket->entries, &upper->entries[index].in_bucket);
}

static void withdraw(struct blocks *blocks, struct upper *upper)
{
	list_remove(&upper->unindexed);
	for (struct entry *entry = upper->entries; entry < upper->entries + INDEXES; entry++) {
		struct bucket *bucket = entry->bucket;

		if (!bucket)
			continue;
		entry->bucket = NULL;
		list_remove(&entry->in_bucket);
		if (!list_is_empty(&bucket->entries))
			continue;
		map_remove(&blocks->buckets, bucket->key);
		pool_give(&blocks->bucket_pool, bucket);
	}
}

/* Most bios are passed down at once and never searched for, so they enter their buckets late. */
void upper_add(struct blocks *blocks, struct bio *bio, const struct iotrace_record *record)
{
	struct upper *upper = join_take(blocks->join, &blocks->upper_pool);

	upper_remove(blocks, bio);
	if (!upper)
		return;
	upper->bio = bio;
	upper->serial = ++blocks->last_upper;
	upper->data = record->block.link;
	bio->upper = upper;
	bio->task_slot = record->task;
	bio->lineage = bio->lineage ?: upper->serial;
	list_append(&blocks->unindexed, &upper->unindexed);
}

void upper_remove(struct blocks *blocks, struct bio *bio)
{
	if (likely(!bio->upper))
		return;
	withdraw(blocks, bio->upper);
	pool_give(&blocks->upper_pool, bio->upper);
	bio->upper = NULL;
}

uint64_t upper_data(const struct bio *bio)
{
	return bio->upper ? bio->upper->data : 0;
}

void upper_note_passed(struct blocks *blocks, struct bio *bio, uint32_t bytes)
{
	enum index index = bytes ? BY_SECTOR : BY_FLUSH;
	bool was_passed = is_passed(bio, index);

	bio->passed_bytes += bytes;
	bio->passed_flush |= !bytes;
	if (was_passed == is_passed(bio, index))
		return;
	withdraw(blocks, bio->upper);
	list_append(&blocks->unindexed, &bio->upper->unindexed);
}

static bool fits(const struct search *search, const struct upper *upper)
{
	const struct iotrace_record *record = search->record;
	struct span span = span_in(upper, search->index);
	const struct bio *bio = upper->bio;

	if (search->index != BY_FLUSH && bio->op != record->kind)
		return false;
	if (search->index == BY_DATA ? bio->queued && bio->disk->device.dev == record->block.disk :
				       bio->disk->device.dev != record->block.from_dev)
		return false;
	return span.first <= search->wanted.first && span.end >= search->wanted.end;
}

static void consider(struct search *search, struct list *node)
{
	struct upper *upper = container_of(node, struct entry, in_bucket)->upper;

	if (!fits(search, upper))
		return;
	search->unrelated |= search->newest && search->newest->bio->lineage != upper->bio->lineage;
	if (!search->oldest || upper->serial < search->oldest->serial)
		search->oldest = upper;
	if (!search->newest || upper->serial > search->newest->serial)
		search->newest = upper;
}

static void search_bucket(struct search *search, struct bucket *bucket)
{
	struct list *first = bucket->entries.next, *last = bucket->entries.previous;

	for (int i = 0; i < CROWD_MAX && first != &bucket->entries; i++) {
		consider(search, first);
		consider(search, last);
		first = first->next;
		last = last->previous;
	}
}

static bool search_among(struct blocks *blocks, struct search *search, bool passed)
{
	for (uint32_t levels = blocks->bucket_levels; levels; levels &= levels - 1) {
		unsigned int level = __builtin_ctz(levels);

		for (int before = 0; before < 2; before++) {
			struct bucket *bucket =
				map_get(&blocks->buckets,
					key_of(search->index, search->record->block.from_dev,
					       passed, level,
					       (search->wanted.first >> level) - before));

			if (bucket)
				search_bucket(search, bucket);
		}
	}
	return search->newest;
}

static void index_all(struct blocks *blocks)
{
	while (!list_is_empty(&blocks->unindexed)) {
		struct upper *upper = container_of(blocks->unindexed.next, struct upper, unindexed);

		list_remove(&upper->unindexed);
		for (enum index index = 0; index < INDEXES; index++)
			enter(blocks, upper, index);
	}
}

/* Two may have the same sectors. A submitter passes its own down at once; a worker, the oldest. */
static struct bio *choose(struct blocks *blocks, struct search *search)
{
	index_all(blocks);
	if (search_among(blocks, search, false))
		return search->newest->bio->task_slot == search->record->task ?
			       search->newest->bio :
			       search->oldest->bio;
	return search_among(blocks, search, true) ? search->newest->bio : NULL;
}

struct bio *upper_of_remap(struct blocks *blocks, const struct iotrace_record *remap)
{
	struct search search = {
		.record = remap,
		.index = remap->block.bytes ? BY_SECTOR : BY_FLUSH,
		.wanted = sectors_from(remap->block.bytes ? remap->block.link : 0,
				       remap->block.bytes),
	};

	if (!list_is_empty(&blocks->unindexed)) {
		struct upper *last = container_of(blocks->unindexed.previous, struct upper,
						  unindexed);

		if (last->bio->task_slot == remap->task && !is_passed(last->bio, search.index) &&
		    fits(&search, last))
			return last->bio;
	}
	return choose(blocks, &search);
}

struct bio *upper_with_sector(struct blocks *blocks, const struct iotrace_record *remap,
			      uint64_t sector)
{
	return choose(blocks, &(struct search){ .record = remap,
						.index = BY_SECTOR,
						.wanted = sectors_from(sector, SECTOR_SIZE) });
}

/* Only a buffer that is registered with io_uring can be in two unrelated bios at once. */
struct bio *upper_of_clone(struct blocks *blocks, const struct iotrace_record *clone,
			   uint64_t *start)
{
	struct search search = {
		.record = clone,
		.index = BY_DATA,
		.wanted = sectors_from(clone->block.link, clone->block.bytes),
	};

	if (!clone->block.link)
		return NULL;
	index_all(blocks);
	if (!(search_among(blocks, &search, false) || search_among(blocks, &search, true)) ||
	    search.unrelated)
		return NULL;
	*start = (clone->block.link - search.newest->data) * SECTOR_SIZE;
	return search.newest->bio;
}
