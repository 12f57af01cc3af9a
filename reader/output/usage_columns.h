/* SPDX-License-Identifier: GPL-2.0 */
/* The figures of a row of usage, described once for every command that shows them. */
#ifndef OUTPUT_USAGE_COLUMNS_H
#define OUTPUT_USAGE_COLUMNS_H

#include "analysis/summary.h"
#include "output/report/table.h"

/* What a trace must hold for a figure to be known. */
enum {
	NEEDS_CALLS = 1,
	NEEDS_RESULTS = 2,
	NEEDS_CACHE = 4,
	NEEDS_BLOCK = 8,
	NEEDS_REQUESTS = 16,
	NEEDS_FILES = 32, /* behind pages and requests */
	NEEDS_BYTES_MOVED = 64,
	NEEDS_WAITS = 128,
	NEEDS_META = 256,
};

struct usage_column {
	const char *key; /* in JSON, and in the header of top --batch */
	const char *title; /* in the report's text; NULL leaves it out there */
	const char *top_title; /* likewise, in top */
	enum unit unit;
	unsigned int needs;
	enum usage_counter counter;
	enum usage_counter per; /* what the counter is divided by, if anything */
	struct cell (*cell)(const struct usage *row); /* for a figure that is no counter */
	const char *words; /* what diff calls it; NULL if it does not judge it */
	bool late; /* top has it after the name, or on a wide screen, and only if the trace can tell */
	bool rare; /* people see it only if some row has any */
};

/* Ends with a zeroed row. */
extern const struct usage_column usage_columns[];

/* The NEEDS_* that a trace meets. */
unsigned int usage_known(const struct trace_info *info);
unsigned int usage_known_in(const struct summary *summary);
struct cell usage_cell(const struct usage_column *column, unsigned int known,
		       const struct usage *row);
/* Every column, into an object that is open. */
void usage_put_json(struct json_writer *json, unsigned int known, const struct usage *row);

struct group_table {
	const struct grouping *grouping;
	const struct usage_table *usage;
	const char *name_key;
	unsigned int known; /* NEEDS_* */
};

/* Adds the cells of one group. @label is what people read in the place of its name. */
void table_group_row(struct table *table, const struct group_table *of, const struct usage *row,
		     const char *label);

#endif
