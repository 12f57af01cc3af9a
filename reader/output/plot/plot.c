// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output/plot/panel.h"
#include "util/escape.h"
#include "util/message.h"
#include "util/units.h"

#define WIDTH 1200
#define LEFT 104
#define INSIDE_WIDTH (WIDTH - LEFT - 36)
#define TITLE_HEIGHT 44
#define LEGEND_COLUMNS 3
#define LEGEND_ROW_HEIGHT 20
#define HEADING_HEIGHT 32
#define CURVES_HEIGHT 96
#define OFFSETS_HEIGHT 220
#define FOOT_HEIGHT 60
#define NOTE_HEIGHT 18
#define NOTE_BYTES_MAX 170
#define FONT_SIZE 12
#define LABEL_BYTES_MAX 36
#define SHORTEST_SPAN_NS (10 * NSEC_PER_MSEC)

#define FAINT_INK 0x666666
#define GRID 0xe2e2e2
#define PAPER 0xf8f8f8
#define LOSS 0xd62728
#define GREY 0x909090
#define PALE_GREY 0xc4c4c4

static const struct panel {
	const char *title;
	enum timeline_metric metric;
	enum scale_unit unit;
} panels[] = {
	{ "Throughput", TIMELINE_THROUGHPUT, UNIT_BYTES_PER_SECOND },
	{ "IOPS", TIMELINE_IOPS, UNIT_PER_SECOND },
	{ "Seeks", TIMELINE_SEEKS, UNIT_PER_SECOND },
	{ "Mean latency, issue to completion", TIMELINE_LATENCY },
	{ "Queue depth, requests at the driver", TIMELINE_QUEUE_DEPTH, UNIT_NONE },
	{ "Page cache hit ratio", TIMELINE_HIT_RATIO, UNIT_PERCENT },
};

static uint32_t color_of(const struct plot_settings *settings, unsigned int trace,
			 unsigned int series)
{
	static const uint32_t distinct[PLOT_GROUPS_MAX] = {
		0x0072b2, 0xe66100, 0x009e73, 0xcc4fa0, 0x56b4e9, 0xc9a800, 0x5d3a9b, 0x7f3b08
	};
	/* A hue for each trace: dark for reads, light for writes, and greyed for the rest. */
	static const uint32_t shades[PLOT_TRACES_MAX][TIMELINE_LEFT_OUT] = {
		{ 0x08519c, 0x5ab4f0, 0x8497ab }, { 0xc43c00, 0xffa94d, 0xb39581 },
		{ 0x006d2c, 0x6fd06f, 0x87a58b }, { 0x6a1b9a, 0xce93f0, 0xa08cab },
		{ 0x5c4400, 0xd4c02a, 0xa8a27c }, { 0x005f63, 0x2fd5cf, 0x82a8a8 },
	};

	if (settings->split == TIMELINE_BY_DIRECTION && series == TIMELINE_LEFT_OUT)
		return PALE_GREY;
	if (settings->trace_count > 1)
		return shades[trace][series];
	if (settings->split != TIMELINE_BY_DIRECTION)
		return series ? distinct[series - 1] : GREY;
	return series == TIMELINE_OTHER ? GREY : distinct[series];
}

/* The end of a long label is what tells two runs apart. */
static const char *shorten(char *text, const char *raw)
{
	size_t length = strlen(raw);

	if (length > LABEL_BYTES_MAX) {
		raw += length - LABEL_BYTES_MAX;
		escape_text(stpcpy(text, "..."), raw);
	} else {
		escape_text(text, raw);
	}
	return text;
}

