// SPDX-License-Identifier: GPL-2.0
/*
 * Neither axis knows its range in advance, and either may grow at both ends. So each is a ring:
 * a value lives in slot (value / step) % slots, and the step doubles when the ring would overlap
 * itself. The end of the trace straightens the rings out.
 */
#include "analysis/timeline.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/map.h"
#include "util/message.h"

#define NARROWEST_BIN_NS (100 * NSEC_PER_USEC)
#define REST 0

struct axis {
	uint64_t step, lowest, highest;
	unsigned int slots;
	bool used;
};

/* How slots move when an axis changes: @first is the value / step that goes to slot 0. */
struct move {
	struct axis from;
	uint64_t step, first;
	bool straight; /* the ring was straightened already */
};

struct disk_state {
	uint64_t next_sector;
	bool issued;
	struct axis sectors;
	struct timeline_disk *map; /* NULL past TIMELINE_DISKS_MAX */
};

struct builder {
	struct timeline timeline;
	unsigned int split;
	struct axis time;
	struct map disks;
	bool lossy[];
};

static unsigned int slot_of(const struct axis *axis, uint64_t value)
{
	return value / axis->step % axis->slots;
}

static unsigned int slots_used(const struct axis *axis)
{
	return axis->used ? axis->highest / axis->step - axis->lowest / axis->step + 1 : 0;
}

/* Returns whether the step changed, and then the contents must make @move. */
static bool axis_cover(struct axis *axis, uint64_t value, struct move *move)
{
	if (axis->used && value >= axis->lowest && value <= axis->highest)
		return false;
	move->from = *axis;
	axis->lowest = axis->used ? MIN(axis->lowest, value) : value;
	axis->highest = axis->used ? MAX(axis->highest, value) : value;
	axis->used = true;
	while (axis->highest / axis->step - axis->lowest / axis->step >= axis->slots)
		axis->step *= 2;
	move->step = axis->step;
	move->first = 0;
	move->straight = false;
	return axis->step != move->from.step;
}

static struct move straighten(const struct axis *axis)
{
	return (struct move){ *axis, axis->step, axis->lowest / axis->step };
}

/* The old and new slots of the @index'th slot in use. */
static void move_slot(const struct move *move, unsigned int index, size_t *from, size_t *to)
{
	uint64_t value = (move->from.lowest / move->from.step + index) * move->from.step;

	*from = move->straight ? index : slot_of(&move->from, value);
	*to = (value / move->step - move->first) % move->from.slots;
}

void timeline_bin_add(struct timeline_bin *sum, const struct timeline_bin *bin)
{
	sum->requests += bin->requests;
	sum->bytes += bin->bytes;
	sum->seeks += bin->seeks;
	sum->timed += bin->timed;
	sum->latency_sum_ns += bin->latency_sum_ns;
	sum->latency_max_ns = MAX(sum->latency_max_ns, bin->latency_max_ns);
	sum->in_flight_ns += bin->in_flight_ns;
	sum->hit_pages += bin->hit_pages;
	sum->miss_pages += bin->miss_pages;
}

static void merge_bin(void *to, const void *from, size_t size)
{
	timeline_bin_add(to, from);
}

static void merge_bits(void *to, const void *from, size_t size)
{
	while (size--)
		((uint8_t *)to)[size] |= ((const uint8_t *)from)[size];
}

static int move_array(const struct move *move, void *array, size_t size,
		      void (*merge)(void *to, const void *from, size_t size))
{
	char *moved = calloc(move->from.slots, size);
	size_t from, to;

	if (!moved)
		return out_of_memory();
	for (unsigned int i = 0; i < slots_used(&move->from); i++) {
		move_slot(move, i, &from, &to);
		merge(moved + to * size, (char *)array + from * size, size);
	}
	memcpy(array, moved, move->from.slots * size);
	free(moved);
	return 0;
}

static int move_bins(struct timeline *timeline, const struct move *move)
{
	int error = move_array(move, timeline->lossy, sizeof(bool), merge_bits);

	for (unsigned int i = 0; !error && i < timeline->series_count; i++)
		error = move_array(move, timeline->series[i].bins, sizeof(struct timeline_bin),
				   merge_bin);
	for (unsigned int i = 0; !error && i < timeline->disk_count; i++)
		error = move_array(move, timeline->disks[i].cells, TIMELINE_ROWS * sizeof(uint32_t),
				   merge_bits);
	return error;
}

static int move_rows(struct builder *builder, struct timeline_disk *map, const struct move *move)
{
	int error = 0;

	for (size_t bin = 0; !error && bin < builder->time.slots; bin++)
		error = move_array(move, map->cells + bin * TIMELINE_ROWS, sizeof(uint32_t),
				   merge_bits);
	return error;
}

