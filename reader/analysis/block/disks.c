// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/disks.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"

struct disk *disks_find(struct disks *disks, uint32_t dev)
{
	if (!disks->latest || disks->latest->device.dev != dev)
		disks->latest = map_get(&disks->by_dev, dev);
	return disks->latest;
}

static struct disk *add_disk(struct disks *disks, const struct device *device)
{
	struct disk *disk;

	if (ARRAY_RESERVE(disks->list, disks->capacity, disks->count + 1))
		return NULL;
	/* An earlier disk of this number stays on the list. */
	map_remove(&disks->by_dev, device->dev);
	disk = map_find_or_add(&disks->by_dev, device->dev, sizeof(*disk));
	if (!disk)
		return NULL;
	disk->device = *device;
	disks->list[disks->count++] = disk;
	disks->latest = NULL;
	return disk;
}

static void count_completion(struct merges *merges, uint64_t sectors)
{
	merges->min_sectors = merges->completions++ ? MIN(merges->min_sectors, sectors) : sectors;
	merges->max_sectors = MAX(merges->max_sectors, sectors);
	merges->total_sectors += sectors;
}

/* What came before belongs to bios from before the trace, and btt leaves it out. */
static void begin_counting(struct disk *disk)
{
	disk->began = true;
	disk->merges = (struct merges){ 0 };
	seeks_free(&disk->issue_seeks);
}

static int count_step(struct disk *disk, const struct iotrace_record *step)
{
	uint64_t sectors = step->block.bytes / SECTOR_SIZE;
	struct merges *merges = &disk->merges;

	if (unlikely(!disk->began) && (step->type == IOTRACE_QUEUE || step->type == IOTRACE_REMAP))
		begin_counting(disk);
	disk->first_ns = disk->first_ns ?: step->time;
	disk->last_ns = MAX(disk->last_ns, step->time);
	switch (step->type) {
	case IOTRACE_QUEUE:
		merges->queued++;
		merges->waiting_at_queue += merges->waiting++;
		return seeks_add(&disk->queue_seeks, step->block.sector, sectors);
	case IOTRACE_BACK_MERGE:
	case IOTRACE_FRONT_MERGE:
	case IOTRACE_REQUEST_MERGE:
		merges->waiting -= !!merges->waiting;
		break;
	case IOTRACE_SPLIT:
		merges->splits++;
		break;
	case IOTRACE_ISSUE:
		merges->issued++;
		merges->waiting -= !!merges->waiting;
		return seeks_add(&disk->issue_seeks, step->block.sector, sectors);
	case IOTRACE_REQUEUE:
		merges->requeues++;
		break;
	case IOTRACE_COMPLETE:
	case IOTRACE_BIO_COMPLETE:
		count_completion(merges, sectors);
		break;
	}
	return 0;
}

/* Returns whether @disk was given the bio by another traced disk. */
static bool note_stacking(struct disks *disks, struct disk *disk, uint32_t from_dev)
{
	struct disk *above = from_dev ? map_get(&disks->by_dev, from_dev) : NULL;

	if (!above || above == disk)
		return false;
	above->beneath = disk;
	disk->above = above;
	return true;
}

/* A moved bio has no Q on its new disk, and no C on its old one. These stand for them. */
static int count_arrival(struct disk *disk, const struct iotrace_record *remap)
{
	struct iotrace_record queue = *remap;

	queue.type = IOTRACE_QUEUE;
	phases_queued(&disk->phases, queue.time);
	return count_step(disk, &queue);
}

static int count_bio_service(struct disk *disk, const struct iotrace_record *end,
			     const struct bio_view *bio)
{
	if (!bio || !bio->times.queued_ns)
		return 0;
	return service_add(&disk->service, end, bio->times.queued_ns, bio->bytes);
}

static int count_ends_above(struct disks *disks, const struct iotrace_record *step,
			    const struct bio_view *bio)
{
	int error = 0;

	for (; bio && !error; bio = bio->next) {
		struct disk *above = bio->moved ? map_get(&disks->by_dev, bio->from_dev) : NULL;
		const struct bio_view upper = { .times.queued_ns = bio->times.queued_ns };
		struct iotrace_record end = *step;

		if (!above)
			continue;
		end.type = IOTRACE_BIO_COMPLETE;
		end.block.bytes = bio->bytes;
		phases_step(&above->phases, &end, &upper);
		error = count_bio_service(above, &end, bio) ?: count_step(above, &end);
	}
	return error;
}

static bool is_listed(const struct disks *disks, const struct disk *disk)
{
	return !disks->only_selected || disk->selected;
}

static int follow(struct disks *disks, struct disk *disk, const struct block_step *block_step)
{
	const struct iotrace_record *step = block_step->record;
	const struct bio_view *bio = block_step->bios;

	switch (step->type) {
	case IOTRACE_QUEUE:
		disks->passed_down = bio && note_stacking(disks, disk, bio->from_dev) &&
				     is_listed(disks, disk->above);
		if (!disks->passed_down && !disk->device.has_image && step->block.bytes &&
		    is_listed(disks, disk))
			phases_queued(&disks->all.phases, step->time);
		break;
	case IOTRACE_REMAP:
	case IOTRACE_REQUEST_REMAP:
		note_stacking(disks, disk, step->block.from_dev);
		break;
	case IOTRACE_COMPLETE:
		if (!block_step->issued_ns)
			break;
		return service_add(&disk->service, step, block_step->issued_ns, step->block.bytes);
	case IOTRACE_BIO_COMPLETE:
		return count_bio_service(disk, step, bio);
	}
	return 0;
}

