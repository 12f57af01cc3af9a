/* SPDX-License-Identifier: GPL-2.0 */
/* What must be known about a trace before its first record. */
#ifndef TRACE_INFO_H
#define TRACE_INFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/filters.h"

#define TRACE_FORMAT_VERSION 2
#define TRACE_STAMP_FORMAT "%Y%m%d_%H%M%S"
#define TRACE_STAMP_SIZE 16

struct trace_info {
	uint64_t format; /* of the archive that it was read from; 0 if there is none */
	char run_id[40];
	char stamp[TRACE_STAMP_SIZE]; /* YYYYMMDD_HHMMSS in UTC, as in the files' names */
	char host[72];
	char kernel[72];
	uint64_t start_ns; /* on the records' clock */
	uint64_t wall_start_ns; /* the same instant since 1970; 0 if unknown */
	uint64_t page_size;
	uint64_t layers; /* IOTRACE_LAYER_* */
	uint64_t options; /* IOTRACE_OPTION_* */
	uint64_t process_filter; /* whether only IOTRACE_TASK_SELECTED tasks were wanted */
	uint64_t device_filter; /* whether only IOTRACE_DEVICE_SELECTED devices were wanted */
	char filters[FILTER_STAGES][FILTER_KINDS][FILTER_TEXT_SIZE]; /* see filters.h */
	uint64_t path_filter; /* whether files flagged IOTRACE_FILE_LEFT_OUT were not wanted */
	uint64_t failed_hooks;
	uint64_t join_limit; /* see struct model_totals; 0 for the default */
	bool imported; /* from blktrace: block steps alone, with no files */
};

struct buffer;

void trace_info_format(const struct trace_info *info, struct buffer *text);
/* Reports its own errors, naming @path. */
int trace_info_parse(struct trace_info *info, const char *text, size_t length, const char *path);

#endif
