// SPDX-License-Identifier: GPL-2.0
#include "output/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/message.h"
#include "util/outfile.h"

/* One series, while one metric is being written. */
struct lines {
	FILE *out;
	const char *name;
	const struct series *series;
	struct usage **rows; /* its devices, in order of name */
	size_t row_count;
};

/* A value must be valid UTF-8, so it is escaped as in every table, and then for the format. */
static void put_label(FILE *out, const char *separator, const char *name, const char *value)
{
	char escaped[ESCAPED_SIZE(IOTRACE_TEXT_MAX)];

	escape_text(escaped, value);
	fprintf(out, "%s%s=\"", separator, name);
	for (const char *c = escaped; *c; c++) {
		if (*c == '\\' || *c == '"')
			putc_unlocked('\\', out);
		putc_unlocked(*c, out);
	}
	putc_unlocked('"', out);
}

/* @labels are names and values in turn, up to a NULL. */
static void begin_line(const struct lines *lines, const char *suffix, const char *const *labels)
{
	fprintf(lines->out, "%s%s", lines->name, suffix);
	put_label(lines->out, "{", "comm", lines->series->comm);
	put_label(lines->out, ",", "cgroup", lines->series->cgroup);
	for (; *labels; labels += 2)
		put_label(lines->out, ",", labels[0], labels[1]);
	fputs("} ", lines->out);
}

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_LABELS ((const char *const[]){ NULL })

/* Most processes do few kinds of thing, so a counter appears only once it is more than 0. */
static void put_count(const struct lines *lines, const char *const *labels, uint64_t count)
{
	if (!count)
		return;
	begin_line(lines, "", labels);
	fprintf(lines->out, "%" PRIu64 "\n", count);
}

static void put_seconds(FILE *out, uint64_t ns)
{
	fprintf(out, "%" PRIu64 ".%09u\n", (uint64_t)(ns / NSEC_PER_SEC),
		(unsigned int)(ns % NSEC_PER_SEC));
}

static uint64_t total(const struct lines *lines, enum usage_counter counter)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < lines->row_count; i++)
		sum += lines->rows[i]->counters[counter];
	return sum;
}

static const char *device_name(const struct usage *row)
{
	return row->group.name ?: "[unknown]";
}

static void put_disk_bytes(const struct lines *lines)
{
	uint64_t read = 0, written = 0;

	for (size_t i = 0; i < lines->row_count; i++) {
		const char *device = device_name(lines->rows[i]);

		read += lines->rows[i]->counters[USAGE_DISK_READ_BYTES];
		written += lines->rows[i]->counters[USAGE_DISK_WRITE_BYTES];
		/* A disk can come back under its name with another number, and a line must be unique. */
		if (i + 1 < lines->row_count && !strcmp(device, device_name(lines->rows[i + 1])))
			continue;
		put_count(lines, LABELS("device", device, "direction", "read"), read);
		put_count(lines, LABELS("device", device, "direction", "write"), written);
		read = 0;
		written = 0;
	}
}

static void put_calls(const struct lines *lines)
{
	put_count(lines, NO_LABELS, total(lines, USAGE_CALLS));
}

static void put_fsyncs(const struct lines *lines)
{
	put_count(lines, NO_LABELS, total(lines, USAGE_FSYNCS));
}

static void put_call_bytes(const struct lines *lines)
{
	put_count(lines, LABELS("direction", "read"), total(lines, USAGE_READ_BYTES));
	put_count(lines, LABELS("direction", "write"), total(lines, USAGE_WRITE_BYTES));
}

static void put_cache_pages(const struct lines *lines)
{
	put_count(lines, LABELS("outcome", "hit"), total(lines, USAGE_HIT_PAGES));
	put_count(lines, LABELS("outcome", "miss"), total(lines, USAGE_MISS_PAGES));
	put_count(lines, LABELS("outcome", "readahead_unused"), total(lines, USAGE_UNUSED_PAGES));
}

