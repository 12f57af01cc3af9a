// SPDX-License-Identifier: GPL-2.0
#include "model/block/loops.h"

#include "model/calls/memory.h"

/* With more requests than this in flight, we do not look whether they have one origin. */
#define SERVED_MAX 64
/* How many ends of writes are remembered after their writeback: see keep_written(). */
#define WRITTEN_MAX 4096

enum stage {
	READING,
	WRITING,
	WRITTEN,
	STAGES
};

struct image {
	struct inode *inode; /* holds a reference */
	struct range_set claimed[STAGES];
	size_t claim_count, written_count; /* all its claims, and those that are WRITTEN */
};

struct claim {
	struct pieces pieces;
	struct image *image; /* NULL if it has no bytes in one */
	struct span bytes;
	uint64_t bytes_held; /* in the image's ranges */
	uint64_t time;
	enum iotrace_op op;
	enum stage stage;
	bool in_flight;
	bool has_one_origin;
	struct list by_age; /* on one of the three lists of claims */
};

/* In an image's ranges, which count bytes, the cause is a claim; or none if that is in doubt. */
static struct claim *claim_of(const struct range *range)
{
	return (struct claim *)(uintptr_t)range->cause.op_id;
}

void loops_init(struct blocks *blocks)
{
	list_init(&blocks->claims_in_flight);
	list_init(&blocks->claims_cached);
	list_init(&blocks->claims_written);
}

static struct image *image_of(const struct blocks *blocks, const struct inode *inode)
{
	return blocks->images.count ? map_get(&blocks->images, (uintptr_t)inode) : NULL;
}

bool is_claimed(const struct blocks *blocks, const struct inode *inode)
{
	const struct image *image = image_of(blocks, inode);

	return image && image->claim_count > image->written_count;
}

static struct image *image_get(struct blocks *blocks, const struct iotrace_record *extent)
{
	struct file_key key = extent_key(extent);
	struct inode *inode = inode_find_or_add(blocks->names, &key);
	struct image *image = image_of(blocks, inode);

	if (inode && !image) {
		image = join_find_or_add(blocks->join, &blocks->images, (uintptr_t)inode,
					 sizeof(*image));
		if (image)
			image->inode = inode_get(inode);
	}
	if (image)
		image->claim_count++;
	inode_put(blocks->names, inode);
	return image;
}

static void image_put(struct blocks *blocks, struct image *image)
{
	if (!image || --image->claim_count)
		return;
	for (int stage = 0; stage < STAGES; stage++)
		ranges_erase(&image->claimed[stage], ALL_PAGES);
	map_remove(&blocks->images, (uintptr_t)image->inode);
	inode_put(blocks->names, image->inode);
	free(image);
}

static void free_claim(struct blocks *blocks, struct claim *claim)
{
	list_remove(&claim->by_age);
	if (claim->image && claim->stage == WRITTEN) {
		blocks->written_count--;
		claim->image->written_count--;
	} else {
		blocks->claim_count--;
	}
	image_put(blocks, claim->image);
	pieces_free(blocks, &claim->pieces);
	free(claim);
}

/* Takes @bytes, which lie in one range, from @claim. That may free it, and its image. */
static void release(struct blocks *blocks, struct range_set *set, struct claim *claim,
		    struct span bytes)
{
	join_check(blocks->join, ranges_erase(set, bytes));
	if (!claim)
		return;
	claim->bytes_held -= bytes.end - bytes.first;
	if (!claim->bytes_held && !claim->in_flight)
		free_claim(blocks, claim);
}

enum whose {
	ANYONES,
	CACHED, /* A request in flight may not have copied its data yet. */
	OWN, /* and those of nobody */
};

/* The caller must keep the image alive, as its claims may all go. */
static void release_held(struct blocks *blocks, struct range_set *set, struct span bytes,
			 enum whose whose, const struct claim *own)
{
	const struct range *range;

	while ((range = ranges_find(set, bytes))) {
		struct span common = span_common(range->span, bytes);
		struct claim *claim = claim_of(range);

		bytes.first = common.end;
		if (!claim || whose == ANYONES || (whose == OWN ? claim == own : !claim->in_flight))
			release(blocks, set, claim, common);
	}
}

static void release_writes(struct blocks *blocks, struct image *image, struct span bytes,
			   enum whose whose)
{
	image->claim_count++;
	release_held(blocks, &image->claimed[WRITING], bytes, whose, NULL);
	image_put(blocks, image);
}

static void hold(struct blocks *blocks, struct claim *claim, struct span bytes)
{
	if (span_is_empty(bytes))
		return;
	join_check(blocks->join, ranges_set(&claim->image->claimed[claim->stage], bytes,
					    &(struct cause){ .op_id = (uintptr_t)claim }));
	claim->bytes_held += bytes.end - bytes.first;
}

