/* SPDX-License-Identifier: GPL-2.0 */
/* The filters that were in force, as text for every output to show. */
#ifndef TRACE_FILTERS_H
#define TRACE_FILTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/escape.h"

#define FILTER_TEXT_SIZE 200

enum filter_stage {
	FILTER_RECORDING,
	FILTER_READING,
	FILTER_STAGES
};

enum filter_kind {
	FILTER_COMMAND,
	FILTER_PID,
	FILTER_COMM,
	FILTER_CGROUP,
	FILTER_DEVICE,
	FILTER_PATH,
	FILTER_FROM,
	FILTER_TO,
	FILTER_KINDS
};

struct filter {
	const char *stage; /* "recording" or "reading" */
	const char *kind; /* "comm"; or "process", where the trace does not say which kind */
	const char *value; /* raw; NULL if the trace does not say */
};

struct filters_text {
	char text[ESCAPED_SIZE(FILTER_STAGES * FILTER_KINDS * (FILTER_TEXT_SIZE + 32))];
};

struct json_writer;
struct selection;
struct trace_info;

/* The values of one kind are joined by commas, and end in "..." if they do not fit. */
void filters_add(struct trace_info *info, enum filter_stage stage, enum filter_kind kind,
		 const char *value);
void filters_add_selection(struct trace_info *info, enum filter_stage stage,
			   const struct selection *selection);
/* Each in turn, from a *@cursor of 0. Returns false after the last. */
bool filters_next(const struct trace_info *info, unsigned int *cursor, struct filter *filter);
/* "Filtered when recording by cgroup /db, and when reading by comm postgres.", or "". Raw. */
struct filters_text filters_describe(const struct trace_info *info);
/* The same, escaped for a terminal. */
struct filters_text filters_describe_escaped(const struct trace_info *info);
/* An array of objects. @info is a struct trace_info. */
void filters_put_json(struct json_writer *json, const char *key, const void *info);

#endif
