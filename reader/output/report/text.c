// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols/libsmartcols.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "output/report/report.h"
#include "util/escape.h"
#include "util/message.h"

#define WIDTH 100

/* To be freed. */
static char *escaped_copy(const char *text)
{
	char *escaped = malloc(ESCAPED_SIZE(strlen(text)));

	if (escaped)
		escape_text(escaped, text);
	return escaped;
}

int print_paragraph(FILE *out, const char *lead, const char *text)
{
	char *escaped = escaped_copy(text), *rest = escaped;
	size_t room = WIDTH - strlen(lead);

	if (!escaped)
		return out_of_memory();
	fputs(lead, out);
	while (strlen(rest) > room) {
		char *space = memrchr(rest, ' ', room + 1) ?: strchr(rest, ' ');

		if (!space)
			break;
		fprintf(out, "%.*s\n%*s", (int)(space - rest), rest, (int)strlen(lead), "");
		rest = space + 1;
	}
	fprintf(out, "%s\n", rest);
	free(escaped);
	return 0;
}

int print_buffer(FILE *out, const char *lead, struct buffer *text)
{
	int error = text->failed ? out_of_memory() : 0;

	if (!error && text->length)
		error = print_paragraph(out, lead, text->data);
	buffer_free(text);
	return error;
}

static int print_finding(FILE *out, const struct finding *finding, size_t number)
{
	struct buffer culprit = { 0 };
	char lead[48];
	int error;

	snprintf(lead, sizeof(lead), "%zu. %s: ", number,
		 finding->severity == SEVERITY_WARNING ? "Warning" : "Note");
	error = print_paragraph(out, lead, finding->title) ?:
			print_paragraph(out, "   Evidence:  ", finding->evidence);
	if (error)
		return error;
	report_describe_culprit(finding, &culprit);
	return print_buffer(out, "   Behind it: ", &culprit) ?:
		       print_paragraph(out, "   Next step: ", finding->next_step);
}

static bool add_cell(struct libscols_line *line, size_t place, const struct cell *cell,
		     enum unit unit)
{
	char *text;
	bool added;

	if (!unit_is_text(unit) || !cell->known)
		return !scols_line_set_data(line, place, cell_format(cell, unit).text);
	text = escaped_copy(cell->text);
	added = text && !scols_line_set_data(line, place, text);
	free(text);
	return added;
}

static bool fill_grid(struct libscols_table *grid, const struct table *table)
{
	const struct column *columns = table->columns;

	for (size_t i = 0; i < table->column_count; i++)
		if (column_is_shown(table, i) &&
		    !scols_table_new_column(grid, columns[i].title, 0,
					    columns[i].unit == UNIT_TEXT ? 0 : SCOLS_FL_RIGHT))
			return false;
	for (size_t row = 0; row < table->row_count; row++) {
		struct libscols_line *line;
		size_t place = 0;

		if (table->rows[row].hidden)
			continue;
		line = scols_table_new_line(grid, NULL);
		if (!line)
			return false;
		for (size_t i = 0; i < table->column_count; i++)
			if (column_is_shown(table, i) &&
			    !add_cell(line, place++, &table->rows[row].cells[i], columns[i].unit))
				return false;
	}
	return true;
}

int table_print_text(const struct table *table, FILE *out)
{
	struct libscols_table *grid = scols_new_table();
	bool printed;

	if (!grid)
		return out_of_memory();
	/* For the widths of names, which are UTF-8 whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	fprintf(out, "\n== %s\n", table->spec.title);
	if (table->spec.note)
		fprintf(out, "%s\n", table->spec.note);
	scols_table_set_stream(grid, out);
	/* Names are escaped already, and none is to be cut to fit a terminal. */
	scols_table_enable_noencoding(grid, 1);
	scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
	printed = !scols_table_set_column_separator(grid, "  ") && fill_grid(grid, table) &&
		  !scols_print_table(grid);
	scols_unref_table(grid);
	if (table->left_out)
		fprintf(out, "and %s more: -n shows them\n", format_count(table->left_out).text);
	return printed ? 0 : out_of_memory();
}

int report_print_text(const struct report *report, FILE *out)
{
	struct buffer trace = { 0 };
	int error;

	report_describe_trace(report->summary, &trace);
	error = print_buffer(out, "", &trace);
	fputs("\n== Findings\n", out);
	if (!report->findings.count)
		fprintf(out, "%s\n", report_when_nothing_found(report));
	for (size_t i = 0; !error && i < report->findings.count; i++) {
		if (i)
			fputc('\n', out);
		error = print_finding(out, &report->findings.list[i], i + 1);
	}
	for (size_t i = 0; !error && i < report->table_count; i++)
		if (table_is_shown(&report->tables[i]))
			error = table_print_text(&report->tables[i], out);
	return error;
}