static void add_curve(struct plot *plot, unsigned int trace, unsigned int index)
{
	const struct plot_settings *settings = plot->settings;
	const struct timeline_series *series = &settings->timelines[trace]->series[index];
	char name[ESCAPED_SIZE(LABEL_BYTES_MAX)], label[ESCAPED_SIZE(LABEL_BYTES_MAX)];
	struct curve *curve = &plot->curves[plot->curve_count];

	if (!series->total.requests && !series->total.hit_pages && !series->total.miss_pages)
		return;
	plot->curve_count++;
	*curve = (struct curve){ settings->timelines[trace], index,
				 color_of(settings, trace, index) };
	shorten(name, series->name);
	if (settings->split == TIMELINE_BY_DIRECTION && index == TIMELINE_OTHER)
		strcpy(name, "flush, discard, other");
	if (series->group.pid)
		snprintf(curve->label, sizeof(curve->label), "%s (%s %u)", name,
			 series->group.tid ? "tid" : "pid", series->group.tid ?: series->group.pid);
	else if (settings->trace_count > 1)
		snprintf(curve->label, sizeof(curve->label), "%s: %s",
			 shorten(label, settings->labels[trace]),
			 index == TIMELINE_OTHER ? "other" : name);
	else
		snprintf(curve->label, sizeof(curve->label), "%s", name);
}

static double bin_start_ns(const struct timeline *timeline, unsigned int bin)
{
	return timeline->first_ns + (double)bin * timeline->bin_ns;
}

static void choose_time_scale(struct plot *plot)
{
	double low = INFINITY, high = 0;

	for (unsigned int trace = 0; trace < plot->settings->trace_count; trace++) {
		const struct timeline *timeline = plot->settings->timelines[trace];
		const struct heat *heat = &plot->settings->heats[trace];

		if (heat->count) {
			low = MIN(low, (double)heat->first_bin * heat->bin_ns);
			high = MAX(high, (double)(heat->last_bin + 1) * heat->bin_ns);
		}
		if (!timeline->bin_count)
			continue;
		low = MIN(low, bin_start_ns(timeline, 0));
		high = MAX(high, bin_start_ns(timeline, timeline->bin_count));
	}
	if (!high) {
		low = 0;
		high = NSEC_PER_SEC;
	} else if (high - low < SHORTEST_SPAN_NS) {
		low = MAX((low + high - SHORTEST_SPAN_NS) / 2, 0);
		high = low + SHORTEST_SPAN_NS;
	}
	scale_exact(&plot->time, low / NSEC_PER_SEC, high / NSEC_PER_SEC, UNIT_SECONDS, 12);
}

double plot_bin_position(const struct plot *plot, const struct timeline *timeline, unsigned int bin)
{
	return scale_position(&plot->time, bin_start_ns(timeline, bin) / NSEC_PER_SEC);
}

static double bin_x(const struct plot *plot, const struct timeline *timeline, unsigned int bin)
{
	return LEFT + INSIDE_WIDTH * plot_bin_position(plot, timeline, bin);
}

static double tick_x(const struct plot *plot, unsigned int tick)
{
	return round(LEFT +
		     INSIDE_WIDTH * scale_position(&plot->time, plot->time.ticks[tick].value));
}

static double value_y(const struct scale *scale, struct box box, double value)
{
	return box.y + box.height * (1 - scale_position(scale, value));
}

/* Returns whether there were any. With no canvas yet, it only finds that out. */
static bool shade_losses(const struct plot *plot, struct box box)
{
	bool any = false;

	for (unsigned int trace = 0; trace < plot->settings->trace_count; trace++) {
		const struct timeline *timeline = plot->settings->timelines[trace];

		for (unsigned int bin = 0; bin < timeline->bin_count; bin++) {
			if (!timeline->lossy[bin])
				continue;
			box.x = bin_x(plot, timeline, bin);
			while (bin + 1 < timeline->bin_count && timeline->lossy[bin + 1])
				bin++;
			box.width = bin_x(plot, timeline, bin + 1) - box.x;
			if (plot->canvas)
				canvas_fill(plot->canvas, box);
			any = true;
		}
	}
	return any;
}

struct box plot_panel(struct plot *plot, const char *title, const struct scale *scale, int height)
{
	struct box box = { LEFT, plot->y + HEADING_HEIGHT, INSIDE_WIDTH, height };
	struct canvas *canvas = plot->canvas;

