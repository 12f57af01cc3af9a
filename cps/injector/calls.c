// SPDX-License-Identifier: GPL-2.0

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/rules.h"
#include "calls.h"
#include "file.h"

#define MAX_LINE 4096
#define LOG_PREFIX "cps: "
/* A kernel log has other lines, but a file with this many before one of ours is something else. */
#define MAX_FOREIGN_LINES 1000000

/* A task at one level of interrupt. Its key comes first, for comparing. */
struct thread {
	char key[48];
	struct line identity;
	struct frame *frames;
	unsigned int depth;
};

struct reader {
	void *threads;
	const struct call_visitor *visitor;
	void *data;
	struct trace_summary *summary;
	int error; /* once it is set, nothing more is visited */
	enum {
		SOURCE_UNKNOWN,
		SOURCE_TRACE,
		SOURCE_LOG
	} source;
	unsigned long line_number, first_foreign_line, foreign_lines;
};

const char *function_at(const struct call *call, unsigned int depth)
{
	if (depth == call->depth && call->exit)
		return call->exit->function;
	return call->stack[depth].function ?: "[unknown]";
}

static int compare_threads(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct thread *find_thread(struct reader *reader, const struct line *line)
{
	struct thread key = {}, *thread, **found;

	/* Each CPU's idle task has pid 0. */
	snprintf(key.key, sizeof(key.key), "%u %u %s", line->pid, line->pid ? 0 : line->cpu,
		 line->context);
	found = tfind(&key, &reader->threads, compare_threads);
	if (found)
		return *found;
	thread = malloc(sizeof(*thread));
	if (!thread)
		return NULL;
	*thread = key;
	if (tsearch(thread, &reader->threads, compare_threads))
		return thread;
	free(thread);
	return NULL;
}

/* Ends the innermost call, with @exit or without any. */
static void pop_frame(struct reader *reader, struct thread *thread, const struct line *exit)
{
	struct frame *frame = &thread->frames[--thread->depth];
	struct call call = { exit, &thread->identity, thread->frames, thread->depth };

	if (exit && frame->children_ns < exit->duration_ns)
		call.own_ns = exit->duration_ns - frame->children_ns;
	if (exit && thread->depth)
		frame[-1].children_ns += exit->duration_ns;
	reader->summary->unfinished_calls += !exit && frame->function;
	reader->error = reader->error ?: reader->visitor->call(&call, reader->data);
	if (frame->note)
		reader->visitor->free_note(frame->note);
	free(frame->function);
	free(frame->arguments);
}

/* Calls that are cut off have no exit in the trace; those that are filled in, no entry. */
static int set_depth(struct reader *reader, struct thread *thread, unsigned int depth)
{
	while (thread->depth > depth)
		pop_frame(reader, thread, NULL);
	while (thread->depth < depth) {
		struct frame *frames = grow_array(thread->frames, thread->depth, sizeof(*frames));

		if (!frames)
			return -ENOMEM;
		thread->frames = frames;
		frames[thread->depth++] = (struct frame){};
	}
	return 0;
}

static int enter(struct reader *reader, struct thread *thread, const struct line *line)
{
	struct frame *frame;

	if (set_depth(reader, thread, line->depth) || set_depth(reader, thread, line->depth + 1))
		return -ENOMEM;
	frame = &thread->frames[line->depth];
	frame->start_ns = line->time_ns;
	frame->function = strdup(line->function);
	frame->arguments = strdup(line->text);
	return frame->function && frame->arguments ? 0 : -ENOMEM;
}

static int leave(struct reader *reader, struct thread *thread, const struct line *line)
{
	const struct frame *frame;

	if (set_depth(reader, thread, line->depth + 1))
		return -ENOMEM;
	frame = &thread->frames[line->depth];
	/* After a loss, the entry at this depth may be another call's. */
	if (frame->function && frame->start_ns + line->duration_ns != line->time_ns) {
		pop_frame(reader, thread, NULL);
		if (set_depth(reader, thread, line->depth + 1))
			return -ENOMEM;
	}
	reader->summary->exits_without_entry += !thread->frames[line->depth].function;
	reader->summary->finished_calls++;
	reader->summary->results += line->result != NULL;
	pop_frame(reader, thread, line);
	return 0;
}

static int follow(struct reader *reader, const struct line *line)
{
	struct thread *thread;

	if (line->kind == LINE_MESSAGE)
		return reader->visitor->message ? reader->visitor->message(line, reader->data) : 0;
	thread = find_thread(reader, line);
	if (!thread)
		return -ENOMEM;
	thread->identity = *line;
	return line->kind == LINE_EXIT ? leave(reader, thread, line) : enter(reader, thread, line);
}

static void count_losses(const char *text, struct trace_summary *summary)
{
	uint64_t count;
	char word[8];

	if (sscanf(text, "# lost %" SCNu64 " %7s", &count, word) == 2)
		*(strcmp(word, "older") ? &summary->lost_records :
					  &summary->overwritten_records) += count;
	else if (sscanf(text, "%" SCNu64 " lines %7s", &count, word) == 2 &&
		 !strcmp(word, "dropped"))
		summary->lost_records += count;
}

/* Whether the file is a kernel log, and so may have this line, can be known only later. */
static int skip_foreign_line(struct reader *reader, bool is_cut)
{
	if (reader->source == SOURCE_LOG)
		return 0;
	if (reader->source == SOURCE_TRACE && is_cut) {
		reader->summary->lost_records++;
		return 0;
	}
	if (!reader->foreign_lines++)
		reader->first_foreign_line = reader->line_number;
	return reader->source == SOURCE_TRACE || reader->foreign_lines > MAX_FOREIGN_LINES ?
		       -EINVAL :
		       0;
}

/* A trace begins inside a line if its last reader stopped there. */
static int begin_trace(struct reader *reader)
{
	if (reader->foreign_lines > 1 || reader->first_foreign_line > 1)
		return -EINVAL;
	reader->summary->lost_records += reader->foreign_lines;
	reader->foreign_lines = 0;
	reader->source = SOURCE_TRACE;
	return 0;
}

/* Whatever dmesg, journalctl or syslog puts before the module's own prefix has no bar in it. */
static char *logged_text(char *text)
{
	char *prefix = strstr(text, LOG_PREFIX);

	if (!prefix || memchr(text, '|', prefix - text))
		return NULL;
	return prefix + strlen(LOG_PREFIX);
}

/* A terminal's log keeps dmesg's colours. The runtime itself writes no escape character. */
static void remove_colours(char *text)
{
	while ((text = strstr(text, "\033["))) {
		const char *end = text + 2 + strspn(text + 2, "0123456789;");

		end += *end == 'm';
		memmove(text, end, strlen(end) + 1);
	}
}

static int read_line(struct reader *reader, char *text, bool is_cut)
{
	struct line line;
	size_t length;
	char *logged;

	remove_colours(text);
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	if (!strncmp(text, CPS_BYTE_ORDER_MARK, 3))
		text += 3;
	logged = logged_text(text);
	if (logged || text[0] == '#')
		count_losses(logged ?: text, reader->summary);
	if (!text[0] || text[0] == '#')
		return 0;

	if (!parse_line(logged ?: text, &line))
		return skip_foreign_line(reader, is_cut);
	if (logged)
		reader->source = SOURCE_LOG;
	else if (reader->source == SOURCE_UNKNOWN && begin_trace(reader))
		return -EINVAL;
	return follow(reader, &line);
}

static void read_lines(struct reader *reader, FILE *file)
{
	char text[MAX_LINE];

	while (!reader->error && fgets(text, sizeof(text), file)) {
		int ret;

		reader->line_number++;
		/* A NUL byte hides the end of the line. No text has one. */
		if (!strchr(text, '\n') && strlen(text) < MAX_LINE - 1 && !feof(file)) {
			reader->first_foreign_line = reader->line_number;
			ret = -EINVAL;
		} else {
			ret = read_line(reader, text, feof(file));
		}
		reader->error = reader->error ?: ret;
	}
	if (!reader->error && reader->source == SOURCE_UNKNOWN && reader->foreign_lines)
		reader->error = -EINVAL;
}

static void close_thread(const void *node, VISIT order, void *reader)
{
	struct thread *thread = *(struct thread *const *)node;

	if (order != postorder && order != leaf)
		return;
	set_depth(reader, thread, 0);
	free(thread->frames);
}

int read_calls(const char *path, const struct call_visitor *visitor, void *data,
	       struct trace_summary *summary)
{
	struct reader reader = { .visitor = visitor, .data = data, .summary = summary };
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	int ret = 0;

	*summary = (struct trace_summary){};
	if (!file)
		return file_error(path, "open it");
	read_lines(&reader, file);
	if (ferror(file))
		ret = reader.error = file_error(path, "read it");
	twalk_r(reader.threads, close_thread, &reader);
	tdestroy(reader.threads, free);
	if (file != stdin)
		fclose(file);

	if (ret || !reader.error)
		return ret;
	if (reader.error != -EINVAL)
		return complain(reader.error, "%s: out of memory", path);
	return complain(
		-EINVAL,
		"%s:%lu: not a line of a trace: save one with 'cat /sys/kernel/debug/cps/trace' or dmesg, as UTF-8",
		path, reader.first_foreign_line);
}

static bool warn_of(const char *path, uint64_t count, const char *what)
{
	if (count)
		complain(0, "warning: %s: %" PRIu64 " %s", path, count, what);
	return count;
}

bool report_gaps(const char *path, const struct trace_summary *summary)
{
	bool any = false;

	if (!summary->finished_calls)
		complain(0, "warning: %s has no finished call: was the level 0?", path);
	any |= warn_of(path, summary->lost_records,
		       "records were lost: read the trace more often, or raise buffer_kb");
	any |= warn_of(path, summary->overwritten_records, "older records were overwritten");
	any |= warn_of(path, summary->unfinished_calls, "calls have no exit, and so no duration");
	any |= warn_of(path, summary->exits_without_entry,
		       "calls have no entry, so some of their callees may be missing");
	return !any;
}
