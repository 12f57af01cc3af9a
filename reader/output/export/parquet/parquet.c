// SPDX-License-Identifier: GPL-2.0
/*
 * Each table as a Parquet file, in Hive's layout. A row group has one gzipped data page for each
 * column, and a dictionary page before it for text. Numbers in calls to thrift_*() are those of the
 * fields in the format's parquet.thrift, whose names are beside them.
 */
#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "output/export/parquet/column.h"
#include "output/export/parquet/thrift.h"
#include "trace/archive/gzip.h"
#include "util/message.h"

#define MAGIC "PAR1"
#define GROUP_ROWS_MAX (1 << 16)
#define GROUP_TEXT_MAX (8 << 20)
/* Longer bounds are left out, to keep the footer small. */
#define BOUND_LENGTH_MAX 64
#define UNKNOWN_PARTITION "__HIVE_DEFAULT_PARTITION__"

enum {
	TYPE_BOOLEAN = 0,
	TYPE_INT64 = 2,
	TYPE_BYTE_ARRAY = 6,
	REPETITION_OPTIONAL = 1,
	CONVERTED_UTF8 = 0,
	CONVERTED_UINT_64 = 14,
	CODEC_GZIP = 2,
	PAGE_DATA = 0,
	PAGE_DICTIONARY = 2,
};

struct parquet {
	struct table_file file;
	struct parquet_column columns[TABLE_COLUMNS_MAX];
	unsigned int column_count;
	uint64_t offset, rows, group_count;
	struct buffer groups; /* their entries for the footer */
	struct buffer page, packed, header;
};

/* Where a column's pages went. */
struct chunk {
	uint64_t start, data_start, unpacked_size;
	enum parquet_encoding encoding;
};

static int physical_type(const struct parquet_column *column)
{
	return column->type == FIELD_TEXT    ? TYPE_BYTE_ARRAY :
	       column->type == FIELD_BOOLEAN ? TYPE_BOOLEAN :
					       TYPE_INT64;
}

static int write_out(struct parquet *parquet, struct buffer *buffer)
{
	parquet->offset += buffer->length;
	buffer_drain(buffer, parquet->file.out.stream);
	return buffer->failed ? out_of_memory() : outfile_check(&parquet->file.out);
}

static int write_page(struct parquet *parquet, struct chunk *chunk, int type,
		      const struct buffer *body, size_t count)
{
	struct thrift header = { &parquet->header };

	if (body->failed ||
	    gzip_member(&parquet->packed, &(struct iovec){ body->data, body->length }, 1, false))
		return out_of_memory();
	thrift_begin(&header, 0); /* PageHeader */
	thrift_i32(&header, 1, type);
	thrift_i32(&header, 2, body->length); /* uncompressed_page_size */
	thrift_i32(&header, 3, parquet->packed.length); /* compressed_page_size */
	thrift_begin(&header, type == PAGE_DATA ? 5 : 7); /* data_ or dictionary_page_header */
	thrift_i32(&header, 1, count); /* num_values */
	thrift_i32(&header, 2, type == PAGE_DATA ? chunk->encoding : PARQUET_PLAIN);
	if (type == PAGE_DATA) {
		thrift_i32(&header, 3, PARQUET_RLE); /* definition_level_encoding */
		thrift_i32(&header, 4, PARQUET_RLE); /* repetition_level_encoding */
	}
	thrift_end(&header);
	thrift_end(&header);
	chunk->unpacked_size += parquet->header.length + body->length;
	return write_out(parquet, &parquet->header) ?: write_out(parquet, &parquet->packed);
}

static int write_chunk(struct parquet *parquet, const struct parquet_column *column,
		       struct chunk *chunk)
{
	int error = 0;

	parquet->page.length = 0;
	*chunk = (struct chunk){ .start = parquet->offset,
				 .encoding = parquet_column_encode(column, &parquet->page) };
	if (column->entry_count)
		error = write_page(parquet, chunk, PAGE_DICTIONARY, &column->dictionary,
				   column->entry_count);
	chunk->data_start = parquet->offset;
	return error ?: write_page(parquet, chunk, PAGE_DATA, &parquet->page, column->rows);
}

