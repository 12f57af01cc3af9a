/* SPDX-License-Identifier: GPL-2.0 */
/* A report's tables, described once for text, JSON and HTML. */
#ifndef OUTPUT_REPORT_TABLE_H
#define OUTPUT_REPORT_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/json.h"
#include "util/units.h"

#define TABLE_COLUMNS_MAX 48

/* JSON gives each as a bare number: bytes, nanoseconds, or a fraction of 1. */
enum unit {
	UNIT_TEXT,
	UNIT_FORMATTED, /* text that is a number, and is aligned as one */
	UNIT_NESTED, /* only in JSON */
	UNIT_ID,
	UNIT_COUNT,
	UNIT_PERCENT,
	UNIT_BYTES,
	UNIT_DURATION,
	UNIT_MICROSECONDS, /* to the nanosecond */
	/* These take table_real(). */
	UNIT_DECIMAL,
	UNIT_SECONDS,
	UNIT_RATIO,
	UNIT_FINE_RATIO,
};

struct column {
	const char *key; /* in JSON; NULL leaves it out there */
	const char *title; /* for people; likewise */
	enum unit unit;
};

/* Where the rows go in JSON. */
enum table_shape {
	TABLE_LIST,
	TABLE_ONE_ROW,
	TABLE_MAP, /* by the first column */
	/* Inside their devices, which the first column names. */
	TABLE_DEVICE_ROW,
	TABLE_DEVICE_MAP, /* by the second column */
};

struct table_spec {
	const char *key, *title, *note;
	enum table_shape shape;
};

typedef void nested_writer(struct json_writer *json, const char *key, const void *data);

struct cell {
	bool known;
	union {
		char *text; /* raw */
		uint64_t whole;
		double real;
		struct {
			nested_writer *write;
			const void *data;
		} nested;
	};
};

struct table_row {
	const void *owner; /* its device */
	bool hidden; /* it says nothing, and only JSON keeps it */
	struct cell *cells;
};

/* Starts zeroed, but for the first field. */
struct table {
	struct table_spec spec;
	struct column columns[TABLE_COLUMNS_MAX];
	size_t column_count, filled;
	struct table_row *rows;
	size_t row_count, row_capacity;
	size_t left_out; /* rows beyond the limit */
	bool failed; /* for want of memory, which has been reported */
};

void table_row(struct table *table, const void *owner, bool shown);
/*
 * Each adds the row's next cell, and describes its column: see struct column. So every row must add
 * the same ones, whatever its values are. NULL and NAN are unknown.
 */
void table_cell(struct table *table, struct column column, struct cell cell);
void table_text(struct table *table, const char *key, const char *title, const char *text);
void table_whole(struct table *table, const char *key, const char *title, enum unit unit,
		 uint64_t value);
void table_whole_if(struct table *table, const char *key, const char *title, enum unit unit,
		    bool known, uint64_t value);
void table_real(struct table *table, const char *key, const char *title, enum unit unit,
		double value);
void table_ratio(struct table *table, const char *key, const char *title, enum unit unit,
		 double part, double whole);
void table_device(struct table *table, const char *key, const char *title, uint32_t dev);
/* @data must outlive the table. */
void table_nested(struct table *table, const char *key, nested_writer *write, const void *data);
void table_free(struct table *table);

/* People are spared a table with no rows, and a column with nothing known. */
bool table_is_shown(const struct table *table);
bool column_is_shown(const struct table *table, size_t column);
/* Of a cell that is not text. */
struct quantity cell_format(const struct cell *cell, enum unit unit);

/* These return 0, or a negative errno that they have reported. */
int table_print_text(const struct table *table, FILE *out);
/* Folds @text, which may hold raw names, with the later lines indented as far as @lead is long. */
int print_paragraph(FILE *out, const char *lead, const char *text);
/* The same for a buffer, which it frees. */
int print_buffer(FILE *out, const char *lead, struct buffer *text);
void cell_put_json(struct json_writer *json, const char *key, const struct cell *cell,
		   enum unit unit);
/* The rows that belong to @owner, under the table's key. */
void table_put_json(struct json_writer *json, const struct table *table, const void *owner);

static inline struct cell text_cell(const char *text)
{
	return (struct cell){ text, .text = (char *)text };
}

static inline bool unit_is_text(enum unit unit)
{
	return unit <= UNIT_FORMATTED;
}

static inline bool unit_is_real(enum unit unit)
{
	return unit >= UNIT_DECIMAL;
}

#endif
