/* SPDX-License-Identifier: GPL-2.0 */
/* The tables that SQL can join, apart from any file format: see docs/export.md. */
#ifndef OUTPUT_EXPORT_TABLES_H
#define OUTPUT_EXPORT_TABLES_H

#include "output/export/export.h"
#include "util/buffer.h"
#include "util/outfile.h"

#define TABLES_MAX 16
#define TABLE_COLUMNS_MAX 48

enum field_type {
	FIELD_INTEGER, /* 64 bits with a sign, which every SQL engine has */
	FIELD_UNSIGNED, /* for what may need the top bit, such as an inode number */
	FIELD_BOOLEAN,
	FIELD_TEXT, /* escaped: valid UTF-8 with no quote, line break or spreadsheet formula */
};

struct table_field {
	const char *column;
	enum field_type type;
	bool known;
	uint64_t value; /* for text, where it begins in the row's .text */
	size_t length; /* of text */
};

struct export_row {
	const struct trace_info *info;
	struct buffer text;
	unsigned int count;
	struct table_field fields[TABLE_COLUMNS_MAX];
};

/* The state that a format keeps for one table begins with this. */
struct table_file {
	struct outfile out;
};

/* Each callback returns 0, or a negative errno that it has reported. */
struct table_format {
	size_t file_size; /* it starts zeroed */
	/* Only the columns and types of @header mean anything. */
	int (*open)(struct table_file *file, const char *directory, const char *table,
		    const struct export_row *header);
	int (*add)(struct table_file *file, const struct export_row *row);
	int (*finish)(struct table_file *file); /* may be NULL */
	void (*release)(struct table_file *file);
};

/* The context of an exporter that has a .table_format. */
struct table_export {
	struct export_job job;
	struct trace_info info;
	struct export_row row;
	struct table_file *files[TABLES_MAX];
};

extern const struct observer table_observer;
void table_export_release(void *context);

#endif
