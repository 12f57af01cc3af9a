// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cmd/input.h"
#include "output/plot/plot.h"
#include "trace/blktrace/files.h"

struct settings {
	struct plot_settings plot;
	struct word_list labels;
};

/* The operands that make one trace. */
struct trace_operands {
	char **paths;
	unsigned int count;
	char *name;
};

static int set_split(void *target, const char *value)
{
	if (strcmp(value, "direction"))
		return option_grouping(target, value);
	*(unsigned int *)target = TIMELINE_BY_DIRECTION;
	return 0;
}

static const struct option_spec options[] = {
	{ 'o', "output", "FILE", "The picture, ending in .png or .svg", option_string,
	  offsetof(struct settings, plot.path) },
	{ 0, "by", "KEY", "Colour by direction (the default), process, cgroup, file...", set_split,
	  offsetof(struct settings, plot.split) },
	{ 0, "title", "TEXT", "In place of the host and date", option_string,
	  offsetof(struct settings, plot.title) },
	{ 0, "label", "TEXT", "Names the next trace in the legend", option_word,
	  offsetof(struct settings, labels) },
	{ 0 },
};

/* The length of @path without the ending of a per-CPU blktrace file, or trailing slashes. */
static size_t name_length(const char *path)
{
	size_t whole = strlen(path), length;

	if (blktrace_cpu_in_name(path, &length) >= 0)
		return length;
	while (whole > 1 && path[whole - 1] == '/')
		whole--;
	return whole;
}

/* Moves the per-CPU files of the capture that @paths starts with to the front, and counts them. */
static unsigned int gather(char **paths, unsigned int count)
{
	size_t length = name_length(paths[0]);
	unsigned int gathered = 1;

	for (unsigned int i = 1; i < count; i++) {
		char *path = paths[i];

		if (name_length(path) != length || strncmp(path, paths[0], length) ||
		    (path[length] != '.' && paths[0][length] != '.'))
			continue;
		memmove(paths + gathered + 1, paths + gathered, (i - gathered) * sizeof(*paths));
		paths[gathered++] = path;
	}
	return gathered;
}

static int find_sources(struct plot_settings *plot, const struct command_line *line,
			struct trace_operands *sources)
{
	for (unsigned int next = 0; next < line->operand_count; plot->trace_count++) {
		if (plot->trace_count == PLOT_TRACES_MAX)
			return fail(EINVAL, "a plot overlays at most %d traces; name fewer",
				    PLOT_TRACES_MAX);
		sources[plot->trace_count].paths = line->operands + next;
		sources[plot->trace_count].count = gather(line->operands + next,
							  line->operand_count - next);
		next += sources[plot->trace_count].count;
	}
	return 0;
}

static int check(struct settings *settings)
{
	struct plot_settings *plot = &settings->plot;
	const char *ending = plot->path ? strrchr(plot->path, '.') : NULL;

	if (!ending || (strcasecmp(ending, ".png") && strcasecmp(ending, ".svg")))
		return fail(EINVAL,
			    "plot writes PNG or SVG; give -o a name ending in .png or .svg");
	plot->format = strcasecmp(ending, ".png") ? CANVAS_SVG : CANVAS_PNG;
	if (plot->split != TIMELINE_BY_DIRECTION && plot->trace_count > 1)
		return fail(EINVAL, "--by %s takes one trace; plot them one at a time",
			    groupings[plot->split].name);
	if (settings->labels.count > plot->trace_count)
		return fail(EINVAL, "there are more labels than traces; give one for each");
	return 0;
}

static int read_trace(struct settings *settings, const struct input *input,
		      struct trace_operands *source, unsigned int trace)
{
	struct plot_settings *plot = &settings->plot;
	struct observer observers[2];
	int status;

	source->name = strndup(source->paths[0], name_length(source->paths[0]));
	if (!source->name) {
		out_of_memory();
		return STATUS_ERROR;
	}
	plot->labels[trace] = settings->labels.words[trace] ?: source->name;
	plot->timelines[trace] = timeline_create(plot->split, PLOT_BINS);
	if (!plot->timelines[trace])
		return STATUS_ERROR;
	observers[0] = timeline_observer(plot->timelines[trace]);
	observers[1] = heat_observer(&plot->heats[trace]);
	status = input_replay(input, source->paths, source->count, observers,
			      ARRAY_SIZE(observers));
	if (is_done(status) && !plot->timelines[trace]->bin_count && !plot->heats[trace].count)
		warning("%s has no events to plot: no calls, disk requests or cache reads that pass the filters",
			source->name);
	return status;
}

int cmd_plot(int argc, char **argv)
{
	struct trace_operands sources[PLOT_TRACES_MAX] = { 0 };
	struct settings settings = { .plot.split = TIMELINE_BY_DIRECTION };
	struct input input = { 0 };
	struct command_line line = {
		.usage = "plot TRACE... -o FILE.png|FILE.svg",
		.about =
			"Draws the latency of calls, their time by reason, and the disks' offset, throughput, IOPS,\n"
			"seeks, latency, queue depth and hit ratio over one time axis. Several traces are\n"
			"overlaid, each from its own start.",
		.groups = { { options, &settings }, { input_options, &input } },
		.needs_trace = true,
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (find_sources(&settings.plot, &line, sources) || check(&settings))
		return STATUS_USAGE;
	status = STATUS_OK;
	for (int i = 0; is_done(status) && i < PLOT_TRACES_MAX && sources[i].paths; i++)
		status = read_trace(&settings, &input, &sources[i], i) ?: status;
	if (is_done(status) && plot_draw(&settings.plot))
		status = STATUS_ERROR;
	for (int i = 0; i < PLOT_TRACES_MAX; i++) {
		timeline_destroy(settings.plot.timelines[i]);
		heat_free(&settings.plot.heats[i]);
		free(sources[i].name);
	}
	return status;
}
