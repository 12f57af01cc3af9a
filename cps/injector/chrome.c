// SPDX-License-Identifier: GPL-2.0
/* --chrome: the Trace Event Format, which Perfetto and chrome://tracing open. */

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "util.h"
#include "views.h"

/* Above every pid. Interrupts and idle tasks have a track for each CPU and context. */
#define FIRST_CPU_TRACK 10000000

struct timeline {
	void *named_tracks; /* a tree of their ids */
	bool has_events;
};

/* The locale is UTF-8, so bytes that are not become U+FFFD. */
static void print_string(const char *text)
{
	const char *end = text + strlen(text);

	putchar('"');
	while (text < end) {
		mbstate_t state = {};
		size_t length = mbrlen(text, end - text, &state);

		if (length > 4 || (unsigned char)*text > 0xf4) {
			fputs("\\ufffd", stdout);
			length = 1;
		} else if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\') {
			printf("\\u%04x", *text);
		} else {
			fwrite(text, 1, length, stdout);
		}
		text += length;
	}
	putchar('"');
}

static void print_time(const char *key, uint64_t ns)
{
	printf(",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static void begin_event(struct timeline *timeline, char phase, const char *name, uintptr_t track)
{
	printf("%s\n{\"ph\":\"%c\",\"cat\":\"cps\",\"pid\":1,\"tid\":%" PRIuPTR ",\"name\":",
	       timeline->has_events ? "," : "{\"traceEvents\":[", phase, track);
	print_string(name);
	timeline->has_events = true;
}

static int compare_tracks(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

/* Returns the id of @line's track, which it names at its first use, or 0 without memory. */
static uintptr_t find_track(struct timeline *timeline, const struct line *line)
{
	static const char *const contexts[] = { "task", "softirq", "irq", "nmi" };
	uintptr_t track = line->pid;
	size_t context = 0;
	char name[64];

	while (context < COUNT_OF(contexts) - 1 && strcmp(line->context, contexts[context]))
		context++;
	if (context || !track)
		track = FIRST_CPU_TRACK + line->cpu * COUNT_OF(contexts) + context;
	if (tfind((void *)track, &timeline->named_tracks, compare_tracks))
		return track;
	if (!tsearch((void *)track, &timeline->named_tracks, compare_tracks))
		return 0;

	if (track == line->pid)
		snprintf(name, sizeof(name), "%s-%u", line->task, line->pid);
	else
		snprintf(name, sizeof(name), "CPU %u %s", line->cpu,
			 context ? line->context : "idle");
	begin_event(timeline, 'M', "thread_name", track);
	printf(",\"args\":{\"name\":");
	print_string(name);
	printf("}}");
	return track;
}

/* A call that has no exit is begun and never ended, which shows where a task hangs. */
static int print_call(const struct call *call, void *timeline)
{
	const struct frame *frame = &call->stack[call->depth];
	const struct line *exit = call->exit;
	uintptr_t track;

	if (!exit && !frame->function)
		return 0;
	track = find_track(timeline, call->thread);
	if (!track)
		return -ENOMEM;
	begin_event(timeline, exit ? 'X' : 'B', function_at(call, call->depth), track);
	if (exit) {
		print_time("ts", exit->time_ns - MIN(exit->duration_ns, exit->time_ns));
		print_time("dur", exit->duration_ns);
	} else {
		print_time("ts", frame->start_ns);
	}
	printf(",\"args\":{\"arguments\":");
	print_string(frame->arguments ?: "...");
	if (exit && exit->result) {
		printf(",\"returned\":");
		print_string(exit->result);
		printf(",\"line\":%u", exit->return_line);
	}
	printf("}}");
	return 0;
}

static int print_message(const struct line *line, void *timeline)
{
	uintptr_t track = find_track(timeline, line);

	if (!track)
		return -ENOMEM;
	begin_event(timeline, 'i', line->text, track);
	print_time("ts", line->time_ns);
	printf(",\"s\":\"t\"}");
	return 0;
}

int print_chrome(const char *path, struct trace_summary *summary)
{
	static const struct call_visitor visitor = { .call = print_call, .message = print_message };
	struct timeline timeline = {};
	int ret;

	setlocale(LC_CTYPE, "C.UTF-8");
	ret = read_calls(path, &visitor, &timeline, summary);
	if (!ret) {
		begin_event(&timeline, 'M', "process_name", 0);
		printf(",\"args\":{\"name\":\"CPS\"}}\n],\"displayTimeUnit\":\"ns\"}\n");
	}
	tdestroy(timeline.named_tracks, free_nothing);
	return ret;
}
