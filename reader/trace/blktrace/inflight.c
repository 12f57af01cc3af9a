// SPDX-License-Identifier: GPL-2.0
#include "trace/blktrace/inflight.h"

#include <stdlib.h>

#include "util/message.h"

/* Few at first, so that they stay in the nearest cache, and nearly all empty. */
#define BUCKET_BITS_MIN 9
#define BUCKET_BITS_MAX 18
#define BUCKETS_PER_BIO 8
/* These keep a step cheap when lost events have left many bios behind. */
#define BUCKET_SEARCH_MAX 128
#define RECENT_SEARCH_MAX 512
/* A bio that is this much older than another on its sector is taken to have lost its end. */
#define STALE_NS NSEC_PER_SEC

enum bio_state {
	REMAPPED = 0x01, /* on its way to being queued */
	QUEUED = 0x02,
	WAITING = 0x04, /* in a request that no driver has */
	ISSUED = 0x08, /* first in its request */
	FOLLOWING = 0x10, /* reached through that one */
	FLUSHING = 0x20,
};

static uint64_t end_of(const struct inflight_bio *bio)
{
	return bio->sector + bio->bytes / SECTOR_SIZE;
}

static uint64_t step_end(const struct iotrace_record *step)
{
	return step->block.sector + step->block.bytes / SECTOR_SIZE;
}

static struct inflight_bio **bucket_of(const struct inflight *table, uint32_t disk, uint64_t sector)
{
	return &table->buckets[(sector ^ (uint64_t)disk << 29) * 0x9e3779b97f4a7c15ULL >>
			       (64 - table->bucket_bits)];
}

static void hash(struct inflight *table, struct inflight_bio *bio)
{
	struct inflight_bio **bucket = bucket_of(table, bio->disk, bio->sector);

	bio->same_bucket = *bucket;
	bio->bucket_link = bucket;
	if (*bucket)
		(*bucket)->bucket_link = &bio->same_bucket;
	*bucket = bio;
}

static void unhash(struct inflight_bio *bio)
{
	*bio->bucket_link = bio->same_bucket;
	if (bio->same_bucket)
		bio->same_bucket->bucket_link = bio->bucket_link;
}

static int grow(struct inflight *table)
{
	unsigned int bits = MAX(table->bucket_bits + 1, BUCKET_BITS_MIN);
	struct inflight_bio **buckets = calloc(1 << bits, sizeof(struct inflight_bio *));

	if (!buckets)
		return out_of_memory();
	free(table->buckets);
	table->buckets = buckets;
	table->bucket_bits = bits;
	table->grow_at = bits < BUCKET_BITS_MAX ? (1 << bits) / BUCKETS_PER_BIO : SIZE_MAX;
	for (struct inflight_bio *bio = table->oldest; bio; bio = bio->newer)
		hash(table, bio);
	return 0;
}

static void move(struct inflight *table, struct inflight_bio *bio, uint64_t sector, uint32_t bytes)
{
	unhash(bio);
	bio->sector = sector;
	bio->bytes = bytes;
	hash(table, bio);
}

static void enlist(struct inflight *table, struct inflight_bio *bio)
{
	bio->older = table->newest;
	bio->newer = NULL;
	*(table->newest ? &table->newest->newer : &table->oldest) = bio;
	table->newest = bio;
}

static void delist(struct inflight *table, struct inflight_bio *bio)
{
	*(bio->older ? &bio->older->newer : &table->oldest) = bio->newer;
	*(bio->newer ? &bio->newer->older : &table->newest) = bio->older;
}

static void drop(struct inflight *table, struct inflight_bio *bio)
{
	while (bio) {
		struct inflight_bio *next = bio->next;

		unhash(bio);
		delist(table, bio);
		table->count--;
		bio->next = table->spare;
		table->spare = bio;
		bio = next;
	}
}

static void forget_oldest(struct inflight *table)
{
	struct inflight_bio *bio = table->oldest;

	/* Its request's first bio is somewhere among the newer ones. */
	while (bio->state == FOLLOWING && bio->newer) {
		struct inflight_bio *newer = bio->newer;

		delist(table, bio);
		enlist(table, bio);
		bio = newer;
	}
	if (bio->state != ISSUED)
		bio->next = NULL;
	drop(table, bio);
}

static struct inflight_bio *create(struct inflight *table, const struct iotrace_record *step,
				   uint64_t id)
{
	struct inflight_bio *bio = table->spare;

	if (bio)
		table->spare = bio->next;
	else
		bio = malloc(sizeof(*bio));
	if (!bio)
		return NULL;
	/* Field by field: the compiler would clear the whole with a slow string instruction. */
	bio->id = id;
	bio->request = 0;
	bio->sector = step->block.sector;
	bio->disk = step->block.disk;
	bio->dev = step->block.dev;
	bio->bytes = step->block.bytes;
	bio->next = NULL;
	bio->flush_follows = false;
	bio->op = step->kind;
	bio->state = QUEUED;
	bio->flags = step->flags;
	bio->request_bytes = 0;
	bio->born_ns = step->time;
	hash(table, bio);
	enlist(table, bio);
	table->count++;
	return bio;
}

