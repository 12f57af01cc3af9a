// SPDX-License-Identifier: GPL-2.0
/* One page that needs nothing else. Names go into it as text, or as strings in JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/report/report.h"
#include "output/slow/slow.h"
#include "report_assets.h"
#include "util/escape.h"
#include "util/message.h"

#define REQUESTS_PER_POINT 32
#define POINTS_MIN 60

struct page {
	FILE *out;
	bool failed; /* for want of memory */
};

static void put_markup_free(struct page *page, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(page->out, "&#%d;", *text);
		else
			fputc(*text, page->out);
	}
}

static void put_text(struct page *page, const char *before, const char *raw, const char *after)
{
	fputs(before, page->out);
	while (*raw)
		put_markup_free(page, escape_next(&raw).text);
	fputs(after, page->out);
}

static void put_buffer(struct page *page, const char *before, struct buffer *text,
		       const char *after)
{
	page->failed |= text->failed;
	if (text->length)
		put_text(page, before, text->data, after);
	buffer_free(text);
}

static void put_link(struct page *page, const struct finding *finding, const struct heat *heat)
{
	uint32_t pid = finding->victim.pid ?: finding->device ? 0 : finding->cause.pid;

	if (pid && heat->count)
		fprintf(page->out, " <a href=\"#calls\" data-pid=\"%u\">See these calls</a>", pid);
	else if (finding->device)
		fputs(" <a href=\"#load\">See the device</a>", page->out);
	else if (finding->cause.name)
		fputs(" <a href=\"#processes\">See the processes</a>", page->out);
}

static void put_findings(struct page *page, const struct report *report, const struct heat *heat)
{
	fputs("<section id=\"findings\"><h2>Findings</h2>\n", page->out);
	if (!report->findings.count)
		put_text(page, "<p>", report_when_nothing_found(report), "</p>\n");
	for (size_t i = 0; i < report->findings.count; i++) {
		const struct finding *finding = &report->findings.list[i];
		const char *severity = severity_name(finding->severity);
		struct buffer culprit = { 0 };

		fprintf(page->out, "<article class=\"%s\" data-id=\"%s\"><h3><span>%s</span> ",
			severity, finding->id, severity);
		put_text(page, "", finding->title, "</h3><dl>");
		put_text(page, "<dt>Evidence</dt><dd>", finding->evidence, "");
		put_link(page, finding, heat);
		fputs("</dd>", page->out);
		report_describe_culprit(finding, &culprit);
		put_buffer(page, "<dt>Behind it</dt><dd>", &culprit, "</dd>");
		put_text(page, "<dt>Next step</dt><dd>", finding->next_step,
			 "</dd></dl></article>\n");
	}
	fputs("</section>\n", page->out);
}

static void put_cell(struct page *page, const struct cell *cell, enum unit unit)
{
	if (unit == UNIT_TEXT)
		put_text(page, "<td class=\"name\">", cell->known ? cell->text : "-", "</td>");
	else if (!cell->known)
		fputs("<td>-</td>", page->out);
	else
		fprintf(page->out, "<td data-value=\"%.17g\">%s</td>",
			unit_is_real(unit) ? cell->real : cell->whole,
			cell_format(cell, unit).text);
}

static void put_table(struct page *page, const struct table *table)
{
	const struct table_spec *spec = &table->spec;
	bool folded = spec->shape >= TABLE_DEVICE_MAP ||
		      (spec->shape == TABLE_DEVICE_ROW && strcmp(spec->key, "load"));

	fprintf(page->out, "<section id=\"%s\">%s<h2>%s</h2>%s\n", spec->key,
		folded ? "<details><summary>" : "", spec->title, folded ? "</summary>" : "");
	if (spec->note)
		put_text(page, "<p>", spec->note, "</p>\n");
	fputs("<div class=\"table\"><table><thead><tr>", page->out);
	for (size_t i = 0; i < table->column_count; i++)
		if (column_is_shown(table, i))
			fprintf(page->out, "<th%s><button>%s</button></th>",
				table->columns[i].unit == UNIT_TEXT ? " class=\"name\"" : "",
				table->columns[i].title);
	fputs("</tr></thead><tbody>\n", page->out);
	for (size_t row = 0; row < table->row_count; row++) {
		if (table->rows[row].hidden)
			continue;
		fputs("<tr>", page->out);
		for (size_t i = 0; i < table->column_count; i++)
			if (column_is_shown(table, i))
				put_cell(page, &table->rows[row].cells[i], table->columns[i].unit);
		fputs("</tr>\n", page->out);
	}
	fputs("</tbody></table></div>\n", page->out);
	if (table->left_out)
		fprintf(page->out, "<p>and %s more: -n shows them</p>\n",
			format_count(table->left_out).text);
	fputs(folded ? "</details></section>\n" : "</section>\n", page->out);
}