static int cover_time(struct builder *builder, uint64_t time)
{
	struct move move;

	return axis_cover(&builder->time, time, &move) ? move_bins(&builder->timeline, &move) : 0;
}

static int add_series(struct builder *builder, const char *name)
{
	struct timeline_series *series = &builder->timeline.series[builder->timeline.series_count];

	series->bins = calloc(builder->time.slots, sizeof(*series->bins));
	if (!series->bins)
		return out_of_memory();
	snprintf(series->name, sizeof(series->name), "%s", name);
	return builder->timeline.series_count++;
}

/* Adds series @from to series @to, and leaves it empty. */
static void fold_series(struct builder *builder, unsigned int to, unsigned int from)
{
	struct timeline *timeline = &builder->timeline;
	struct timeline_series *source = &timeline->series[from], *target = &timeline->series[to];
	size_t bins = builder->time.slots;

	for (size_t bin = 0; bin < bins; bin++)
		timeline_bin_add(&target->bins[bin], &source->bins[bin]);
	timeline_bin_add(&target->total, &source->total);
	memset(source->bins, 0, bins * sizeof(*source->bins));
	source->total = (struct timeline_bin){ 0 };
	for (unsigned int disk = 0; disk < timeline->disk_count; disk++) {
		uint32_t *cells = timeline->disks[disk].cells;

		for (size_t i = 0; i < bins * TIMELINE_ROWS; i++)
			cells[i] = (cells[i] & ~(1U << from)) | (cells[i] >> from & 1) << to;
	}
}

static bool is_smaller(const struct timeline_bin *a, const struct timeline_bin *b)
{
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes;
	return a->hit_pages + a->miss_pages < b->hit_pages + b->miss_pages;
}

void timeline_keep_largest(struct timeline *timeline, unsigned int count)
{
	struct builder *builder = container_of(timeline, struct builder, timeline);
	struct timeline_series *series = timeline->series;

	while (builder->split != TIMELINE_BY_DIRECTION && timeline->series_count > count + 1) {
		unsigned int smallest = 1, last = timeline->series_count - 1;

		for (unsigned int i = 2; i <= last; i++)
			if (is_smaller(&series[i].total, &series[smallest].total))
				smallest = i;
		fold_series(builder, REST, smallest);
		if (smallest != last) {
			fold_series(builder, smallest, last);
			series[smallest].group = series[last].group;
			memcpy(series[smallest].name, series[last].name, sizeof(series->name));
		}
		free(series[last].bins);
		series[last] = (struct timeline_series){ 0 };
		timeline->series_count--;
	}
}

/* Returns the series' index, or a negative errno. */
static int series_of(struct builder *builder, const struct subject *subject, int direction)
{
	struct timeline *timeline = &builder->timeline;
	struct timeline_series *series;
	struct group group;
	size_t length;
	int index = 1;

	if (builder->split == TIMELINE_BY_DIRECTION)
		return direction;
	group = groupings[builder->split].identify(subject);
	if (!group.key)
		return REST;
	while (index < timeline->series_count && timeline->series[index].group.key != group.key)
		index++;
	if (index == TIMELINE_SERIES_MAX)
		timeline_keep_largest(timeline, TIMELINE_SERIES_MAX / 2);
	if (index >= timeline->series_count)
		index = add_series(builder, "[unnamed]");
	if (index < 0)
		return index;
	series = &timeline->series[index];
	length = MIN(group.name_length, sizeof(series->name) - 1);
	if (length)
		*(char *)mempcpy(series->name, group.name + group.name_length - length,
				 length) = '\0';
	series->group = group;
	series->group.name = NULL;
	return index;
}

static int series_of_part(struct builder *builder, const struct request *request,
			  const struct request_part *part)
{
	const struct subject subject = subject_of_part(&builder->timeline.info, request, part);

	if (part >= request->parts + request->part_count)
		return builder->split == TIMELINE_BY_DIRECTION ? TIMELINE_LEFT_OUT : REST;
	return series_of(builder, &subject, direction_of(request->op));
}

/* @time is covered already. */
static void count(struct builder *builder, int index, uint64_t time, const struct timeline_bin *add)
{
	struct timeline_series *series = &builder->timeline.series[index];

	timeline_bin_add(&series->bins[slot_of(&builder->time, time)], add);
	timeline_bin_add(&series->total, add);
}

static struct disk_state *disk_of(struct builder *builder, const struct device *device)
{
	struct disk_state *disk = map_get(&builder->disks, device_key(device));
	struct timeline *timeline = &builder->timeline;
	uint32_t *cells;