/* Where two reads overlap, nothing says which of them a bio is for. Those bytes are nobody's. */
static void hold_for_read(struct blocks *blocks, struct claim *claim)
{
	struct range_set *set = &claim->image->claimed[READING];
	struct span rest = claim->bytes;
	const struct range *range;

	while ((range = ranges_find(set, rest))) {
		struct span common = span_common(range->span, rest);

		release(blocks, set, claim_of(range), common);
		join_check(blocks->join, ranges_set(set, common, &(struct cause){ 0 }));
		hold(blocks, claim, (struct span){ rest.first, common.first });
		rest.first = common.end;
	}
	hold(blocks, claim, rest);
}

static void lay_claim(struct blocks *blocks, struct claim *claim)
{
	struct inode *inode = claim->image->inode;
	struct span bytes = claim->bytes;

	if (claim->op == IOTRACE_OP_READ) {
		hold_for_read(blocks, claim);
		return;
	}
	/* A discard drops the pages that earlier writes left in the cache. */
	release_held(blocks, &claim->image->claimed[WRITING], bytes, ANYONES, NULL);
	release_held(blocks, &claim->image->claimed[WRITTEN], bytes, ANYONES, NULL);
	forget_pages(blocks->calls, inode, &inode->dirty,
		     pages_of(blocks->join, bytes.first, bytes.end - bytes.first));
	if (claim->op == IOTRACE_OP_WRITE)
		hold(blocks, claim, bytes);
}

static void drop_oldest(struct blocks *blocks, struct list *claims)
{
	struct claim *claim = container_of(claims->next, struct claim, by_age);

	claim->in_flight = true;
	release_held(blocks, &claim->image->claimed[claim->stage], claim->bytes, OWN, claim);
	free_claim(blocks, claim);
}

struct claim *claim_begin(struct blocks *blocks, const struct cpu_state *cpu,
			  const struct iotrace_record *issue, const struct pieces *pieces)
{
	const struct iotrace_record *extent = (const void *)cpu->extents.data;
	struct claim *claim = join_allocate(blocks->join, sizeof(*claim));

	if (!claim)
		return NULL;
	claim->op = issue->kind;
	claim->stage = claim->op == IOTRACE_OP_WRITE ? WRITING : READING;
	claim->time = blocks->join->now;
	claim->in_flight = true;
	claim->has_one_origin = pieces->count && pieces->items[0].origin;
	pieces_for_each(piece, pieces) {
		pieces_add(blocks, &claim->pieces, piece);
		claim->has_one_origin &= piece->origin == pieces->items[0].origin;
	}
	claim->has_one_origin &= !blocks->join->error;
	list_append(&blocks->claims_in_flight, &claim->by_age);
	if (++blocks->claim_count > blocks->join->limit / 4 &&
	    !list_is_empty(&blocks->claims_cached)) {
		drop_oldest(blocks, &blocks->claims_cached);
		blocks->join->totals.forgotten++;
	}
	if (!cpu->extents.length || !(extent->flags & IOTRACE_EXTENT_BACKING))
		return claim;
	claim->bytes.first = MIN(extent->extent.offset, OFFSET_MAX);
	claim->bytes.end = claim->bytes.first + issue->block.bytes;
	claim->image = image_get(blocks, extent);
	if (claim->image)
		lay_claim(blocks, claim);
	return claim;
}

bool claim_passes_down(const struct claim *claim)
{
	return claim && claim->image &&
	       (claim->op == IOTRACE_OP_READ || claim->op == IOTRACE_OP_WRITE);
}

void claim_end(struct blocks *blocks, struct claim *claim)
{
	if (claim->image && claim->op == IOTRACE_OP_READ)
		release_held(blocks, &claim->image->claimed[READING], claim->bytes, OWN, claim);
	claim->in_flight = false;
	list_remove(&claim->by_age);
	list_append(&blocks->claims_cached, &claim->by_age);
	if (!claim->bytes_held || claim->op != IOTRACE_OP_WRITE)
		free_claim(blocks, claim);
}

/* A page is written whole, so @bytes go to the disk again if a later write shares theirs. */
static void keep_written(struct blocks *blocks, const struct claim *write, struct span bytes)
{
	struct claim *claim = span_is_empty(bytes) ? NULL :
						     join_allocate(blocks->join, sizeof(*claim));

	if (!claim)
		return;
	*claim = (struct claim){ .image = write->image,
				 .bytes = bytes,
				 .time = write->time,
				 .stage = WRITTEN };
	pieces_add_slice(blocks, &claim->pieces, &write->pieces, bytes.first - write->bytes.first,
			 bytes.end - bytes.first);
	claim->image->claim_count++;
	claim->image->written_count++;
	hold(blocks, claim, bytes);
	list_append(&blocks->claims_written, &claim->by_age);
	if (++blocks->written_count > WRITTEN_MAX)
		drop_oldest(blocks, &blocks->claims_written);
}

void claims_written(struct blocks *blocks, const struct inode *inode, struct span bytes)
{
	const uint64_t in_page = (1ULL << blocks->join->page_shift) - 1;
	struct image *image = image_of(blocks, inode);
	const struct range *range;

	if (!image)
		return;
	for (struct span rest = bytes; (range = ranges_find(&image->claimed[WRITING], rest));) {
		struct span common = span_common(range->span, rest);
		uint64_t head_end = MIN((common.first + in_page) & ~in_page, common.end);
		const struct claim *claim = claim_of(range);

		rest.first = common.end;
		if (!claim || claim->in_flight)
			continue;
		keep_written(blocks, claim, (struct span){ common.first, head_end });
		keep_written(blocks, claim,
			     (struct span){ MAX(common.end & ~in_page, head_end), common.end });
	}
	release_writes(blocks, image, bytes, CACHED);
}

