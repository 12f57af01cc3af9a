// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cmd/input.h"
#include "output/report/report.h"
#include "util/outfile.h"

/* The build leaves the page out when dygraphs is missing. */
#pragma weak report_print_html

#define BRIEF_ROWS 5
#define TEXT_ROWS 10
#define HTML_ROWS 100
#define CHART_BINS 1000
#define SLOWEST_SHOWN 10
#define NEVER UINT32_MAX

struct settings {
	bool json, brief;
	const char *html;
	uint64_t rows; /* 0 for each form's default */
	enum usage_order order;
	unsigned int grouping;
	unsigned int fail_on; /* the mildest severity that fails, or NEVER */
};

struct analyses {
	struct summary *summary;
	struct timeline *timeline;
	struct heat heat;
	struct slowest *slowest;
};

static const struct option_values severities = {
	"--fail-on %s: choose warning, or note for any finding",
	.words = { [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note" }
};
static const struct option_values orders = { "--sort %s: choose wait, disk, bytes, calls or misses",
					     .words = { [BY_WAIT] = "wait",
							[BY_DISK] = "disk",
							[BY_BYTES] = "bytes",
							[BY_CALLS] = "calls",
							[BY_MISSES] = "misses" } };

static const struct option_spec options[] = {
	{ 0, "json", NULL, "Print JSON in place of text", option_flag,
	  offsetof(struct settings, json) },
	{ 0, "brief", NULL, "Print only the findings, where the time went, and the leading rows",
	  option_flag, offsetof(struct settings, brief) },
	{ 0, "html", "FILE", "Also write one page with charts, which works offline", option_string,
	  offsetof(struct settings, html) },
	{ 0, "by", "KEY", "Lead with a row for each thread, program, path, directory, extension...",
	  option_grouping, offsetof(struct settings, grouping) },
	{ 'n', "count", "N",
	  "Processes, files and other groups to list (text 10, HTML 100, JSON all)", NULL,
	  offsetof(struct settings, rows), &row_counts },
	{ 0, "sort", "KEY", "Rank them by wait, disk, bytes, calls or misses alone", NULL,
	  offsetof(struct settings, order), &orders },
	{ 0, "fail-on", "SEVERITY",
	  "Exit with status 4 if there is a warning, or with note any finding", NULL,
	  offsetof(struct settings, fail_on), &severities },
	{ 0 },
};

static int write_page(const struct settings *settings, const struct analyses *analyses)
{
	struct report report = { analyses->summary, settings->order, settings->rows ?: HTML_ROWS };
	struct outfile file = { 0 };
	int error = report_build(&report);

	if (!error)
		error = outfile_open(&file, settings->html);
	if (!error)
		error = report_print_html(&report, analyses->timeline, &analyses->heat,
					  analyses->slowest, file.stream);
	if (!error)
		error = outfile_commit(&file);
	outfile_discard(&file);
	report_free(&report);
	return error;
}

static int print_report(const struct settings *settings, const struct analyses *analyses)
{
	size_t rows = settings->json ? SIZE_MAX : TEXT_ROWS;
	struct report report = { analyses->summary, settings->order,
				 settings->rows		 ?:
					 settings->brief ? BRIEF_ROWS :
							   rows,
				 settings->brief };
	int error = report_build(&report);

	if (!error)
		error = (settings->json ? report_print_json : report_print_text)(&report, stdout);
	report_free(&report);
	return error;
}

/* An archive that was made from blktrace data may have been filtered, so it needs the whole join. */
static int fit_summary(void *context, const struct trace_info *info)
{
	struct observer *observer = context;

	*observer = summary_observer(observer->context, info->imported);
	return 0;
}

static int judge(const struct settings *settings, const struct summary *summary, int status)
{
	struct findings findings = { 0 };

	if (findings_collect(&findings, summary))
		status = STATUS_ERROR;
	for (size_t i = 0; status != STATUS_ERROR && i < findings.count; i++)
		if (findings.list[i].severity <= settings->fail_on)
			status = STATUS_FINDING;
	findings_free(&findings);
	return status;
}

static int run(const struct settings *settings, struct input *input,
	       const struct command_line *line, struct analyses *analyses)
{
	static const struct slowest_query query = { .limit = SLOWEST_SHOWN };
	struct observer observers[4];
	unsigned int count = 0;
	int status;

	analyses->summary = summary_create(&input->selection, settings->grouping);
	if (!analyses->summary)
		return STATUS_ERROR;
	observers[count++].context = analyses->summary;
	if (settings->html) {
		analyses->timeline = timeline_create(TIMELINE_BY_DIRECTION, CHART_BINS);
		analyses->slowest = slowest_create(&query);
		if (!analyses->timeline || !analyses->slowest)
			return STATUS_ERROR;
		observers[count++] = timeline_observer(analyses->timeline);
		observers[count++] = heat_observer(&analyses->heat);
		observers[count++] = slowest_observer(analyses->slowest);
	}
	input->prepare = fit_summary;
	input->prepare_context = &observers[0];
	status = input_replay(input, line->operands, line->operand_count, observers, count);
	input->prepare_context = NULL;
	if (!is_done(status))
		return status;
	if (settings->fail_on != NEVER)
		status = judge(settings, analyses->summary, status);
	if (settings->html && write_page(settings, analyses))
		return STATUS_ERROR;
	/* The page has taken standard output. */
	if (settings->html && !strcmp(settings->html, "-"))
		return status;
	return print_report(settings, analyses) ? STATUS_ERROR : status;
}

int cmd_report(int argc, char **argv)
{
	struct settings settings = { .order = USAGE_ORDERS, .fail_on = NEVER };
	struct analyses analyses = { 0 };
	struct input input = { 0 };
	struct command_line line = {
		.usage = "report TRACE [--by KEY] [--json] [--html FILE]",
		.about =
			"Explains a trace, or blktrace data: first what is worth knowing, then the processes\n"
			"and files behind the I/O, the page cache, and btt's tables for each device.",
		.groups = { { options, &settings }, { input_options, &input } },
		.needs_trace = true,
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (settings.html && !report_print_html) {
		error_line("this build cannot write HTML; install libjs-dygraphs, and build again");
		return STATUS_ERROR;
	}
	status = run(&settings, &input, &line, &analyses);
	slowest_destroy(analyses.slowest);
	timeline_destroy(analyses.timeline);
	heat_free(&analyses.heat);
	summary_destroy(analyses.summary);
	return status;
}
