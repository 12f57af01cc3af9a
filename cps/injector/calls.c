// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "file.h"

#define MAX_LINE 4096
#define UNKNOWN "[unknown]"

struct line {
	uint64_t time_ns, duration_ns;
	unsigned int cpu, pid, depth;
	char task[32], context[8];
	char *function; /* NULL for a message */
	bool is_exit;
};

struct frame {
	char *function; /* NULL if its entry is not in the trace */
	uint64_t start_ns, children_ns;
};

/* A task at one level of interrupt. Its key comes first, for comparing. */
struct thread {
	char key[48];
	struct frame *frames;
	unsigned int depth;
};

struct reader {
	void *threads;
	struct call_gaps *gaps;
	int (*visit)(const struct call *call, void *data);
	void *data;
	const char *stack[MAX_CALL_DEPTH];
};

/* "WHOLE.FRACTION", as an integer. Returns the text after it, or NULL. */
static char *parse_decimal(char *text, int decimals, uint64_t *value)
{
	size_t whole = strspn(text, "0123456789");

	if (!whole || whole + decimals > 19 || text[whole] != '.' ||
	    strspn(text + whole + 1, "0123456789") != (size_t)decimals)
		return NULL;
	*value = 0;
	for (const char *end = text + whole + 1 + decimals; text < end; text++)
		if (*text != '.')
			*value = *value * 10 + (*text - '0');
	return text;
}

static bool parse_event(char *text, struct line *line)
{
	char *end;

	if (!strncmp(text, "/* ", 3))
		return true;
	line->is_exit = !strncmp(text, "} ", 2);
	line->function = line->is_exit ? text + 2 : text;
	end = strstr(line->function, "->");
	end = end ? strchr(end, line->is_exit ? ' ' : '(') : NULL;
	if (!end)
		return false;
	*end++ = '\0';
	if (!line->is_exit)
		return strstr(end, ") {");
	end = parse_decimal(end, 3, &line->duration_ns);
	return end && !strncmp(end, " us", 3);
}

static bool parse_line(char *text, struct line *line)
{
	char *dash;
	int used = 0;

	*line = (struct line){};
	text = parse_decimal(text + strspn(text, " "), 9, &line->time_ns);
	if (!text ||
	    sscanf(text, " [%5u] %31s %7s |%n", &line->cpu, line->task, line->context, &used) !=
		    3 ||
	    !used || text[used] != ' ')
		return false;
	dash = strrchr(line->task, '-');
	if (!dash || sscanf(dash, "-%9u", &line->pid) != 1)
		return false;
	*dash = '\0';

	text += used + 1;
	line->depth = strspn(text, " ") / 2;
	text += strspn(text, " ");
	used = 0;
	if (sscanf(text, "<%9u> %n", &line->depth, &used) == 1)
		text += used;
	return line->depth < MAX_CALL_DEPTH && parse_event(text, line);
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

/* Calls that are cut off have no exit in the trace; those that are filled in, no entry. */
static int set_depth(struct thread *thread, unsigned int depth, struct call_gaps *gaps)
{
	for (; thread->depth > depth; thread->depth--) {
		char *function = thread->frames[thread->depth - 1].function;

		gaps->unfinished_calls += function != NULL;
		free(function);
	}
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

	if (set_depth(thread, line->depth, reader->gaps) ||
	    set_depth(thread, line->depth + 1, reader->gaps))
		return -ENOMEM;
	frame = &thread->frames[line->depth];
	frame->start_ns = line->time_ns;
	frame->function = strdup(line->function);
	return frame->function ? 0 : -ENOMEM;
}

static int leave(struct reader *reader, struct thread *thread, const struct line *line)
{
	struct call call = {
		.task = strcmp(line->context, "task") ? line->context : line->task,
		.stack = reader->stack,
		.depth = line->depth,
		.total_ns = line->duration_ns,
	};
	struct frame *frame;

	if (set_depth(thread, line->depth + 1, reader->gaps))
		return -ENOMEM;
	frame = &thread->frames[line->depth];
	/* After a loss, the entry at this depth may be another call's. */
	if (!frame->function || frame->start_ns + line->duration_ns != line->time_ns) {
		reader->gaps->exits_without_entry++;
		reader->gaps->unfinished_calls += frame->function != NULL;
	}
	call.own_ns = frame->children_ns < call.total_ns ? call.total_ns - frame->children_ns : 0;
	if (line->depth)
		frame[-1].children_ns += call.total_ns;
	free(frame->function);
	thread->depth--;

	for (unsigned int i = 0; i < line->depth; i++)
		reader->stack[i] = thread->frames[i].function ?: UNKNOWN;
	reader->stack[line->depth] = line->function;
	return reader->visit(&call, reader->data);
}

static int read_line(struct reader *reader, char *text)
{
	struct thread *thread;
	struct line line;
	uint64_t lost;

	if (sscanf(text, "# lost %" SCNu64, &lost) == 1)
		reader->gaps->lost_records += lost;
	if (text[0] == '#' || !text[strspn(text, " \t\r\n")])
		return 0;
	if (!parse_line(text, &line))
		return -EINVAL;
	if (!line.function)
		return 0;
	thread = find_thread(reader, &line);
	if (!thread)
		return -ENOMEM;
	return line.is_exit ? leave(reader, thread, &line) : enter(reader, thread, &line);
}

static void close_thread(const void *node, VISIT order, void *gaps)
{
	struct thread *thread = *(struct thread *const *)node;

	if (order != postorder && order != leaf)
		return;
	set_depth(thread, 0, gaps);
	free(thread->frames);
}

int read_calls(FILE *trace, const char *name, int (*visit)(const struct call *call, void *data),
	       void *data, struct call_gaps *gaps)
{
	struct reader reader = { .gaps = gaps, .visit = visit, .data = data };
	unsigned long number = 0;
	char text[MAX_LINE];
	int ret = 0;

	*gaps = (struct call_gaps){};
	while (!ret && fgets(text, sizeof(text), trace)) {
		bool is_cut = feof(trace) && number;

		number++;
		ret = read_line(&reader, text);
		/* The trace was cut inside its last line. */
		if (ret == -EINVAL && is_cut) {
			gaps->lost_records++;
			ret = 0;
		}
	}
	if (ret == -EINVAL)
		complain(
			ret,
			"%s:%lu: not a line of a trace: save one with 'cat /sys/kernel/debug/cps/trace'",
			name, number);
	else if (ret)
		complain(ret, "%s: out of memory", name);
	else if (ferror(trace))
		ret = file_error(name, "read it");
	twalk_r(reader.threads, close_thread, gaps);
	tdestroy(reader.threads, free);
	return ret;
}
