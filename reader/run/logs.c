// SPDX-License-Identifier: GPL-2.0
#include "run/logs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/directory.h"
#include "util/escape.h"
#include "util/files.h"
#include "util/message.h"

#define FLUSH_BYTES (128U << 10)
/* A name that has no slash may be as long as a path. */
#define LINE_BYTES_MAX (ESCAPED_SIZE(2 * IOTRACE_TEXT_MAX) + 1024)
#define CACHE_LINE_MAX 160
/* No call moves more than 2 GiB, and each page takes a line. */
#define RUN_PAGES_MAX (1U << 20)
#define DIGITS_MAX 20
#define NO_IDS "0 0 [unnamed]"
#define NO_PARENT "ppid:0([unnamed])"

struct log {
	int fd;
	char path[LOG_PATH_SIZE];
	struct outfile draft; /* owns .fd, unless the log is written in place */
	uint64_t written;
	char *end;
	char text[FLUSH_BYTES + LINE_BYTES_MAX];
};

struct logs {
	const char *directory;
	bool classic, one_stream, drafted;
	int error;
	struct log *of[LOG_COUNT];

	/* The last line's beginning and end, which the next is likely to share. */
	uint64_t millisecond;
	size_t time_length, tail_length;
	char time[DIGITS_MAX + 4];
	uint64_t size;
	uint32_t open_flags;
	char tail[DIGITS_MAX + OPEN_FLAGS_TEXT_MAX + 4];

	struct log logs[LOG_COUNT];
};

const char *layer_name(unsigned int layer)
{
	static const char *const names[IOTRACE_LAYER_COUNT] = { "vfs", "block", "cache", "meta",
								"wait" };

	return names[layer];
}

void log_path(char path[LOG_PATH_SIZE], unsigned int layer, const struct trace_info *info)
{
	snprintf(path, LOG_PATH_SIZE, "%s/log/%s_trace_%s%s.log", layer_name(layer),
		 layer_name(layer), info->stamp,
		 info->options & IOTRACE_OPTION_CLASSIC ? ".classic" : "");
}

static noinline int flush_log(struct logs *logs, struct log *log)
{
	size_t length = log->end - log->text;
	int error = logs->error ? 0 : write_all(log->fd, log->text, length);

	log->end = log->text;
	if (!error) {
		log->written += length;
	} else if (logs->one_stream) {
		logs->error = error == -EPIPE ? error : fail(-error, "cannot write the events: %m");
	} else {
		logs->error = fail(-error, "cannot write %s/%s: %m; %s", logs->directory, log->path,
				   write_remedy(-error));
		if (ftruncate(log->fd, log->written))
			warning("%s/%s may end in half a line", logs->directory, log->path);
	}
	return logs->error;
}

int logs_flush(struct logs *logs)
{
	for (unsigned int layer = 0; layer < LOG_COUNT; layer++)
		flush_log(logs, logs->of[layer]);
	return logs->error;
}

static int end_line(struct logs *logs, struct log *log, char *end)
{
	log->end = end;
	return unlikely(end >= log->text + FLUSH_BYTES) ? flush_log(logs, log) : 0;
}

#define TEN_PAIRS(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

static char *put_pair(char *out, unsigned int value)
{
	static const char pairs[10][20] = { TEN_PAIRS("0"), TEN_PAIRS("1"), TEN_PAIRS("2"),
					    TEN_PAIRS("3"), TEN_PAIRS("4"), TEN_PAIRS("5"),
					    TEN_PAIRS("6"), TEN_PAIRS("7"), TEN_PAIRS("8"),
					    TEN_PAIRS("9") };

	return mempcpy(out, (const char *)pairs + 2 * value, 2);
}

static char *put_number(char *out, uint64_t value)
{
	char digits[2 * DIGITS_MAX], *end = digits + DIGITS_MAX, *first = end;

	for (; value >= 100; value /= 100)
		put_pair(first -= 2, value % 100);
	put_pair(first -= 2, value);
	first += value < 10;
	/* A fixed length is far cheaper to copy, and every buffer has the room. */
	memcpy(out, first, DIGITS_MAX);
	return out + (end - first);
}