	if (disk)
		return disk;
	disk = map_find_or_add(&builder->disks, device_key(device), sizeof(*disk));
	if (!disk)
		return NULL;
	if (timeline->disk_count == TIMELINE_DISKS_MAX) {
		timeline->unmapped_disks++;
		return disk;
	}
	cells = allocate(builder->time.slots, TIMELINE_ROWS * sizeof(*cells));
	if (!cells)
		return NULL;
	disk->sectors = (struct axis){ .step = 1, .slots = TIMELINE_ROWS };
	disk->map = &timeline->disks[timeline->disk_count++];
	*disk->map = (struct timeline_disk){ .device = *device, .cells = cells };
	return disk;
}

static int mark_part(struct builder *builder, struct disk_state *disk, int series, uint64_t time,
		     const struct request_part *part)
{
	uint32_t *column = disk->map->cells + slot_of(&builder->time, time) * TIMELINE_ROWS;
	uint64_t first = MIN(part->sector, INT64_MAX);
	uint64_t last = first + MAX(part->bytes / SECTOR_SIZE, 1) - 1;
	struct axis *axis = &disk->sectors;
	struct move move;

	if ((axis_cover(axis, first, &move) && move_rows(builder, disk->map, &move)) ||
	    (axis_cover(axis, last, &move) && move_rows(builder, disk->map, &move)))
		return -ENOMEM;
	for (uint64_t row = first / axis->step; row <= last / axis->step; row++)
		column[row % TIMELINE_ROWS] |= 1U << series;
	return 0;
}

static bool moves_data(const struct request *request)
{
	return request->bytes && direction_of(request->op) != DIRECTIONS;
}

static bool is_shown(const struct builder *builder, const struct request *request)
{
	return request->part_count || map_get(&builder->disks, device_key(request->disk));
}

static int on_issue(void *context, const struct request *request)
{
	struct builder *builder = context;
	uint64_t time = since_start(&builder->timeline.info, request->issued_ns);
	struct disk_state *disk;

	if (request->requeues || !moves_data(request) || !is_shown(builder, request))
		return 0;
	disk = disk_of(builder, request->disk);
	if (!disk)
		return -ENOMEM;
	if (cover_time(builder, time))
		return -ENOMEM;
	for (unsigned int i = 0; i < request->all_part_count; i++) {
		int series = series_of_part(builder, request, &request->parts[i]);

		if (series < 0 ||
		    (disk->map && mark_part(builder, disk, series, time, &request->parts[i])))
			return -ENOMEM;
		if (!i && disk->issued && disk->next_sector != request->sector)
			count(builder, series, time, &(struct timeline_bin){ .seeks = 1 });
	}
	disk->issued = true;
	disk->next_sector = request->sector + request->bytes / SECTOR_SIZE;
	return 0;
}

static void count_flight(struct builder *builder, int series, uint64_t from, uint64_t to)
{
	uint64_t step = builder->time.step;

	while (from < to) {
		struct timeline_bin add = { .in_flight_ns = MIN(to - from, step - from % step) };

		count(builder, series, from, &add);
		from += add.in_flight_ns;
	}
}

static int on_request_end(void *context, const struct request *request)
{
	struct builder *builder = context;
	uint64_t issue = since_start(&builder->timeline.info, request->issued_ns);
	uint64_t end = MAX(issue, since_start(&builder->timeline.info, request->completed_ns));

	if (!request->issued_ns || !is_shown(builder, request))
		return 0;
	if (cover_time(builder, issue) || cover_time(builder, end))
		return -ENOMEM;
	for (unsigned int i = 0; i < request->all_part_count; i++) {
		int series = series_of_part(builder, request, &request->parts[i]);
		struct timeline_bin add = { .requests = !i };

		if (series < 0)
			return series;
		if (moves_data(request))
			add.bytes = request->parts[i].bytes;
		if (!i && request->completed_ns) {
			add.timed = 1;
			add.latency_sum_ns = end - issue;
			add.latency_max_ns = end - issue;
			count_flight(builder, series, issue, end);
		}
		count(builder, series, end, &add);
	}
	return 0;
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct builder *builder = context;
	uint64_t time = since_start(&builder->timeline.info, run->time_ns);
	struct timeline_bin add = { 0 };
	int series;

	if (!counter_of_outcome(run->outcome))
		return 0;
	*(run->outcome == CACHE_HIT ? &add.hit_pages : &add.miss_pages) = run->pages;
	series = series_of(builder, &(struct subject){ run->task, run->file }, TIMELINE_READ);
	if (series < 0 || cover_time(builder, time))
		return -ENOMEM;
	count(builder, series, time, &add);
	return 0;
}