static void put_tables(struct page *page, const struct report *report, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (table_is_shown(&report->tables[i]))
			put_table(page, &report->tables[i]);
}

/* As the slow command prints them. */
static void put_slowest(struct page *page, const struct slowest *slowest)
{
	char *text = NULL;
	size_t length;
	FILE *memory = open_memstream(&text, &length);

	if (!memory) {
		page->failed = true;
		return;
	}
	slow_print_text(slowest, memory);
	page->failed |= !!fclose(memory);
	fputs("<section id=\"slowest\"><details><summary><h2>Slowest operations in full</h2></summary><pre>",
	      page->out);
	put_markup_free(page, text ?: "");
	fputs("</pre></details></section>\n", page->out);
	free(text);
}

static void put_number(struct page *page, double value)
{
	if (isfinite(value))
		fprintf(page->out, ",%.6g", value);
	else
		fputs(",null", page->out);
}

/* How many bins make a point: with too few requests in each, a chart is all spikes. */
static unsigned int bins_per_point(const struct timeline *timeline)
{
	uint64_t requests = 0, group;

	for (unsigned int series = 0; series < timeline->series_count; series++)
		requests += timeline->series[series].total.requests;
	group = requests ? timeline->bin_count * REQUESTS_PER_POINT / requests : 1;
	return MAX(MIN(group, timeline->bin_count / POINTS_MIN), 1);
}

/* Its time, whether it is lossy, then each metric for reads, writes, all, and the left out. */
static void put_point(struct page *page, const struct timeline *timeline, unsigned int first,
		      unsigned int count)
{
	static const enum timeline_metric metrics[] = {
		TIMELINE_THROUGHPUT,  TIMELINE_IOPS,  TIMELINE_LATENCY,
		TIMELINE_QUEUE_DEPTH, TIMELINE_SEEKS, TIMELINE_HIT_RATIO,
	};
	struct timeline wider = *timeline;
	struct timeline_bin sums[4] = { 0 };
	bool lossy = false;

	wider.bin_ns *= count;
	for (unsigned int i = first; i < first + count; i++) {
		timeline_bin_add(&sums[0], &timeline->series[TIMELINE_READ].bins[i]);
		timeline_bin_add(&sums[1], &timeline->series[TIMELINE_WRITE].bins[i]);
		for (unsigned int series = 0; series < timeline->series_count; series++)
			timeline_bin_add(&sums[2], &timeline->series[series].bins[i]);
		timeline_bin_add(&sums[3], &timeline->series[TIMELINE_LEFT_OUT].bins[i]);
		lossy |= timeline->lossy[i];
	}
	fprintf(page->out, "[%.9f,%d",
		(double)(timeline->first_ns + first * timeline->bin_ns) / NSEC_PER_SEC, lossy);
	for (size_t metric = 0; metric < ARRAY_SIZE(metrics); metric++)
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			put_number(page, timeline_value(&wider, &sums[i], metrics[metric]));
	fputs("],\n", page->out);
}

static void put_bins(struct page *page, const struct timeline *timeline)
{
	unsigned int group = bins_per_point(timeline);

	fputs("const bins = [\n", page->out);
	for (unsigned int i = 0; i < timeline->bin_count; i += group)
		put_point(page, timeline, i, MIN(group, timeline->bin_count - i));
	fprintf(page->out, "];\nconst binSeconds = %.9f;\n",
		(double)(group * timeline->bin_ns) / NSEC_PER_SEC);
}

