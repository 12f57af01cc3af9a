// SPDX-License-Identifier: GPL-2.0
/* The panels of calls: their latency as a heat map, and their time by reason. */
#include <math.h>
#include <stdio.h>

#include "output/palette.h"
#include "output/plot/panel.h"
#include "util/macros.h"
#include "util/units.h"

#define HEAT_COLOR 0xd65214
#define KEY_WIDTH 10

struct sums {
	uint64_t calls[HEAT_BINS][HEAT_BUCKETS], ns[HEAT_BINS][REASONS];
	uint64_t most_calls, most_ns;
	bool has_reason[REASONS];
	unsigned int lowest, highest; /* buckets */
};

static void add_up(const struct heat *heat, struct sums *sums)
{
	uint64_t bin_ns[HEAT_BINS] = { 0 };

	*sums = (struct sums){ .most_calls = 2, .most_ns = 1, .lowest = HEAT_BUCKETS };
	for (size_t i = 0; i < heat->count; i++) {
		const struct heat_cell *cell = heat->cells[i];
		unsigned int bin = cell->bin - heat->first_bin;

		if (cell->culprit)
			continue;
		sums->calls[bin][cell->bucket] += cell->calls;
		sums->most_calls = MAX(sums->most_calls, sums->calls[bin][cell->bucket]);
		bin_ns[bin] += cell->ns;
		sums->most_ns = MAX(sums->most_ns, bin_ns[bin]);
		sums->lowest = MIN(sums->lowest, cell->bucket);
		sums->highest = MAX(sums->highest, cell->bucket);
		for (int reason = 0; reason < REASONS; reason++) {
			sums->ns[bin][reason] += cell->reason_ns[reason];
			sums->has_reason[reason] |= !!cell->reason_ns[reason];
		}
	}
}

/* From @low to @high on the panel's scale, across one bin. */
static void fill_bin(const struct plot *plot, const struct heat *heat, struct box panel,
		     const struct scale *scale, unsigned int bin, double low, double high)
{
	double start = (double)(heat->first_bin + bin) * heat->bin_ns / NSEC_PER_SEC;
	double left = round(panel.width * scale_position(&plot->time, start));
	double right =
		round(panel.width *
		      scale_position(&plot->time, start + (double)heat->bin_ns / NSEC_PER_SEC));
	double top = round(panel.height * scale_position(scale, high));
	double bottom = round(panel.height * scale_position(scale, low));

	if (top > bottom)
		canvas_fill(plot->canvas,
			    (struct box){ panel.x + left, panel.y + panel.height - top,
					  MAX(right - left, 1), top - bottom });
}

static double bucket_start_ns(unsigned int bucket)
{
	return ldexp(1, bucket + HEAT_FIRST_BITS - 1);
}

static void draw_heat(struct plot *plot, const struct heat *heat, const struct sums *sums,
		      const char *title)
{
	struct scale scale;
	struct box box;

	scale_durations(&scale, bucket_start_ns(sums->lowest), bucket_start_ns(sums->highest + 1));
	box = plot_panel(plot, title, &scale, PLOT_CALLS_HEIGHT);
	for (unsigned int bin = 0; bin < HEAT_BINS; bin++) {
		for (unsigned int bucket = sums->lowest; bucket <= sums->highest; bucket++) {
			if (!sums->calls[bin][bucket])
				continue;
			canvas_color(plot->canvas, HEAT_COLOR,
				     0.4 + 0.6 * log(sums->calls[bin][bucket]) /
						     log(sums->most_calls));
			fill_bin(plot, heat, box, &scale, bin, bucket_start_ns(bucket),
				 bucket_start_ns(bucket + 1));
		}
	}
}

static void draw_reasons(struct plot *plot, const struct heat *heat, const struct sums *sums)
{
	struct scale scale;
	struct box box;
	double x;

	scale_from_zero(&scale, (double)sums->most_ns / NSEC_PER_SEC, UNIT_SECONDS, 4);
	box = plot_panel(plot, "Time by reason", &scale, PLOT_CALLS_HEIGHT);
	for (unsigned int bin = 0; bin < HEAT_BINS; bin++) {
		double below = 0;

		for (int reason = 0; reason < REASONS; reason++) {
			double above = below + (double)sums->ns[bin][reason] / NSEC_PER_SEC;

			canvas_color(plot->canvas, reason_color(reason), 1);
			fill_bin(plot, heat, box, &scale, bin, below, above);
			below = above;
		}
	}
	x = box.x + box.width;
	for (int reason = REASONS - 1; reason >= 0; reason--) {
		if (!sums->has_reason[reason])
			continue;
		canvas_color(plot->canvas, PLOT_INK, 1);
		x -= canvas_text(plot->canvas, x, box.y - 11, ALIGN_RIGHT,
				 wait_reason_name(reason)) +
		     KEY_WIDTH + 3;
		canvas_color(plot->canvas, reason_color(reason), 1);
		canvas_fill(plot->canvas,
			    (struct box){ round(x), box.y - 16, KEY_WIDTH, KEY_WIDTH });
		x -= 6;
	}
}

unsigned int plot_call_panel_count(const struct heat *heat)
{
	return heat->count ? 1 + heat->has_reasons : 0;
}

void plot_calls(struct plot *plot, const struct heat *heat, const char *label)
{
	struct sums sums;
	char title[320];

	if (!heat->count)
		return;
	add_up(heat, &sums);
	snprintf(title, sizeof(title),
		 "%s%sLatency of calls by when they began, in bins of %s: darker is more", label,
		 *label ? ": " : "", format_duration(heat->bin_ns).text);
	draw_heat(plot, heat, &sums, title);
	if (heat->has_reasons)
		draw_reasons(plot, heat, &sums);
}
