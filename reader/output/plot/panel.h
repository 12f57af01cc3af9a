/* SPDX-License-Identifier: GPL-2.0 */
/* What the panels of a plot share. */
#ifndef OUTPUT_PLOT_PANEL_H
#define OUTPUT_PLOT_PANEL_H

#include "output/plot/plot.h"
#include "output/plot/scale.h"

#define PLOT_CURVES_MAX (PLOT_TRACES_MAX * TIMELINE_DIRECTIONS)
#define PLOT_DISKS_MAX 4
#define PLOT_CALLS_HEIGHT 130
#define PLOT_INK 0x222222

/* One series of one trace. */
struct curve {
	const struct timeline *timeline;
	unsigned int series;
	uint32_t color;
	char label[320];
};

struct plot {
	const struct plot_settings *settings;
	struct canvas *canvas;
	struct scale time; /* in seconds */
	double y; /* where the next panel goes */
	unsigned int curve_count;
	struct curve curves[PLOT_CURVES_MAX];
	unsigned int disk_count, disks_left_out;
	const struct device *disks[PLOT_DISKS_MAX];
};

/* Where a bin starts, from 0 to 1 along the time axis. */
double plot_bin_position(const struct plot *plot, const struct timeline *timeline,
			 unsigned int bin);
/* Draws the next panel's title, grid and labels, and returns its inside. @scale may be NULL. */
struct box plot_panel(struct plot *plot, const char *title, const struct scale *scale, int height);

/* A heat map if there are timed calls, and their reasons if those are known. @label may be "". */
unsigned int plot_call_panel_count(const struct heat *heat);
void plot_calls(struct plot *plot, const struct heat *heat, const char *label);

/* Picks the disks that get a panel of offsets: those with the most marks. */
void plot_choose_disks(struct plot *plot);
/* @mask has room for the panel's pixels. */
void plot_offsets(struct plot *plot, const struct device *disk, int height, uint8_t *mask);

#endif
