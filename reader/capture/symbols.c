// SPDX-License-Identifier: GPL-2.0
#include "capture/symbols.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "trace/record.h"
#include "util/files.h"

static const char *const syscall_names[] = {
#include "syscall_names.h"
};

/* Such a module's names say what software a machine runs, so anonymizing must be able to tell. */
static bool is_out_of_tree(const char *module, int length)
{
	char taint[32] = "";

	return read_line(taint, sizeof(taint), "/sys/module/%.*s/taint", length, module) < 0 ||
	       strchr(taint, 'O');
}

static void drop_kernels_own_modules(char *text)
{
	for (char *open; (open = strstr(text, " ["));) {
		size_t length = strcspn(open + 2, "]\n");
		char *end = strchrnul(open, '\n');

		if (is_out_of_tree(open + 2, length)) {
			text = end;
		} else {
			memmove(open, end, strlen(end) + 1);
			text = open;
		}
	}
}

static int describe_stack(struct control *control, unsigned int cpu,
			  const struct iotrace_record *sleep, const struct record_sink *sink)
{
	const struct iotrace_record record = { .time = sleep->time,
					       .type = IOTRACE_STACK,
					       .symbol.number = sleep->sleep.stack };
	char text[IOTRACE_TEXT_MAX];
	int error = control_stack(control, sleep->sleep.stack, text);

	if (error)
		return error;
	drop_kernels_own_modules(text);
	return sink_text(sink, cpu, sleep->time, text, strlen(text)) ?:
		       sink->record(sink->context, cpu, &record);
}

static int describe_syscall(unsigned int cpu, const struct iotrace_record *sleep,
			    const struct record_sink *sink)
{
	uint32_t number = sleep->sleep.syscall;
	const char *name = number < ARRAY_SIZE(syscall_names) ? syscall_names[number] : NULL;
	struct iotrace_record record = { .time = sleep->time,
					 .type = IOTRACE_SYSCALL,
					 .symbol.number = number };

	if (name)
		snprintf(record.symbol.name, sizeof(record.symbol.name), "%s", name);
	else
		snprintf(record.symbol.name, sizeof(record.symbol.name), "syscall_%u", number);
	return sink->record(sink->context, cpu, &record);
}

int symbols_describe(struct symbols *symbols, struct control *control, unsigned int cpu,
		     const struct iotrace_record *sleep, const struct record_sink *sink)
{
	int error = 0;

	if (sleep->sleep.stack && !map_get(&symbols->stacks, sleep->sleep.stack))
		error = map_put(&symbols->stacks, sleep->sleep.stack, symbols) ?:
				describe_stack(control, cpu, sleep, sink);
	if (!error && !(sleep->flags & IOTRACE_SLEEP_IN_CALL) && sleep->sleep.syscall >= 0 &&
	    !map_get(&symbols->syscalls, sleep->sleep.syscall))
		error = map_put(&symbols->syscalls, sleep->sleep.syscall, symbols) ?:
				describe_syscall(cpu, sleep, sink);
	return error;
}

void symbols_free(struct symbols *symbols)
{
	map_free(&symbols->stacks, NULL);
	map_free(&symbols->syscalls, NULL);
}