int disks_step(struct disks *disks, const struct block_step *block_step)
{
	const struct iotrace_record *step = block_step->record;
	struct disk *disk = disks_find(disks, block_step->disk->dev);
	const struct bio_view *bios = block_step->bios;
	int error;

	if (disk && unlikely(disk->device.predecessors != block_step->disk->predecessors))
		disk = NULL;
	if (unlikely(!disk) && disks->count == DISKS_MAX) {
		disks->steps_left_out++;
		return 0;
	}
	disk = disk ?: add_disk(disks, block_step->disk);
	if (!disk)
		return -ENOMEM;
	disk->device.has_image = block_step->disk->has_image;
	if (likely(block_step->selected))
		disk->selected = true;
	else if (is_listed(disks, disk))
		disks->has_unselected = true;
	if (type_of(step)->class == RECORD_PLUG) {
		plugs_step(&disk->plugs, step);
		return 0;
	}
	error = follow(disks, disk, block_step);
	if (error || !step->block.bytes || step->kind >= IOTRACE_OP_DRV_IN)
		return error;
	phases_step(&disk->phases, step, bios);
	error = count_step(disk, step);
	if (error || !bios || !disk->above)
		return error;
	if (step->type == IOTRACE_COMPLETE || step->type == IOTRACE_BIO_COMPLETE)
		return count_ends_above(disks, step, bios);
	return step->type == IOTRACE_REMAP && bios->moved ? count_arrival(disk, step) : 0;
}

void disks_gap(struct disks *disks)
{
	for (size_t i = 0; i < disks->count; i++)
		disks->list[i]->merges.waiting = 0;
}

static void merge_counts(struct merges *sum, const struct merges *part)
{
	if (part->completions && (!sum->completions || part->min_sectors < sum->min_sectors))
		sum->min_sectors = part->min_sectors;
	sum->max_sectors = MAX(sum->max_sectors, part->max_sectors);
	sum->total_sectors += part->total_sectors;
	sum->completions += part->completions;
	sum->queued += part->queued;
	sum->issued += part->issued;
	sum->splits += part->splits;
	sum->requeues += part->requeues;
	sum->waiting_at_queue += part->waiting_at_queue;
}

static int add_to_all(struct disks *disks, struct disk *disk)
{
	struct disk *all = &disks->all;

	disks->all_count++;
	disks->all_span_ns += disk->last_ns - disk->first_ns;
	all->origins.bytes += disk->origins.bytes;
	all->origins.selected_bytes += disk->origins.selected_bytes;
	all->origins.shared_bytes += disk->origins.shared_bytes;
	all->origins.unknown_bytes += disk->origins.unknown_bytes;
	merge_counts(&all->merges, &disk->merges);
	plugs_merge(&all->plugs, &disk->plugs);
	phases_merge(&all->phases, &disk->phases);
	service_merge(&all->service, &disk->service);
	return seeks_merge(&all->queue_seeks, &disk->queue_seeks) ?:
		       seeks_merge(&all->issue_seeks, &disk->issue_seeks);
}

static int by_number(const void *a, const void *b)
{
	const struct disk *const *left = a, *const *right = b;
	const struct device *first = &(*left)->device, *second = &(*right)->device;

	return COMPARE(first->dev, second->dev) ?:
						  COMPARE(first->predecessors, second->predecessors);
}

int disks_finish(struct disks *disks)
{
	size_t listed = 0;
	int error = 0;

	strcpy(disks->all.device.name, "all");
	for (size_t i = 0; i < disks->count; i++) {
		struct disk *disk = disks->list[i];

		if (!is_listed(disks, disk))
			continue;
		disks->list[i] = disks->list[listed];
		disks->list[listed++] = disk;
	}
	disks->unlisted = disks->count - listed;
	disks->count = listed;
	if (disks->count)
		qsort(disks->list, disks->count, sizeof(struct disk *), by_number);
	for (size_t i = 0; !error && i < disks->count; i++) {
		struct disk *disk = disks->list[i];

		plugs_finish(&disk->plugs, disk->last_ns);
		service_finish(&disk->service);
		error = seeks_finish(&disk->queue_seeks) ?: seeks_finish(&disk->issue_seeks);
		if (!error && !disk->beneath && !disk->device.has_image)
			error = add_to_all(disks, disk);
	}
	return error					     ?:
		       seeks_finish(&disks->all.queue_seeks) ?:
							       seeks_finish(&disks->all.issue_seeks);
}

static void free_parts(struct disk *disk)
{
	seeks_free(&disk->queue_seeks);
	seeks_free(&disk->issue_seeks);
	coverage_free(&disk->service.coverage);
}

void disks_free(struct disks *disks)
{
	for (size_t i = 0; i < disks->count + disks->unlisted; i++) {
		free_parts(disks->list[i]);
		free(disks->list[i]);
	}
	free_parts(&disks->all);
	free(disks->list);
	map_free(&disks->by_dev, NULL);
}