	plot->y = box.y + height;
	canvas_color(canvas, PLOT_INK, 1);
	canvas_font(canvas, FONT_SIZE, true);
	canvas_text(canvas, LEFT, box.y - 11, ALIGN_LEFT, title);
	canvas_font(canvas, FONT_SIZE, false);
	canvas_color(canvas, PAPER, 1);
	canvas_fill(canvas, box);
	canvas_color(canvas, GRID, 1);
	for (unsigned int i = 0; i < plot->time.tick_count; i++)
		canvas_fill(canvas, (struct box){ tick_x(plot, i), box.y, 1, height });
	for (unsigned int i = 0; scale && i < scale->tick_count; i++) {
		double y = round(value_y(scale, box, scale->ticks[i].value));

		canvas_color(canvas, GRID, 1);
		canvas_fill(canvas, (struct box){ LEFT, y, INSIDE_WIDTH, 1 });
		canvas_color(canvas, FAINT_INK, 1);
		canvas_text(canvas, LEFT - 8, y, ALIGN_RIGHT, scale->ticks[i].label);
	}
	canvas_color(canvas, LOSS, 0.18);
	shade_losses(plot, box);
	return box;
}

static void empty_panel(struct plot *plot, const char *title, const char *reason)
{
	struct box box = plot_panel(plot, title, NULL, CURVES_HEIGHT);

	canvas_color(plot->canvas, FAINT_INK, 1);
	canvas_text(plot->canvas, box.x + box.width / 2, box.y + box.height / 2, ALIGN_CENTER,
		    reason);
}

static double curve_value(const struct curve *curve, unsigned int bin, enum timeline_metric metric)
{
	return timeline_value(curve->timeline, &curve->timeline->series[curve->series].bins[bin],
			      metric);
}

static bool has_values(const struct curve *curve, enum timeline_metric metric)
{
	const struct timeline_bin *total = &curve->timeline->series[curve->series].total;

	switch (metric) {
	case TIMELINE_HIT_RATIO:
		return total->hit_pages || total->miss_pages;
	case TIMELINE_IOPS:
		return total->requests;
	case TIMELINE_THROUGHPUT:
	case TIMELINE_SEEKS:
		return total->bytes;
	default:
		return total->timed;
	}
}

/* In steps, since a value holds for a whole bin. A bin with none leaves a gap. */
static void draw_curve(struct plot *plot, const struct curve *curve, enum timeline_metric metric,
		       const struct scale *scale, struct box box)
{
	bool drawing = false;

	for (unsigned int bin = 0; bin < curve->timeline->bin_count; bin++) {
		double value = curve_value(curve, bin, metric);
		double y = isnan(value) ? 0 : value_y(scale, box, value);

		if (!isnan(value)) {
			(drawing ? canvas_line : canvas_move)(plot->canvas,
							      bin_x(plot, curve->timeline, bin), y);
			canvas_line(plot->canvas, bin_x(plot, curve->timeline, bin + 1), y);
		}
		drawing = !isnan(value);
	}
	canvas_color(plot->canvas, curve->color, 0.9);
	canvas_stroke(plot->canvas,
		      metric == TIMELINE_LATENCY || metric == TIMELINE_HIT_RATIO ? 2 : 1.3);
}

static void draw_metric(struct plot *plot, const struct panel *panel)
{
	double low = INFINITY, high = 0;
	struct scale scale;
	struct box box;

	for (unsigned int i = 0; i < plot->curve_count; i++) {
		const struct curve *curve = &plot->curves[i];

		if (!has_values(curve, panel->metric))
			continue;
		for (unsigned int bin = 0; bin < curve->timeline->bin_count; bin++) {
			low = fmin(low, curve_value(curve, bin, panel->metric));
			high = fmax(high, curve_value(curve, bin, panel->metric));
		}
	}
	if (isinf(low)) {
		empty_panel(plot, panel->title,
			    panel->metric == TIMELINE_HIT_RATIO ? "No page cache events" :
								  "No disk requests to measure");
		return;
	}
	if (panel->metric == TIMELINE_LATENCY)
		scale_durations(&scale, low, high);
	else
		scale_from_zero(&scale, panel->unit == UNIT_PERCENT ? 100 : high, panel->unit, 4);
	box = plot_panel(plot, panel->title, &scale, CURVES_HEIGHT);
	for (unsigned int i = 0; i < plot->curve_count; i++)
		if (has_values(&plot->curves[i], panel->metric))
			draw_curve(plot, &plot->curves[i], panel->metric, &scale, box);
}