/* The first to have come of the bios at @sector. */
static struct inflight_bio *find(const struct inflight *table, const struct iotrace_record *step,
				 uint64_t sector, unsigned int states)
{
	struct inflight_bio *bio = *bucket_of(table, step->block.disk, sector), *best = NULL;

	for (int i = 0; bio && i < BUCKET_SEARCH_MAX; bio = bio->same_bucket, i++) {
		if (bio->sector != sector || bio->disk != step->block.disk ||
		    !(bio->state & states) || bio->op != step->kind ||
		    !bio->bytes != !step->block.bytes)
			continue;
		if (!best ||
		    (bio->born_ns <= best->born_ns && best->born_ns - bio->born_ns < STALE_NS))
			best = bio;
	}
	return best;
}

static struct inflight_bio *find_bio(const struct inflight *table,
				     const struct iotrace_record *step, unsigned int states)
{
	return find(table, step, step->block.sector, states);
}

/* The lowest of the recent bios that overlap the sectors from @from to the end of @step. */
static struct inflight_bio *search(const struct inflight *table, const struct iotrace_record *step,
				   uint64_t from, unsigned int states)
{
	struct inflight_bio *bio = table->newest, *best = NULL;

	for (int i = 0; bio && i < RECENT_SEARCH_MAX; bio = bio->older, i++)
		if (bio->disk == step->block.disk && bio->state & states && bio->op == step->kind &&
		    end_of(bio) > from && bio->sector < step_end(step) &&
		    (!best || bio->sector < best->sector))
			best = bio;
	return best;
}

static struct inflight_bio *remap(struct inflight *table, const struct iotrace_record *step)
{
	/* From a volume to a partition, and then from that to its disk, is two remaps. */
	bool from_partition = step->block.from_dev == step->block.dev;
	struct inflight_bio *bio = from_partition ? find(table, step, step->block.link, REMAPPED) :
						    NULL;

	if (bio) {
		bio->dev = step->block.dev;
		move(table, bio, step->block.sector, step->block.bytes);
		return bio;
	}
	bio = create(table, step, ++table->last_id);
	if (bio)
		bio->state = REMAPPED;
	return bio;
}

static struct inflight_bio *advance(struct inflight *table, const struct iotrace_record *step,
				    unsigned int from, enum bio_state to)
{
	struct inflight_bio *bio = find_bio(table, step, from);

	if (!bio)
		bio = create(table, step, ++table->last_id);
	if (!bio)
		return NULL;
	bio->state = to;
	bio->bytes = step->block.bytes;
	bio->flags = step->flags;
	return bio;
}

/* md passes a bio down without queueing it again, so it may still be REMAPPED. */
static struct inflight_bio *join_request(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *bio = advance(table, step, QUEUED | REMAPPED, WAITING), *behind;

	if (bio && step->type == IOTRACE_FRONT_MERGE) {
		behind = find(table, step, step_end(step), WAITING);
		bio->request = behind ? behind->request : 0;
	}
	return bio;
}

/* Device-mapper keeps its bio, and names the part that is left to do. */
static struct inflight_bio *trim(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *bio = search(table, step, step->block.sector, QUEUED);

	if (!bio || end_of(bio) != step_end(step))
		return NULL;
	move(table, bio, step->block.sector, step->block.bytes);
	bio->next = NULL;
	return bio;
}

static struct inflight_bio *split(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *rest, *front;

	rest = find_bio(table, step, QUEUED | REMAPPED);
	front = create(table, step, ++table->last_id);
	if (!front || !rest || rest->bytes <= step->block.bytes)
		return front;
	front->dev = rest->dev;
	front->next = rest;
	rest->next = NULL;
	move(table, rest, step_end(step), rest->bytes - step->block.bytes);
	return front;
}

static struct inflight_bio *first_of_request(struct inflight *table,
					     const struct iotrace_record *step)
{
	struct inflight_bio *first;

	first = find_bio(table, step, WAITING | QUEUED);
	if (!first)
		first = create(table, step, 0);
	if (!first)
		return NULL;
	if (!first->request)
		first->request = ++table->last_id;
	first->state = WAITING;
	first->next = NULL;
	return first;
}

static struct inflight_bio *gather(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *first = first_of_request(table, step), *last = first, *bio;
	uint64_t sector;

	if (!first)
		return NULL;
	table->gathered = true;
	first->state = ISSUED;
	first->request_bytes = step->block.bytes;
	sector = first->id ? end_of(first) : first->sector;
	/* A command for the driver has a length but no place. */
	while (sector < step_end(step) && step->kind < IOTRACE_OP_DRV_IN) {
		/* Bios from before the trace leave holes. */
		bio = find(table, step, sector, WAITING);
		if (!bio)
			bio = search(table, step, sector, WAITING | QUEUED);
		if (!bio || bio->sector < sector || end_of(bio) > step_end(step))
			break;
		bio->state = FOLLOWING;
		bio->request = first->request;
		bio->next = NULL;
		last->next = bio;
		last = bio;
		sector = end_of(bio);
	}
	return first;
}