static void put_curve(struct page *page, const struct summary *summary)
{
	struct miss_point points[MISS_CURVE_SIZES];
	unsigned int count = miss_curve_points(&summary->miss_curve, points);

	fputs("const missCurve = [", page->out);
	for (unsigned int i = 0; i < count; i++)
		fprintf(page->out, "[%" PRIu64 ",%.4f],", points[i].pages * summary->info.page_size,
			100 * points[i].miss_ratio);
	fputs("];\n", page->out);
}

static void put_head(struct page *page, const struct report *report)
{
	struct buffer trace = { 0 };

	fprintf(page->out,
		"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>iotrace report</title>\n<style>\n%s\n%s</style></head>\n<body><h1>iotrace report</h1>\n",
		asset_dygraph_css, asset_report_page_css);
	report_describe_trace(report->summary, &trace);
	put_buffer(page, "<p>", &trace, "</p>\n<nav></nav>\n");
}

static void put_calls_section(struct page *page, const struct heat *heat)
{
	static const char *const tables[] = { "reasons", "blame", "processes", "files", "slow" };

	fprintf(page->out,
		"<section id=\"calls\"><h2>Calls</h2><p>Each counts when it began, in bins of %s. Click a cell or drag over a span to narrow the tables; or use the arrow keys, with Shift to widen and Escape to clear.</p>\n"
		"<div class=\"charts\"></div><p class=\"choice\"><span id=\"choice\" aria-live=\"polite\"></span> <button id=\"show-all\">Show all</button></p><div class=\"tables\">",
		format_duration(heat->bin_ns).text);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		fprintf(page->out, "<div class=\"narrowed\" id=\"narrowed-%s\"></div>", tables[i]);
	fputs("</div></section>\n", page->out);
}

/* With no '<' in it, no name can end the script. It frees @json, and gives null for nothing. */
static void put_constant(struct page *page, const char *name, struct buffer *json)
{
	page->failed |= json->failed;
	fprintf(page->out, "const %s = %s", name, json->length ? "" : "null");
	for (size_t i = 0; i < json->length; i++) {
		if (json->data[i] == '<')
			fputs("\\u003c", page->out);
		else
			fputc(json->data[i], page->out);
	}
	fputs(";\n", page->out);
	buffer_free(json);
}

static void put_calls_data(struct page *page, const struct summary *summary,
			   const struct heat *heat)
{
	struct buffer text = { 0 };
	struct json_writer json = { .out = &text, .flat_depth = 1 };

	if (heat->count)
		page->failed |= !!report_put_calls(&json, summary, heat);
	put_constant(page, "calls", &text);
	fprintf(page->out, "const wallStart = %.6f;\n",
		(double)summary->info.wall_start_ns / NSEC_PER_SEC);
	if (summary->stack_times.rows.count)
		page->failed |= !!report_put_flames(&json, &summary->stack_times);
	put_constant(page, "flames", &text);
}

int report_print_html(const struct report *report, const struct timeline *timeline,
		      const struct heat *heat, const struct slowest *slowest, FILE *out)
{
	struct page page = { .out = out };

	put_head(&page, report);
	put_findings(&page, report, heat);
	if (heat->count)
		put_calls_section(&page, heat);
	if (timeline->bin_count)
		fputs("<section id=\"timeline\"><h2>Disks and cache over time</h2><p>Drag to zoom every chart, shift-drag to pan, double-click to reset.</p><div class=\"charts\"></div></section>\n",
		      out);
	if (report->summary->stack_times.rows.count)
		fputs("<section id=\"flames\"><h2>Flame graph</h2><p>The time in calls whose stack was taken: the program, its functions, and last the reason. Click a box to zoom; or use the arrow keys, Enter and Escape.</p><p class=\"choice\" aria-live=\"polite\"></p><div class=\"flames\"></div></section>\n",
		      out);
	put_tables(&page, report, report->leading_count, report->table_count);
	put_slowest(&page, slowest);
	fprintf(out, "<script>\n%s\n</script>\n<script>\n", asset_dygraph_js);
	put_bins(&page, timeline);
	put_curve(&page, report->summary);
	put_calls_data(&page, report->summary, heat);
	fprintf(out, "%s%s%s</script>\n</body></html>\n", asset_report_page_js,
		asset_report_calls_js, asset_report_flames_js);
	return page.failed ? out_of_memory() : 0;
}