/* As for a number, a fixed length is cheaper to copy. */
static char *put_text(char *out, const char *text, size_t length)
{
	if (unlikely(length > FIELD_READABLE))
		return mempcpy(out, text, length);
	memcpy(out, text, FIELD_READABLE);
	return out + length;
}

static char *put_field(char *out, const struct field *field)
{
	*out++ = ' ';
	return put_text(out, field->text, field->length);
}

static char *put_spaced_number(char *out, uint64_t value)
{
	*out++ = ' ';
	return put_number(out, value);
}

static __always_inline char *begin_line(struct logs *logs, char *out, unsigned int layer,
					uint64_t time)
{
	uint64_t millisecond = time / NSEC_PER_MSEC;
	unsigned int rest = time % NSEC_PER_MSEC;

	if (unlikely(logs->one_stream))
		out = stpcpy(stpcpy(out, layer_name(layer)), " ");
	if (unlikely(!millisecond))
		return put_number(out, time);
	if (unlikely(millisecond != logs->millisecond)) {
		logs->millisecond = millisecond;
		logs->time_length = put_number(logs->time, millisecond) - logs->time;
	}
	memcpy(out, logs->time, 16);
	out = put_pair(out + logs->time_length, rest / 10000);
	return put_pair(put_pair(out, rest / 100 % 100), rest % 100);
}

static noinline void format_tail(struct logs *logs, const struct operation *operation)
{
	char *end = put_spaced_number(logs->tail, operation->size);

	*end++ = ' ';
	end += open_flags_text(end, operation->open_flags);
	*end++ = '\n';
	logs->size = operation->size;
	logs->open_flags = operation->open_flags;
	logs->tail_length = end - logs->tail;
}

static int on_operation(void *context, const struct operation *operation)
{
	const struct operation_traits *traits = &operation_traits[operation->type];
	struct logs *logs = context;
	struct log *log = logs->of[IOTRACE_COUNT_VFS];
	char *out;

	if (!traits->logged || unlikely(operation_is_meta(operation)))
		return 0;
	out = begin_line(logs, log->end, IOTRACE_COUNT_VFS,
			 operation->start_ns + operation->lookup_ns);
	*out++ = ' ';
	memcpy(out, traits->name, sizeof(traits->name));
	out = put_field(out + traits->name_length, &operation->task->pid_and_comm);
	out = put_field(out, &operation->file->name_and_ino);
	if (operation->size != logs->size || operation->open_flags != logs->open_flags ||
	    !logs->tail_length)
		format_tail(logs, operation);
	return end_line(logs, log, put_text(out, logs->tail, logs->tail_length));
}

static int on_cache(void *context, const struct cache_run *run)
{
	struct logs *logs = context;
	struct log *log = logs->of[IOTRACE_COUNT_CACHE];
	char line[CACHE_LINE_MAX], *start = log->end, *end;
	size_t length;
	int error;

	if (run->outcome > CACHE_READAHEAD_USED)
		return 0;
	if (unlikely(run->pages > RUN_PAGES_MAX))
		return fail(
			EBADMSG,
			"the trace has a run of %llu pages, more than any call moves; use another copy of it",
			(unsigned long long)run->pages);
	end = begin_line(logs, start, IOTRACE_COUNT_CACHE, run->time_ns);
	end = put_field(end, &run->task->pid_and_comm);
	end = run->outcome == CACHE_HIT ? stpcpy(end, " HIT\n") : stpcpy(end, " MISS\n");
	length = end - start;
	if (run->pages > 1)
		memcpy(line, start, length);
	error = end_line(logs, log, end);
	for (uint64_t page = 1; !error && page < run->pages; page++)
		error = end_line(logs, log, mempcpy(log->end, line, length));
	return error;
}

static const struct task *task_to_name(const struct logs *logs, const struct request *request)
{
	static const char ids[FIELD_READABLE] = NO_IDS;
	static const char parent[FIELD_READABLE] = NO_PARENT;
	static const struct task nobody = { .ids_and_comm = { ids, sizeof(NO_IDS) - 1 },
					    .parent = { parent, sizeof(NO_PARENT) - 1 } };

	for (unsigned int i = 0; !logs->classic && i < request->part_count; i++)
		if (request->parts[i].origin)
			return request->parts[i].origin;
	for (unsigned int i = 0; !logs->classic && i < request->part_count; i++)
		if (request->parts[i].submitter)
			return request->parts[i].submitter;
	return request->issuer ?: &nobody;
}