static void add_unclaimed(struct blocks *blocks, struct pieces *pieces, struct piece piece,
			  struct span bytes)
{
	if (span_is_empty(bytes))
		return;
	piece.file_offset = bytes.first;
	piece.bytes = bytes.end - bytes.first;
	pieces_add(blocks, pieces, &piece);
}

/* The first claim within @bytes. One that is WRITTEN counts only in a page that a write has dirtied. */
static const struct range *find_claimed(const struct blocks *blocks, struct image *image,
					struct span bytes, bool writing, bool delayed)
{
	const uint64_t in_page = (1ULL << blocks->join->page_shift) - 1;
	const struct range *live = ranges_find(&image->claimed[writing ? WRITING : READING], bytes),
			   *old;

	if (live)
		bytes.end = live->span.first;
	while (delayed && (old = ranges_find(&image->claimed[WRITTEN], bytes))) {
		struct span page = { old->span.first & ~in_page, (old->span.first | in_page) + 1 };

		if (ranges_find(&image->claimed[WRITING], page))
			return old;
		bytes.first = old->span.end;
	}
	return live;
}

void claims_add_piece(struct blocks *blocks, struct pieces *pieces, const struct piece *piece,
		      bool writing, bool delayed)
{
	struct span rest = { piece->file_offset, piece->file_offset + piece->bytes };
	struct image *image = image_of(blocks, piece->inode);
	const struct range *range;

	while (image && (range = find_claimed(blocks, image, rest, writing, delayed))) {
		struct span common = span_common(range->span, rest);
		const struct claim *claim = claim_of(range);
		size_t first;

		add_unclaimed(blocks, pieces, *piece,
			      (struct span){ rest.first, claim ? common.first : common.end });
		rest.first = common.end;
		if (!claim)
			continue;
		first = pieces->count;
		pieces_add_slice(blocks, pieces, &claim->pieces, common.first - claim->bytes.first,
				 common.end - common.first);
		for (struct piece *added = pieces->items + first; first < pieces->count;
		     first++, added++) {
			added->passes |= piece->passes;
			added->incomplete |= lost_since(blocks->join, claim->time);
			if (delayed)
				added->queued_ns = piece->queued_ns;
		}
	}
	add_unclaimed(blocks, pieces, *piece, rest);
	if (image && writing && !delayed)
		release_writes(blocks, image, (struct span){ piece->file_offset, rest.end },
			       ANYONES);
}

/* Only a read makes the worker read the image ahead, and only a flush makes it flush. */
static bool could_need(const struct claim *claim, const struct piece *piece)
{
	if (piece->inode)
		return claim->op == IOTRACE_OP_READ && claim->image &&
		       claim->image->inode == piece->inode;
	return piece->class != CLASS_FLUSH || claim->op == IOTRACE_OP_FLUSH;
}

void claims_find_origin(const struct blocks *blocks, struct piece *piece)
{
	const struct piece *found = NULL;
	bool one_operation = true;
	int count = 0;

	list_for_each(struct claim, claim, &blocks->claims_in_flight, by_age) {
		if (++count > SERVED_MAX)
			return;
		if (!could_need(claim, piece))
			continue;
		if (!claim->has_one_origin ||
		    (found && found->origin != claim->pieces.items->origin))
			return;
		one_operation &= !found || found->op_id == claim->pieces.items->op_id;
		found = claim->pieces.items;
	}
	if (!found)
		return;
	piece->origin = found->origin;
	piece->op_id = one_operation ? found->op_id : 0;
	piece->waiter_id = one_operation ? found->waiter_id : 0;
	piece->passes |= found->passes;
	piece->for_selected_file = found->for_selected_file;
}

void claims_visit(struct blocks *blocks,
		  void (*visit)(const struct inode *image, struct span bytes,
				const struct pieces *pieces, void *context),
		  void *context)
{
	const struct range *range;
	struct image *image;

	map_for_each(image, &blocks->images) {
		for (struct span rest = ALL_PAGES;
		     (range = ranges_find(&image->claimed[WRITING], rest));) {
			const struct claim *claim = claim_of(range);
			struct span bytes = range->span;
			struct pieces pieces = { 0 };

			rest.first = bytes.end;
			if (!claim)
				continue;
			pieces_add_slice(blocks, &pieces, &claim->pieces,
					 bytes.first - claim->bytes.first, bytes.end - bytes.first);
			visit(image->inode, bytes, &pieces, context);
			pieces_free(blocks, &pieces);
		}
	}
}

void loops_free(struct blocks *blocks)
{
	while (!list_is_empty(&blocks->claims_cached))
		drop_oldest(blocks, &blocks->claims_cached);
	while (blocks->written_count)
		drop_oldest(blocks, &blocks->claims_written);
	map_free(&blocks->images, NULL);
}