static void put_statistics(struct thrift *footer, const struct parquet_column *column)
{
	struct parquet_bound min = { 0 }, max = { 0 };

	if (column->count)
		parquet_column_bounds(column, &min, &max);
	thrift_begin(footer, 12); /* statistics */
	thrift_i64(footer, 3, column->rows - column->count); /* null_count */
	if (column->count && MAX(min.length, max.length) <= BOUND_LENGTH_MAX) {
		thrift_binary(footer, 5, max.data ?: &max.number, max.length); /* max_value */
		thrift_binary(footer, 6, min.data ?: &min.number, min.length); /* min_value */
	}
	thrift_end(footer);
}

static void put_chunk(struct thrift *footer, const struct parquet_column *column,
		      const struct chunk *chunk, uint64_t end)
{
	thrift_begin(footer, 0); /* ColumnChunk */
	thrift_i64(footer, 2, 0); /* file_offset, which is required and no longer used */
	thrift_begin(footer, 3); /* meta_data */
	thrift_i32(footer, 1, physical_type(column));
	thrift_list(footer, 2, THRIFT_I32, 2 + !!column->entry_count); /* encodings */
	thrift_i32(footer, 0, PARQUET_RLE);
	thrift_i32(footer, 0, chunk->encoding);
	if (column->entry_count)
		thrift_i32(footer, 0, PARQUET_PLAIN);
	thrift_list(footer, 3, THRIFT_BINARY, 1); /* path_in_schema */
	thrift_string(footer, 0, column->name);
	thrift_i32(footer, 4, CODEC_GZIP);
	thrift_i64(footer, 5, column->rows); /* num_values */
	thrift_i64(footer, 6, chunk->unpacked_size); /* total_uncompressed_size */
	thrift_i64(footer, 7, end - chunk->start); /* total_compressed_size */
	thrift_i64(footer, 9, chunk->data_start); /* data_page_offset */
	if (column->entry_count)
		thrift_i64(footer, 11, chunk->start); /* dictionary_page_offset */
	put_statistics(footer, column);
	thrift_end(footer);
	thrift_end(footer);
}

static int write_group(struct parquet *parquet)
{
	struct thrift footer = { &parquet->groups };
	uint64_t rows = parquet->columns->rows, unpacked_size = 0;

	thrift_begin(&footer, 0); /* RowGroup */
	thrift_list(&footer, 1, THRIFT_STRUCT, parquet->column_count); /* columns */
	for (unsigned int i = 0; i < parquet->column_count; i++) {
		struct chunk chunk;
		int error = write_chunk(parquet, &parquet->columns[i], &chunk);

		if (error)
			return error;
		put_chunk(&footer, &parquet->columns[i], &chunk, parquet->offset);
		unpacked_size += chunk.unpacked_size;
		parquet_column_reset(&parquet->columns[i]);
	}
	thrift_i64(&footer, 2, unpacked_size); /* total_byte_size */
	thrift_i64(&footer, 3, rows); /* num_rows */
	thrift_end(&footer);
	parquet->rows += rows;
	parquet->group_count++;
	return 0;
}

static int add_row(struct table_file *file, const struct export_row *row)
{
	struct parquet *parquet = container_of(file, struct parquet, file);
	size_t text_size = 0;

	for (unsigned int i = 0; i < row->count; i++) {
		if (parquet_column_add(&parquet->columns[i], &row->fields[i], row->text.data))
			return -ENOMEM;
		text_size += parquet->columns[i].dictionary.length;
	}
	if (parquet->columns->rows < GROUP_ROWS_MAX && text_size < GROUP_TEXT_MAX)
		return 0;
	return write_group(parquet);
}

static void put_schema(struct thrift *footer, const struct parquet *parquet)
{
	thrift_list(footer, 2, THRIFT_STRUCT, 1 + parquet->column_count); /* schema */
	thrift_begin(footer, 0); /* the SchemaElement at its root */
	thrift_string(footer, 4, "schema"); /* name */
	thrift_i32(footer, 5, parquet->column_count); /* num_children */
	thrift_end(footer);
	for (unsigned int i = 0; i < parquet->column_count; i++) {
		const struct parquet_column *column = &parquet->columns[i];

		thrift_begin(footer, 0);
		thrift_i32(footer, 1, physical_type(column));
		thrift_i32(footer, 3, REPETITION_OPTIONAL);
		thrift_string(footer, 4, column->name);
		if (column->type == FIELD_TEXT || column->type == FIELD_UNSIGNED)
			thrift_i32(footer, 6,
				   column->type == FIELD_TEXT ? CONVERTED_UTF8 : CONVERTED_UINT_64);
		thrift_end(footer);
	}
}

