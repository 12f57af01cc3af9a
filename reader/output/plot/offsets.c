// SPDX-License-Identifier: GPL-2.0
/* The panels that show where on a disk the reads and writes fell. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "output/plot/panel.h"
#include "util/escape.h"
#include "util/macros.h"

#define NARROWEST_RANGE (1 << 20)
#define MARK_PIXELS 2

struct ranked_disk {
	const struct device *device;
	size_t marks;
};

static size_t count_marks(const struct timeline *timeline, const struct timeline_disk *disk)
{
	size_t marks = 0;

	for (size_t i = 0; i < (size_t)timeline->bin_count * TIMELINE_ROWS; i++)
		marks += !!disk->cells[i];
	return marks;
}

void plot_choose_disks(struct plot *plot)
{
	struct ranked_disk all[PLOT_TRACES_MAX * TIMELINE_DISKS_MAX] = { 0 };
	unsigned int count = 0;

	for (unsigned int trace = 0; trace < plot->settings->trace_count; trace++) {
		const struct timeline *timeline = plot->settings->timelines[trace];

		plot->disks_left_out += timeline->unmapped_disks;
		for (unsigned int i = 0; i < timeline->disk_count; i++) {
			const struct timeline_disk *disk = &timeline->disks[i];
			unsigned int known = 0;

			while (known < count &&
			       device_key(all[known].device) != device_key(&disk->device))
				known++;
			count += known == count;
			all[known].device = &disk->device;
			all[known].marks += count_marks(timeline, disk);
		}
	}
	while (count && plot->disk_count < PLOT_DISKS_MAX) {
		struct ranked_disk *best = all;

		for (unsigned int i = 1; i < count; i++)
			if (all[i].marks > best->marks)
				best = &all[i];
		plot->disks[plot->disk_count++] = best->device;
		*best = all[--count];
	}
	plot->disks_left_out += count;
}

static const struct timeline_disk *find_disk(const struct timeline *timeline, uint64_t key)
{
	for (unsigned int i = 0; i < timeline->disk_count; i++)
		if (device_key(&timeline->disks[i].device) == key)
			return &timeline->disks[i];
	return NULL;
}

static double row_offset(const struct timeline_disk *disk, unsigned int row)
{
	return (disk->first_sector + (double)row * disk->row_sectors) * SECTOR_SIZE;
}

static void choose_scale(const struct plot *plot, uint64_t key, struct scale *scale)
{
	double low = INFINITY, high = 0, margin;

	for (unsigned int trace = 0; trace < plot->settings->trace_count; trace++) {
		const struct timeline_disk *disk = find_disk(plot->settings->timelines[trace], key);

		if (!disk)
			continue;
		low = MIN(low, row_offset(disk, 0));
		high = MAX(high, row_offset(disk, disk->row_count));
	}
	/* The last term keeps the ends apart in a double, however far out they lie. */
	margin = MAX(MAX((high - low) / 40, (NARROWEST_RANGE - (high - low)) / 2), high / 1e9);
	scale_exact(scale, MAX(low - margin, 0), high + margin, UNIT_BYTES, 5);
}

/* The pixels from @from to @to, which are fractions of @size, and never too few to see. */
static void pixel_span(double from, double to, size_t size, size_t *first, size_t *count)
{
	*first = MIN((size_t)(from * size), size - MARK_PIXELS);
	*count = MAX((size_t)(to * size), *first + MARK_PIXELS) - *first;
}

static bool fill_mask(const struct plot *plot, const struct curve *curve,
		      const struct timeline_disk *disk, const struct scale *scale, struct box box,
		      uint8_t *mask)
{
	size_t stride = box.width, x, y, width, height;
	bool any = false;

	memset(mask, 0, stride * (size_t)box.height);
	for (unsigned int bin = 0; bin < curve->timeline->bin_count; bin++) {
		pixel_span(plot_bin_position(plot, curve->timeline, bin),
			   plot_bin_position(plot, curve->timeline, bin + 1), stride, &x, &width);
		for (unsigned int row = 0; row < disk->row_count; row++) {
			if (!(disk->cells[bin * TIMELINE_ROWS + row] >> curve->series & 1))
				continue;
			pixel_span(1 - scale_position(scale, row_offset(disk, row + 1)),
				   1 - scale_position(scale, row_offset(disk, row)), box.height, &y,
				   &height);
			while (height--)
				memset(mask + (y + height) * stride + x, 1, width);
			any = true;
		}
	}
	return any;
}

void plot_offsets(struct plot *plot, const struct device *device, int height, uint8_t *mask)
{
	char name[ESCAPED_SIZE(sizeof(device->name))], title[sizeof(name) + 32];
	struct scale scale;
	struct box box;

	escape_text(name, device->name);
	snprintf(title, sizeof(title), "Offset on %s", name);
	choose_scale(plot, device_key(device), &scale);
	box = plot_panel(plot, title, &scale, height);
	for (unsigned int i = 0; i < plot->curve_count; i++) {
		const struct curve *curve = &plot->curves[i];
		const struct timeline_disk *disk = find_disk(curve->timeline, device_key(device));

		if (!disk || !fill_mask(plot, curve, disk, &scale, box, mask))
			continue;
		canvas_color(plot->canvas, curve->color, 0.8);
		canvas_stencil(plot->canvas, box, mask);
	}
}