static void put_waits(const struct lines *lines)
{
	for (int reason = 0; reason < REASONS; reason++) {
		if (!lines->series->reason_ns[reason])
			continue;
		begin_line(lines, "", LABELS("reason", wait_reason_name(reason)));
		put_seconds(lines->out, lines->series->reason_ns[reason]);
	}
}

static void put_durations(const struct lines *lines)
{
	uint64_t count = 0;

	if (!total(lines, USAGE_CALLS))
		return;
	for (int bucket = 0; bucket <= METRICS_BUCKETS; bucket++) {
		char bound[16] = "+Inf";

		if (bucket < METRICS_BUCKETS)
			snprintf(bound, sizeof(bound), "%g", metrics_bucket_ns[bucket] / 1e9);
		count += lines->series->durations[bucket];
		begin_line(lines, "_bucket", LABELS("le", bound));
		fprintf(lines->out, "%" PRIu64 "\n", count);
	}
	begin_line(lines, "_sum", NO_LABELS);
	put_seconds(lines->out, lines->series->duration_ns);
	begin_line(lines, "_count", NO_LABELS);
	fprintf(lines->out, "%" PRIu64 "\n", count);
}

static const struct family {
	const char *name, *type, *help;
	void (*put)(const struct lines *lines);
} families[] = {
	{ "iotrace_disk_bytes_total", "counter",
	  "Bytes of disk requests, by the process that caused them.", put_disk_bytes },
	{ "iotrace_calls_total", "counter", "Calls on files.", put_calls },
	{ "iotrace_fsyncs_total", "counter", "Calls of fsync and its like.", put_fsyncs },
	{ "iotrace_call_bytes_total", "counter", "Bytes that reads and writes moved.",
	  put_call_bytes },
	{ "iotrace_call_duration_seconds", "histogram", "How long calls on files took.",
	  put_durations },
	{ "iotrace_wait_seconds_total", "counter", "Time in calls and faults, by what took it.",
	  put_waits },
	{ "iotrace_cache_pages_total", "counter", "Pages read through the page cache.",
	  put_cache_pages },
};

static void put_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static int by_device_name(const void *a, const void *b)
{
	return strcmp(device_name(*(struct usage *const *)a),
		      device_name(*(struct usage *const *)b));
}

static int put_family(FILE *out, const struct family *family, struct metrics *metrics)
{
	put_heading(out, family->name, family->type, family->help);
	for (size_t i = 0; i < metrics->count; i++) {
		struct series *series = metrics->series[i];
		struct lines lines = { out, family->name, series };

		lines.rows = usage_rows(&series->by_device.tables[GROUP_DEVICE], &lines.row_count);
		if (!lines.rows)
			return -ENOMEM;
		qsort(lines.rows, lines.row_count, sizeof(struct usage *), by_device_name);
		family->put(&lines);
		free(lines.rows);
	}
	return 0;
}

static void put_plain(FILE *out, const char *name, const char *type, const char *help,
		      uint64_t value)
{
	put_heading(out, name, type, help);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

int prometheus_write(const char *path, struct metrics *metrics, bool recording)
{
	struct outfile file = { 0 };
	int error = outfile_open(&file, path);

	if (error)
		return error;
	for (size_t i = 0; !error && i < ARRAY_SIZE(families); i++)
		error = put_family(file.stream, &families[i], metrics);
	put_plain(file.stream, "iotrace_lost_events_total", "counter",
		  "Events that the other metrics lack.", metrics->lost);
	put_plain(file.stream, "iotrace_failed_hooks", "gauge",
		  "Hooks whose events the other metrics lack.", metrics->info.failed_hooks);
	put_plain(file.stream, "iotrace_series_full", "gauge",
		  "Whether new processes are being counted as [others].", metrics->overflowed);
	put_plain(file.stream, "iotrace_recording", "gauge",
		  "Whether the recording was going on when this was written.", recording);
	error = error ?: outfile_commit(&file);
	outfile_discard(&file);
	return error;
}