static int finish(struct table_file *file)
{
	struct parquet *parquet = container_of(file, struct parquet, file);
	struct thrift footer = { &parquet->header };
	int error = parquet->columns->rows ? write_group(parquet) : 0;
	uint64_t start = parquet->offset;

	if (error)
		return error;
	thrift_begin(&footer, 0); /* FileMetaData */
	thrift_i32(&footer, 1, 1); /* version */
	put_schema(&footer, parquet);
	thrift_i64(&footer, 3, parquet->rows); /* num_rows */
	thrift_list(&footer, 4, THRIFT_STRUCT, parquet->group_count); /* row_groups */
	error = write_out(parquet, footer.out) ?: write_out(parquet, &parquet->groups);
	thrift_string(&footer, 6, "iotrace version " IOTRACE_VERSION); /* created_by */
	/* column_orders: without them, readers do not trust the statistics. */
	thrift_list(&footer, 7, THRIFT_STRUCT, parquet->column_count);
	for (unsigned int i = 0; i < parquet->column_count; i++) {
		thrift_begin(&footer, 0);
		thrift_begin(&footer, 1); /* TYPE_ORDER */
		thrift_end(&footer);
		thrift_end(&footer);
	}
	thrift_end(&footer);
	buffer_add(footer.out, &(uint32_t){ htole32(parquet->offset + footer.out->length - start) },
		   sizeof(uint32_t));
	buffer_add(footer.out, MAGIC, strlen(MAGIC));
	return error ?: write_out(parquet, footer.out);
}

/* As Hive escapes them. The names come from the trace, so they could hold anything. */
static void add_path_part(struct buffer *path, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		bool plain = *c < 0x80 && (isalnum(*c) || strchr("-._", *c));

		buffer_printf(path, plain ? "%c" : "%%%02X", *c);
	}
}

/* blkparse's text has neither a run id nor a clock, so the older file may be of another trace. */
static int refuse_nameless(const char *path, const struct trace_info *info)
{
	if (*info->run_id || info->wall_start_ns || access(path, F_OK))
		return 0;
	return fail(EEXIST, "%s may be of another trace; remove it, or choose another -o", path);
}

/* A run always gets the same path, so exporting it again replaces it. */
static int create_file(struct table_file *file, const char *directory, const char *table,
		       const struct trace_info *info)
{
	struct buffer path = { 0 };
	int error;

	buffer_printf(&path, "%s/%s/host=", directory, table);
	add_path_part(&path, *info->host ? info->host : UNKNOWN_PARTITION);
	buffer_printf(&path, "/date=%s/",
		      info->wall_start_ns ? format_date(info->wall_start_ns, "%F").text :
					    UNKNOWN_PARTITION);
	error = path.failed ? out_of_memory() : outfile_make_directory(path.data);
	add_path_part(&path, info->run_id);
	if (!*info->run_id)
		buffer_printf(&path, "blktrace-%" PRIu64, info->wall_start_ns);
	buffer_printf(&path, ".parquet");
	error = error ?: path.failed ? out_of_memory() : refuse_nameless(path.data, info);
	error = error ?: outfile_open(&file->out, path.data);
	buffer_free(&path);
	return error;
}

static int open_table(struct table_file *file, const char *directory, const char *table,
		      const struct export_row *header)
{
	struct parquet *parquet = container_of(file, struct parquet, file);

	parquet->column_count = header->count;
	for (unsigned int i = 0; i < header->count; i++) {
		parquet->columns[i].name = header->fields[i].column;
		parquet->columns[i].type = header->fields[i].type;
	}
	buffer_add(&parquet->header, MAGIC, strlen(MAGIC));
	return create_file(file, directory, table, header->info) ?:
		       write_out(parquet, &parquet->header);
}

static void release(struct table_file *file)
{
	struct parquet *parquet = container_of(file, struct parquet, file);

	for (unsigned int i = 0; i < parquet->column_count; i++)
		parquet_column_free(&parquet->columns[i]);
	buffer_free(&parquet->groups);
	buffer_free(&parquet->page);
	buffer_free(&parquet->packed);
	buffer_free(&parquet->header);
}

static const struct table_format format = { sizeof(struct parquet), open_table, add_row, finish,
					    release };

const struct exporter parquet_exporter = {
	.name = "parquet",
	.summary = "the same tables, typed and small, for DuckDB and Spark",
	.needs_path = "a directory",
	.context_size = sizeof(struct table_export),
	.observer = &table_observer,
	.release = table_export_release,
	.table_format = &format,
};
