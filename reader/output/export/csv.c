// SPDX-License-Identifier: GPL-2.0
/* Each table as DIR/TABLE.csv. */
#include <limits.h>
#include <string.h>

#include "output/export/tables.h"
#include "util/message.h"

struct csv {
	struct table_file file;
	struct buffer line;
};

static int open_table(struct table_file *file, const char *directory, const char *table,
		      const struct export_row *header)
{
	char path[PATH_MAX + NAME_MAX];
	int error;

	snprintf(path, sizeof(path), "%s/%s.csv", directory, table);
	error = outfile_open(&file->out, path);
	for (unsigned int i = 0; !error && i < header->count; i++)
		fprintf(file->out.stream, "%s%c", header->fields[i].column,
			i + 1 < header->count ? ',' : '\n');
	return error;
}

/* Text has no quote and no line break, so only a comma needs quoting. */
static void add_text(struct buffer *line, const char *text, size_t length)
{
	if (memchr(text, ',', length))
		buffer_printf(line, "\"%.*s\"", (int)length, text);
	else
		buffer_add(line, text, length);
}

static int add_row(struct table_file *file, const struct export_row *row)
{
	struct buffer *line = &container_of(file, struct csv, file)->line;

	for (unsigned int i = 0; i < row->count; i++) {
		const struct table_field *field = &row->fields[i];

		if (field->known && field->type == FIELD_TEXT)
			add_text(line, row->text.data + field->value, field->length);
		else if (field->known && field->type == FIELD_INTEGER)
			buffer_add_signed(line, field->value);
		else if (field->known)
			buffer_add_unsigned(line, field->value);
		buffer_add(line, i + 1 < row->count ? "," : "\n", 1);
	}
	buffer_drain(line, file->out.stream);
	return line->failed ? out_of_memory() : outfile_check(&file->out);
}

static void release(struct table_file *file)
{
	buffer_free(&container_of(file, struct csv, file)->line);
}

static const struct table_format format = { sizeof(struct csv), open_table, add_row, NULL,
					    release };

const struct exporter csv_exporter = {
	.name = "csv",
	.summary = "tables of calls, cached pages, requests and waits, for SQL",
	.needs_path = "a directory",
	.context_size = sizeof(struct table_export),
	.observer = &table_observer,
	.release = table_export_release,
	.table_format = &format,
};
