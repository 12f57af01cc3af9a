// SPDX-License-Identifier: GPL-2.0
#include "output/report/report.h"
#include "util/json.h"

static void put_device_number(struct json_writer *json, const struct device *device)
{
	json_string(json, "dev", device ? format_device(device->dev).text : NULL);
}

void report_put_finding(struct json_writer *json, const struct finding *finding)
{
	json_open(json, NULL, '{');
	json_string(json, "id", finding->id);
	json_string(json, "severity", severity_name(finding->severity));
	json_string(json, "title", finding->title);
	json_string(json, "evidence", finding->evidence);
	put_device_number(json, finding->device);
	json_unsigned_if(json, "pid", finding->cause.name, finding->cause.pid);
	json_string(json, "comm", finding->cause.name);
	json_string(json, "cgroup", finding->cause.program ? finding->cause.program->cgroup : NULL);
	json_string(json, "path", finding->file ? finding->file->group.name : finding->path);
	json_unsigned_if(json, "victim_pid", finding->victim.name, finding->victim.pid);
	json_string(json, "victim_comm", finding->victim.name);
	json_unsigned_if(json, "ns", finding->ns, finding->ns);
	json_string(json, "next_step", finding->next_step);
	json_close(json, '}');
}

void cell_put_json(struct json_writer *json, const char *key, const struct cell *cell,
		   enum unit unit)
{
	if (!cell->known || unit_is_text(unit))
		json_string(json, key, cell->known ? cell->text : NULL);
	else if (unit == UNIT_NESTED)
		cell->nested.write(json, key, cell->nested.data);
	else if (unit_is_real(unit))
		json_real(json, key, cell->real);
	else
		json_unsigned(json, key, cell->whole);
}

static void put_row(struct json_writer *json, const char *key, const struct table *table,
		    const struct table_row *row)
{
	json_open(json, key, '{');
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].key)
			cell_put_json(json, table->columns[i].key, &row->cells[i],
				      table->columns[i].unit);
	json_close(json, '}');
}

void table_put_json(struct json_writer *json, const struct table *table, const void *owner)
{
	enum table_shape shape = table->spec.shape;
	bool single = shape == TABLE_ONE_ROW || shape == TABLE_DEVICE_ROW;

	if (!single)
		json_open(json, table->spec.key, shape == TABLE_LIST ? '[' : '{');
	for (size_t i = 0; i < table->row_count; i++) {
		const struct table_row *row = &table->rows[i];

		if (row->owner != owner)
			continue;
		if (single || shape == TABLE_LIST)
			put_row(json, single ? table->spec.key : NULL, table, row);
		else
			put_row(json, row->cells[shape == TABLE_DEVICE_MAP].text, table, row);
	}
	if (!single)
		json_close(json, shape == TABLE_LIST ? ']' : '}');
}

/* Those of @disk, or with NULL those of no disk. */
static void put_tables(struct json_writer *json, const struct report *report,
		       const struct disk *disk)
{
	for (size_t i = 0; i < report->table_count; i++)
		if ((report->tables[i].spec.shape >= TABLE_DEVICE_ROW) == !!disk)
			table_put_json(json, &report->tables[i], disk);
}

static void put_disks(struct json_writer *json, const struct report *report)
{
	const struct disks *disks = &report->summary->disks;

	json_open(json, "devices", '[');
	for (size_t i = 0; i < disks->count; i++) {
		json_open(json, NULL, '{');
		put_device_number(json, &disks->list[i]->device);
		json_string(json, "name", disks->list[i]->device.name);
		put_tables(json, report, disks->list[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "overall", '{');
	put_tables(json, report, &disks->all);
	json_close(json, '}');
}

int report_print_json(const struct report *report, FILE *out)
{
	struct buffer text = { 0 };
	struct json_writer json = { .out = &text };
	int error;

	json_open(&json, NULL, '{');
	json_open(&json, "findings", '[');
	for (size_t i = 0; i < report->findings.count; i++)
		report_put_finding(&json, &report->findings.list[i]);
	json_close(&json, ']');
	put_tables(&json, report, NULL);
	if (!report->brief)
		put_disks(&json, report);
	json_close(&json, '}');
	error = json_flush(&json, out);
	buffer_free(&text);
	return error;
}