static int on_gap(void *context, const struct gap *gap)
{
	struct builder *builder = context;
	uint64_t first = since_start(&builder->timeline.info, gap->first_ns);
	uint64_t last = MAX(first, since_start(&builder->timeline.info, gap->last_ns));
	const struct axis *time = &builder->time;

	if (cover_time(builder, first) || cover_time(builder, last))
		return -ENOMEM;
	for (uint64_t bin = first / time->step; bin <= last / time->step; bin++)
		builder->timeline.lossy[bin % time->slots] = true;
	return 0;
}

static int on_begin(void *context, const struct trace_info *info)
{
	((struct builder *)context)->timeline.info = *info;
	return 0;
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct builder *builder = context;
	struct timeline *timeline = &builder->timeline;
	struct move move = straighten(&builder->time);
	int error = move_bins(timeline, &move);
	struct disk_state *disk;
	size_t cursor = 0;

	timeline->first_ns = move.first * move.step;
	timeline->bin_ns = move.step;
	timeline->bin_count = slots_used(&builder->time);
	while (!error && (disk = map_next(&builder->disks, &cursor))) {
		if (!disk->map)
			continue;
		move = straighten(&disk->sectors);
		error = move_rows(builder, disk->map, &move);
		disk->map->first_sector = move.first * move.step;
		disk->map->row_sectors = move.step;
		disk->map->row_count = slots_used(&disk->sectors);
	}
	return error;
}

int timeline_widen(struct timeline *timeline, uint64_t bin_ns)
{
	struct axis *time = &container_of(timeline, struct builder, timeline)->time;
	const struct move move = { *time, bin_ns, time->lowest / bin_ns, .straight = true };

	time->step = bin_ns;
	timeline->first_ns = move.first * bin_ns;
	timeline->bin_ns = bin_ns;
	timeline->bin_count = slots_used(time);
	return move_bins(timeline, &move);
}

double timeline_value(const struct timeline *timeline, const struct timeline_bin *bin,
		      enum timeline_metric metric)
{
	double seconds = (double)timeline->bin_ns / NSEC_PER_SEC;
	uint64_t pages = bin->hit_pages + bin->miss_pages;

	switch (metric) {
	case TIMELINE_THROUGHPUT:
		return bin->bytes / seconds;
	case TIMELINE_IOPS:
		return bin->requests / seconds;
	case TIMELINE_SEEKS:
		return bin->seeks / seconds;
	case TIMELINE_LATENCY:
		return bin->timed ? (double)bin->latency_sum_ns / bin->timed : NAN;
	case TIMELINE_LATENCY_MAX:
		return bin->timed ? (double)bin->latency_max_ns : NAN;
	case TIMELINE_QUEUE_DEPTH:
		return (double)bin->in_flight_ns / timeline->bin_ns;
	case TIMELINE_HIT_RATIO:
		return pages ? 100.0 * bin->hit_pages / pages : NAN;
	}
	return NAN;
}

struct timeline *timeline_create(unsigned int split, unsigned int bins)
{
	static const char *const directions[TIMELINE_DIRECTIONS] = { "read", "write", "other",
								     "left out by the filters" };
	struct builder *builder = allocate(1, sizeof(*builder) + bins * sizeof(bool));
	int index = 0;

	if (!builder)
		return NULL;
	builder->timeline.lossy = builder->lossy;
	builder->split = split;
	builder->time = (struct axis){ .step = NARROWEST_BIN_NS, .slots = bins };
	if (split != TIMELINE_BY_DIRECTION)
		index = add_series(builder, "others");
	else
		for (int i = 0; index >= 0 && i < TIMELINE_DIRECTIONS; i++)
			index = add_series(builder, directions[i]);
	if (index >= 0)
		return &builder->timeline;
	timeline_destroy(&builder->timeline);
	return NULL;
}

struct observer timeline_observer(struct timeline *timeline)
{
	return (struct observer){
		.context = container_of(timeline, struct builder, timeline),
		.begin = on_begin,
		.cache = on_cache,
		.request_issue = on_issue,
		.request_end = on_request_end,
		.gap = on_gap,
		.end = on_end,
		.sees_all = true,
	};
}

void timeline_destroy(struct timeline *timeline)
{
	struct builder *builder = (struct builder *)timeline;

	if (!timeline)
		return;
	for (unsigned int i = 0; i < timeline->series_count; i++)
		free(timeline->series[i].bins);
	for (unsigned int i = 0; i < timeline->disk_count; i++)
		free(timeline->disks[i].cells);
	map_free(&builder->disks, free);
	free(builder);
}
