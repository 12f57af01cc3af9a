// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "cmd/input.h"
#include "output/top/screen.h"
#include "output/top/top.h"
#include "util/files.h"

/* A build without ncurses has only --batch. */
#pragma weak screen_open
#pragma weak screen_close
#pragma weak top_draw
#pragma weak top_take_key

#define POLL_MS 50
#define REDRAW_NS (100 * NSEC_PER_MSEC)
/* How long events may be on their way: from the kernel, and through a recorder's archive. */
#define LIVE_DELAY_NS (300 * NSEC_PER_MSEC)
#define FOLLOW_DELAY_NS (2 * NSEC_PER_SEC)

struct top {
	struct activity activity;
	struct top_view view;
	bool batch, json, live, on_screen, failed, cancelled;
	uint64_t limit, ticks;
	uint64_t drawn_at_ns;
	/* The trace's clock when it was last seen to move, and ours at that moment. */
	uint64_t seen_clock_ns, seen_at_ns;
};

static int set_sort(void *target, const char *value)
{
	const struct usage_column *column = NULL;
	char known[256] = "", *end = known;

	while ((column = top_next_column(column)) && strcmp(value, column->key))
		end = stpcpy(stpcpy(end, column->key), " ");
	*(const struct usage_column **)target = column;
	if (column || !strcmp(value, "disk_bytes"))
		return 0;
	return fail(EINVAL, "--sort %s: choose one of %sdisk_bytes", value, known);
}

static const struct option_values intervals = { "-i %s: give at least 10ms, such as 2 or 500ms",
						parse_duration, 10 * NSEC_PER_MSEC, UINT64_MAX };

static const struct option_spec options[] = {
	{ 0, "by", "KEY", "A row is a process (the default), thread, file, directory, device...",
	  option_grouping, offsetof(struct top, view.chosen) },
	{ 0, "sort", "COLUMN", "A column of --batch (default disk_bytes)", set_sort,
	  offsetof(struct top, view.sort) },
	{ 'i', "interval", "SECONDS", "Between tables (default 1)", NULL,
	  offsetof(struct top, activity.interval_ns), &intervals },
	{ 'n', "count", "N", "Stop after this many intervals", NULL, offsetof(struct top, limit),
	  &row_counts },
	{ 0, "total", NULL, "Everything so far; with --batch, one table at the end", option_flag,
	  offsetof(struct top, view.total) },
	{ 'b', "batch", NULL, "Print each table, with exact amounts (the default in a pipe)",
	  option_flag, offsetof(struct top, batch) },
	{ 0, "json", NULL, "Print each table as one line of JSON", option_flag,
	  offsetof(struct top, json) },
	{ 0 },
};

static int draw(struct top *top)
{
	top->drawn_at_ns = monotonic_ns();
	return top_draw(&top->activity, &top->view);
}

static int print(struct top *top)
{
	return (top->json ? top_print_json : top_print)(&top->activity, &top->view, stdout);
}

static int show_interval(struct top *top)
{
	int error;

	if (!top->batch) {
		/* A stored trace's intervals come far quicker than anyone can read them. */
		if (monotonic_ns() - top->drawn_at_ns < REDRAW_NS)
			return 0;
		top_take_key(&top->view, 0);
		return draw(top);
	}
	if (top->view.total)
		return 0;
	error = print(top);
	/* main() reports it. */
	top->view.quit = fflush(stdout);
	return error;
}

static int on_tick(void *context)
{
	struct top *top = context;
	int error;

	if (top->view.quit)
		return 0;
	error = show_interval(top);
	top->view.quit |= ++top->ticks == top->limit;
	/* A stored trace may be far from its end, where it would next ask on_idle(). */
	top->cancelled = !error && top->view.quit && !top->live;
	return top->cancelled ? -ECANCELED : error;
}

/* With no events to move the trace's clock, ours stands in for it. */
static int pass_time(struct top *top)
{
	uint64_t delay_ns = top->live ? LIVE_DELAY_NS : FOLLOW_DELAY_NS, silent_ns;

	if (!top->seen_at_ns || top->seen_clock_ns != top->activity.clock_ns) {
		top->seen_clock_ns = top->activity.clock_ns;
		top->seen_at_ns = monotonic_ns();
	}
	silent_ns = monotonic_ns() - top->seen_at_ns;
	return activity_advance(&top->activity,
				top->seen_clock_ns + silent_ns - MIN(silent_ns, delay_ns));
}

static int on_idle(void *context)
{
	struct top *top = context;
	int wait_ms = top->live ? 0 : POLL_MS;
	int error = pass_time(top);

	if (!top->on_screen)
		usleep(wait_ms * 1000);
	else if (!error && (top_take_key(&top->view, wait_ms) ||
			    monotonic_ns() - top->drawn_at_ns >= 5 * REDRAW_NS))
		error = draw(top);
	top->failed |= error && !top->cancelled;
	return error || top->view.quit;
}

/* No sooner, so that a trace that cannot be opened leaves its error in sight. */
static int open_screen(void *context, const struct trace_info *info)
{
	struct top *top = context;
	int error = top->batch ? 0 : screen_open();

	top->on_screen = !top->batch && !error;
	return top->on_screen ? draw(top) : error;
}

/* A trace that has ended stays up until the user has read it. */
static int linger(struct top *top)
{
	int error = 0;

	top->view.ended = true;
	top->view.total = true;
	while (!error && !top->view.quit) {
		error = draw(top);
		top_take_key(&top->view, -1);
	}
	return error;
}

static int watch(struct top *top, struct input *input, const struct command_line *line)
{
	unsigned int on_keys = 1 << GROUP_PROCESS | 1 << GROUP_FILE | 1 << GROUP_DEVICE;
	unsigned int wanted = 1 << top->view.chosen | (top->batch ? 0 : on_keys);
	const struct observer observers[] = { activity_observer(&top->activity, wanted),
					      { .context = top, .begin = open_screen } };
	bool done;
	int status;

	input->source = (struct source_options){ !top->batch, on_idle, top };
	input->may_record = true;
	status = input_replay(input, line->operands, line->operand_count, observers,
			      ARRAY_SIZE(observers));
	if (top->cancelled)
		status = top->activity.total.lost ? STATUS_NOT_WHOLE : STATUS_OK;
	done = !top->failed && is_done(status);
	if (done && top->batch && (top->view.total || !top->ticks)) {
		top->view.total = true;
		top->failed = print(top);
	} else if (done && top->on_screen && !top->live) {
		top->failed = linger(top);
	}
	if (top->on_screen)
		screen_close();
	if (top->on_screen && status == STATUS_NOT_WHOLE)
		warning("the trace is not whole, so the figures were too low; 'report' says why");
	return top->failed ? STATUS_ERROR : status;
}

int cmd_top(int argc, char **argv)
{
	struct top top = {
		.activity = { .interval_ns = NSEC_PER_SEC, .tick = on_tick, .context = &top },
	};
	struct input input = { 0 };
	struct command_line line = {
		.usage = "top [TRACE] [--by KEY] [--batch] [--json]",
		.about =
			"Shows calls, hit ratio, disk bytes and latency as they happen. Alone it records,\n"
			"keeping nothing. With TRACE it reads that, and follows it while it grows.",
		.groups = { { options, &top }, { input_options, &input } },
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	top.view.grouping = top.view.chosen;
	top.live = !line.operand_count;
	top.batch |= top.json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
	if (!top.batch && !screen_open) {
		notice("This build has no ncurses, so top prints its tables as --batch does.");
		top.batch = true;
	}
	status = watch(&top, &input, &line);
	activity_free(&top.activity);
	return status;
}