static void draw_title(struct plot *plot)
{
	const struct plot_settings *settings = plot->settings;
	const struct trace_info *info = &settings->timelines[0]->info;
	char raw[128], title[ESCAPED_SIZE(sizeof(raw))];

	if (settings->title)
		snprintf(raw, sizeof(raw), "%s", settings->title);
	else if (settings->trace_count > 1)
		snprintf(raw, sizeof(raw), "%u traces, each from its own start",
			 settings->trace_count);
	else
		snprintf(raw, sizeof(raw), "%.80s%s",
			 *info->host ? info->host : settings->labels[0],
			 format_date(info->wall_start_ns, info->wall_start_ns ? ", %F %T UTC" : "")
				 .text);
	escape_text(title, raw);
	canvas_color(plot->canvas, PLOT_INK, 1);
	canvas_font(plot->canvas, 17, true);
	canvas_text(plot->canvas, LEFT, TITLE_HEIGHT / 2 + 2, ALIGN_LEFT, title);
	canvas_font(plot->canvas, FONT_SIZE, false);
}

static void draw_key(struct plot *plot, unsigned int place, uint32_t color, double opacity,
		     const char *label)
{
	unsigned int column = place % LEGEND_COLUMNS, row = place / LEGEND_COLUMNS;
	double x = LEFT + (double)column * INSIDE_WIDTH / LEGEND_COLUMNS;
	double y = TITLE_HEIGHT + (row + 0.5) * LEGEND_ROW_HEIGHT;

	canvas_color(plot->canvas, color, opacity);
	canvas_fill(plot->canvas, (struct box){ round(x), y - 5, 16, 10 });
	canvas_color(plot->canvas, PLOT_INK, 1);
	canvas_text(plot->canvas, x + 22, y, ALIGN_LEFT, label);
}

static void draw_foot(struct plot *plot)
{
	const struct timeline *timeline = plot->settings->timelines[0];
	char caption[160];
	char *end = stpcpy(caption, "Time since the trace began");

	if (plot->curve_count)
		end += sprintf(end, ", in bins of %s", format_duration(timeline->bin_ns).text);
	if (plot->disks_left_out)
		sprintf(end, ". Offsets on %u more disks are not shown: choose with -d.",
			plot->disks_left_out);
	canvas_color(plot->canvas, FAINT_INK, 1);
	for (unsigned int i = 0; i < plot->time.tick_count; i++)
		canvas_text(plot->canvas, tick_x(plot, i), plot->y + 15, ALIGN_CENTER,
			    plot->time.ticks[i].label);
	canvas_color(plot->canvas, PLOT_INK, 1);
	canvas_text(plot->canvas, LEFT + INSIDE_WIDTH / 2.0, plot->y + 39, ALIGN_CENTER, caption);
}

/* A line for each trace that was filtered. Returns their height; with no canvas, only that. */
static int draw_filters(const struct plot *plot)
{
	const struct plot_settings *settings = plot->settings;
	int height = 0;

	for (unsigned int trace = 0; trace < settings->trace_count; trace++) {
		struct filters_text filters = filters_describe(&settings->timelines[trace]->info);
		char text[ESCAPED_SIZE(LABEL_BYTES_MAX + NOTE_BYTES_MAX + 8)] = "";

		if (!*filters.text)
			continue;
		if (strlen(filters.text) > NOTE_BYTES_MAX)
			memcpy(filters.text + NOTE_BYTES_MAX, "...", sizeof("..."));
		if (settings->trace_count > 1) {
			shorten(text, settings->labels[trace]);
			stpcpy(strchr(text, '\0'), ": ");
		}
		escape_text(strchr(text, '\0'), filters.text);
		if (plot->canvas)
			canvas_text(plot->canvas, LEFT, plot->y + FOOT_HEIGHT + height, ALIGN_LEFT,
				    text);
		height += NOTE_HEIGHT;
	}
	return height;
}