static struct inflight_bio *issue(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *first = gather(table, step);

	/* The request loses FUA when the device has none, and gets a flush in its place. */
	if (first)
		first->flush_follows = first->id && first->bytes &&
				       (first->flags & IOTRACE_BLOCK_PREFLUSH ||
					first->flags & ~step->flags & IOTRACE_BLOCK_FUA);
	return first;
}

static struct inflight_bio *requeue(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *first = find_bio(table, step, ISSUED);

	if (!first) {
		table->implied_flags = IOTRACE_BLOCK_UNSTARTED;
		first = gather(table, step);
	}
	for (struct inflight_bio *bio = first; bio; bio = bio->next)
		bio->state = WAITING;
	return first;
}

/* Returns the bios that @step ends, and leaves the others in the request. */
static struct inflight_bio *complete_part(struct inflight *table, const struct iotrace_record *step,
					  struct inflight_bio *first)
{
	uint32_t bytes_left = first->request_bytes - step->block.bytes;
	struct inflight_bio *ended = first, **link = &ended, *rest;

	table->implied_flags = IOTRACE_BLOCK_PARTIAL;
	while (*link && end_of(*link) <= step_end(step))
		link = &(*link)->next;
	rest = *link;
	*link = NULL;
	if (rest) {
		move(table, rest, step_end(step), (end_of(rest) - step_end(step)) * SECTOR_SIZE);
		rest->state = ISSUED;
		rest->request_bytes = bytes_left;
	}
	table->ended = ended;
	if (ended)
		return ended;
	/* No bio is over yet, and a placeholder names the request. */
	table->ended = create(table, step, 0);
	if (table->ended)
		table->ended->request = first->request;
	return table->ended;
}

/* An empty flush, and a request that fails early, end with no issue. */
static struct inflight_bio *complete(struct inflight *table, const struct iotrace_record *step)
{
	struct inflight_bio *first = find_bio(table, step, ISSUED | FLUSHING) ?:
										gather(table, step);

	if (!first)
		return NULL;
	if (step->block.bytes < first->request_bytes)
		return complete_part(table, step, first);
	if (first->flush_follows && first->state == ISSUED && !first->next) {
		table->implied_flags = IOTRACE_BLOCK_FLUSH_SEQUENCE;
		first->state = FLUSHING;
		first->request_bytes = 0;
		first->bytes = 0;
	} else {
		table->ended = first;
	}
	return first;
}

static struct inflight_bio *alone(struct inflight_bio *bio)
{
	if (bio)
		bio->next = NULL;
	return bio;
}

int inflight_step(struct inflight *table, const struct iotrace_record *step,
		  struct inflight_bio **bios)
{
	*bios = NULL;
	if (unlikely(table->count >= table->grow_at) && grow(table))
		return -ENOMEM;
	drop(table, table->ended);
	table->ended = NULL;
	table->implied_flags = 0;
	table->gathered = false;
	if (unlikely(table->count >= INFLIGHT_BIOS_MAX))
		forget_oldest(table);

	switch (step->type) {
	case IOTRACE_REMAP:
		*bios = alone(remap(table, step));
		break;
	case IOTRACE_QUEUE:
		*bios = alone(advance(table, step, REMAPPED, QUEUED));
		break;
	case IOTRACE_GET_REQUEST:
	case IOTRACE_BACK_MERGE:
	case IOTRACE_FRONT_MERGE:
		*bios = alone(join_request(table, step));
		break;
	case IOTRACE_SPLIT:
		if (!step->block.link) {
			*bios = trim(table, step);
			return 0;
		}
		*bios = split(table, step);
		break;
	case IOTRACE_BIO_COMPLETE:
		table->ended = alone(find_bio(table, step, QUEUED | REMAPPED));
		*bios = table->ended;
		return 0;
	case IOTRACE_INSERT:
	case IOTRACE_REQUEST_MERGE:
	case IOTRACE_REQUEST_REMAP:
		*bios = first_of_request(table, step);
		break;
	case IOTRACE_ISSUE:
		*bios = issue(table, step);
		break;
	case IOTRACE_REQUEUE:
		*bios = requeue(table, step);
		break;
	case IOTRACE_COMPLETE:
		*bios = complete(table, step);
		break;
	default:
		return 0;
	}
	return *bios ? 0 : out_of_memory();
}

void inflight_clear(struct inflight *table)
{
	struct inflight_bio *bio, *next;

	for (bio = table->oldest; bio; bio = next) {
		next = bio->newer;
		free(bio);
	}
	for (bio = table->spare; bio; bio = next) {
		next = bio->next;
		free(bio);
	}
	free(table->buckets);
	*table = (struct inflight){ .last_id = table->last_id };
}
