// SPDX-License-Identifier: GPL-2.0
#include "output/report/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/record.h"
#include "util/buffer.h"
#include "util/message.h"

void table_column(struct table *table, const char *key, const char *title, enum unit unit)
{
	table->columns[table->column_count++] = (struct column){ key, title, unit };
}

static void add_columns(struct table *table, const struct column *column, enum unit unit)
{
	for (; column && (column->key || column->title || column->group); column++) {
		if (column->group)
			add_columns(table, column->group, column->unit);
		else
			table_column(table, column->key, column->title, unit ?: column->unit);
	}
}

void table_start(struct table *table, const struct table_spec *spec)
{
	*table = (struct table){ .spec = *spec };
	add_columns(table, spec->columns, 0);
}

static void give_up(struct table *table)
{
	out_of_memory();
	table->failed = true;
}

void table_row(struct table *table, const void *owner, bool shown)
{
	struct cell *cells;

	if (table->failed ||
	    ARRAY_RESERVE(table->rows, table->row_capacity, table->row_count + 1)) {
		table->failed = true;
		return;
	}
	cells = calloc(table->column_count, sizeof(*cells));
	if (cells)
		table->rows[table->row_count++] = (struct table_row){ owner, !shown, cells };
	else
		give_up(table);
	table->filled = 0;
}

void table_cell(struct table *table, struct cell cell)
{
	if (!table->failed && table->filled < table->column_count)
		table->rows[table->row_count - 1].cells[table->filled++] = cell;
}

void table_text(struct table *table, const char *text)
{
	struct cell *cell;

	table_cell(table, (struct cell){ .known = text });
	if (table->failed || !text)
		return;
	cell = &table->rows[table->row_count - 1].cells[table->filled - 1];
	cell->text = strdup(text);
	if (!cell->text)
		give_up(table);
}

void table_whole_if(struct table *table, bool known, uint64_t value)
{
	table_cell(table, (struct cell){ .known = known, .whole = value });
}

void table_whole(struct table *table, uint64_t value)
{
	table_whole_if(table, true, value);
}

void table_real(struct table *table, double value)
{
	table_cell(table, (struct cell){ .known = isfinite(value), .real = value });
}

void table_ratio(struct table *table, double part, double whole)
{
	table_real(table, whole ? part / whole : NAN);
}

void table_device(struct table *table, uint32_t dev)
{
	table_text(table, dev ? format_device(dev).text : NULL);
}

void table_nested(struct table *table, nested_writer *write, const void *data)
{
	table_cell(table, (struct cell){ true, .nested = { write, data } });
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