static void draw_calls(struct plot *plot)
{
	const struct plot_settings *settings = plot->settings;
	char label[ESCAPED_SIZE(LABEL_BYTES_MAX)];

	for (unsigned int trace = 0; trace < settings->trace_count; trace++)
		plot_calls(plot, &settings->heats[trace],
			   settings->trace_count > 1 ? shorten(label, settings->labels[trace]) :
						       "");
}

static int share_bin_width(const struct plot_settings *settings)
{
	uint64_t widest_ns = 1;
	int error = 0;

	for (unsigned int trace = 0; trace < settings->trace_count; trace++)
		widest_ns = MAX(widest_ns, settings->timelines[trace]->bin_ns);
	for (unsigned int trace = 0; !error && trace < settings->trace_count; trace++)
		error = timeline_widen(settings->timelines[trace], widest_ns);
	return error;
}

int plot_draw(const struct plot_settings *settings)
{
	struct plot plot = { .settings = settings };
	int offsets_height, height;
	uint8_t *mask;
	bool lossy;

	if (share_bin_width(settings))
		return -ENOMEM;
	for (unsigned int trace = 0; trace < settings->trace_count; trace++) {
		timeline_keep_largest(settings->timelines[trace], PLOT_GROUPS_MAX);
		for (unsigned int i = 0; i < settings->timelines[trace]->series_count; i++)
			add_curve(&plot, trace, i);
	}
	choose_time_scale(&plot);
	plot_choose_disks(&plot);
	lossy = shade_losses(&plot, (struct box){ 0 });
	height = TITLE_HEIGHT +
		 DIV_ROUND_UP(plot.curve_count + lossy, LEGEND_COLUMNS) * LEGEND_ROW_HEIGHT;
	plot.y = height;
	offsets_height = plot.disk_count > 1 ? OFFSETS_HEIGHT * 2 / 3 :
			 plot.disk_count     ? OFFSETS_HEIGHT :
					       CURVES_HEIGHT;
	height += MAX(plot.disk_count, 1) * (HEADING_HEIGHT + offsets_height) +
		  ARRAY_SIZE(panels) * (HEADING_HEIGHT + CURVES_HEIGHT) + FOOT_HEIGHT +
		  draw_filters(&plot);
	for (unsigned int trace = 0; trace < settings->trace_count; trace++)
		height += plot_call_panel_count(&settings->heats[trace]) *
			  (HEADING_HEIGHT + PLOT_CALLS_HEIGHT);

	mask = malloc(INSIDE_WIDTH * OFFSETS_HEIGHT);
	if (!mask)
		return out_of_memory();
	plot.canvas = canvas_create(settings->path, settings->format, WIDTH, height);
	if (!plot.canvas) {
		free(mask);
		return -EIO;
	}
	draw_title(&plot);
	for (unsigned int i = 0; i < plot.curve_count; i++)
		draw_key(&plot, i, plot.curves[i].color, 1, plot.curves[i].label);
	if (lossy)
		draw_key(&plot, plot.curve_count, LOSS, 0.18, "records were lost");
	draw_calls(&plot);
	for (unsigned int i = 0; i < plot.disk_count; i++)
		plot_offsets(&plot, plot.disks[i], offsets_height, mask);
	if (!plot.disk_count)
		empty_panel(&plot, "Offset", "No disk reads or writes");
	for (size_t i = 0; i < ARRAY_SIZE(panels); i++)
		draw_metric(&plot, &panels[i]);
	draw_foot(&plot);
	draw_filters(&plot);
	free(mask);
	return canvas_finish(plot.canvas);
}
