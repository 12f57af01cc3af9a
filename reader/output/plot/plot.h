/* SPDX-License-Identifier: GPL-2.0 */
/* Timelines as one picture: a stack of panels over one time axis. */
#ifndef OUTPUT_PLOT_PLOT_H
#define OUTPUT_PLOT_PLOT_H

#include "analysis/heat.h"
#include "analysis/timeline.h"
#include "output/plot/canvas.h"

#define PLOT_TRACES_MAX 6
#define PLOT_GROUPS_MAX 8
/* At least two pixels each. */
#define PLOT_BINS 400

struct plot_settings {
	const char *path;
	enum canvas_format format;
	const char *title; /* NULL for the host and the date */
	unsigned int split; /* as for timeline_create(); by group only with one trace */
	unsigned int trace_count;
	struct timeline *timelines[PLOT_TRACES_MAX];
	struct heat heats[PLOT_TRACES_MAX];
	const char *labels[PLOT_TRACES_MAX];
};

/* Returns 0, or a negative errno that it has reported. */
int plot_draw(const struct plot_settings *settings);

#endif
