// SPDX-License-Identifier: GPL-2.0
#include "output/report/table.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/record.h"
#include "util/buffer.h"
#include "util/message.h"

void table_row(struct table *table, const void *owner, bool shown)
{
	struct cell *cells = NULL;

	if (!table->failed &&
	    !ARRAY_RESERVE(table->rows, table->row_capacity, table->row_count + 1))
		cells = allocate(table->column_count ?: TABLE_COLUMNS_MAX, sizeof(*cells));
	if (cells)
		table->rows[table->row_count++] = (struct table_row){ owner, !shown, cells };
	table->failed = !cells;
	table->filled = 0;
}

void table_cell(struct table *table, struct column column, struct cell cell)
{
	if (table->failed)
		return;
	if (table->row_count == 1 && table->filled < TABLE_COLUMNS_MAX)
		table->columns[table->column_count++] = column;
	assert(table->filled < table->column_count);
	/* A column may have a title only for some values. */
	if (column.title)
		table->columns[table->filled].title = column.title;
	if (unit_is_text(column.unit)) {
		cell.text = cell.known ? strdup(cell.text) : NULL;
		table->failed = cell.known && !cell.text && out_of_memory();
	}
	table->rows[table->row_count - 1].cells[table->filled++] = cell;
}

void table_text(struct table *table, const char *key, const char *title, const char *text)
{
	table_cell(table, (struct column){ key, title, UNIT_TEXT }, text_cell(text));
}

void table_whole_if(struct table *table, const char *key, const char *title, enum unit unit,
		    bool known, uint64_t value)
{
	table_cell(table, (struct column){ key, title, unit },
		   (struct cell){ known, .whole = value });
}

void table_whole(struct table *table, const char *key, const char *title, enum unit unit,
		 uint64_t value)
{
	table_whole_if(table, key, title, unit, true, value);
}

void table_real(struct table *table, const char *key, const char *title, enum unit unit,
		double value)
{
	table_cell(table, (struct column){ key, title, unit },
		   (struct cell){ isfinite(value), .real = value });
}

void table_ratio(struct table *table, const char *key, const char *title, enum unit unit,
		 double part, double whole)
{
	table_real(table, key, title, unit, whole ? part / whole : NAN);
}

void table_device(struct table *table, const char *key, const char *title, uint32_t dev)
{
	table_text(table, key, title, dev ? format_device(dev).text : NULL);
}

void table_nested(struct table *table, const char *key, nested_writer *write, const void *data)
{
	table_cell(table, (struct column){ key, NULL, UNIT_NESTED },
		   (struct cell){ true, .nested = { write, data } });
}

void table_free(struct table *table)
{
	for (size_t row = 0; row < table->row_count; row++) {
		for (size_t column = 0; column < table->column_count; column++)
			if (unit_is_text(table->columns[column].unit))
				free(table->rows[row].cells[column].text);
		free(table->rows[row].cells);
	}
	free(table->rows);
}

bool column_is_shown(const struct table *table, size_t column)
{
	for (size_t row = 0; table->columns[column].title && row < table->row_count; row++)
		if (!table->rows[row].hidden && table->rows[row].cells[column].known)
			return true;
	return false;
}

bool table_is_shown(const struct table *table)
{
	for (size_t row = 0; table->spec.title && row < table->row_count; row++)
		if (!table->rows[row].hidden)
			return true;
	return false;
}

struct quantity cell_format(const struct cell *cell, enum unit unit)
{
	struct quantity out = { "-" };

	if (!cell->known)
		return out;
	switch (unit) {
	case UNIT_COUNT:
		return format_count(cell->whole);
	case UNIT_BYTES:
		return format_size(cell->whole);
	case UNIT_DURATION:
		return format_duration(cell->whole);
	case UNIT_MICROSECONDS:
		snprintf(out.text, sizeof(out.text), "%llu.%03llu", cell->whole / NSEC_PER_USEC,
			 cell->whole % NSEC_PER_USEC);
		break;
	case UNIT_DECIMAL:
		snprintf(out.text, sizeof(out.text), "%.1f", cell->real);
		break;
	case UNIT_SECONDS:
		snprintf(out.text, sizeof(out.text), "%.6f", cell->real);
		break;
	case UNIT_RATIO:
	case UNIT_FINE_RATIO:
		snprintf(out.text, sizeof(out.text), "%.*f%%", unit == UNIT_RATIO ? 1 : 4,
			 100 * cell->real);
		break;
	default:
		snprintf(out.text, sizeof(out.text), "%" PRIu64, cell->whole);
	}
	return out;
}