static int on_issue(void *context, const struct request *request)
{
	struct logs *logs = context;
	struct log *log = logs->of[IOTRACE_COUNT_BLOCK];
	const struct task *task = task_to_name(logs, request);
	char *out = begin_line(logs, log->end, IOTRACE_COUNT_BLOCK, request->issued_ns);

	out = put_field(out, &task->ids_and_comm);
	out = put_spaced_number(put_spaced_number(out, request->sector),
				request->bytes / SECTOR_SIZE);
	*out++ = ' ';
	out = stpcpy(out, block_op_name(request->op));
	out = put_number(stpcpy(out, " cpu:"), request->cpu);
	out = put_spaced_number(put_field(out, &task->parent), request->bytes);
	*out++ = '\n';
	return end_line(logs, log, out);
}

static int on_end(void *context, const struct model_totals *totals)
{
	struct logs *logs = context;
	int error = logs_flush(logs);

	for (struct log *log = logs->logs; !error && log < logs->logs + LOG_COUNT; log++)
		if (log->draft.stream)
			error = outfile_commit(&log->draft);
	return error;
}

static int on_begin(void *context, const struct trace_info *info)
{
	struct logs *logs = context;

	logs->classic = info->options & IOTRACE_OPTION_CLASSIC;
	return 0;
}

struct observer logs_observer(struct logs *logs)
{
	return (struct observer){
		.context = logs,
		.begin = on_begin,
		.operation_begin = on_operation,
		.cache = on_cache,
		.request_issue = on_issue,
		.end = on_end,
	};
}

static struct logs *new_logs(bool one_stream)
{
	struct logs *logs = calloc(1, sizeof(*logs));

	if (!logs)
		return NULL;
	logs->one_stream = one_stream;
	for (unsigned int layer = 0; layer < LOG_COUNT; layer++) {
		logs->logs[layer].fd = -1;
		logs->logs[layer].end = logs->logs[layer].text;
		logs->of[layer] = &logs->logs[one_stream ? 0 : layer];
	}
	return logs;
}

int logs_create(struct logs **result, int directory, const char *name,
		const struct trace_info *info, bool draft)
{
	static const char *const headers[LOG_COUNT] = {
		"timestamp op_name pid comm filename inode size_val flags_str\n",
		"timestamp pid tid comm sector nr_sectors operation cpu_id parent_info bio_size\n",
		"timestamp pid comm status\n",
	};
	struct logs *logs = new_logs(false);

	if (!logs)
		return out_of_memory();
	*result = logs;
	logs->directory = name;
	logs->drafted = draft;
	for (unsigned int layer = 0; layer < LOG_COUNT; layer++) {
		struct log *log = logs->of[layer];

		log_path(log->path, layer, info);
		if (draft)
			log->fd = directory_draft_file(&log->draft, directory, name, log->path) ?:
					  fileno(log->draft.stream);
		else
			log->fd = directory_create_file(directory, name, log->path);
		if (log->fd < 0)
			return log->fd;
		log->end = stpcpy(log->text, headers[layer]);
	}
	return logs_flush(logs);
}

int logs_stream(struct logs **result, int fd)
{
	*result = new_logs(true);
	if (!*result)
		return out_of_memory();
	(*result)->logs[0].fd = fd;
	return 0;
}

void logs_free(struct logs *logs)
{
	for (unsigned int layer = 0; logs && !logs->one_stream && layer < LOG_COUNT; layer++) {
		struct log *log = logs->of[layer];

		if (logs->drafted)
			outfile_discard(&log->draft);
		else if (log->fd >= 0)
			close(log->fd);
	}
	free(logs);
}

int logs_descriptor(const struct logs *logs, unsigned int layer)
{
	return logs->of[layer]->fd;
}

uint64_t logs_size(const struct logs *logs)
{
	uint64_t size = 0;

	for (const struct log *log = logs->logs; log < logs->logs + LOG_COUNT; log++)
		size += log->written + (log->end - log->text);
	return size;
}
