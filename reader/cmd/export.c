// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/stat.h>

#include "cmd/input.h"
#include "output/export/export.h"

#define FORMATS "csv, blktrace, fio, perfetto or libcachesim"

struct settings {
	const struct exporter *exporter;
	struct export_settings export;
};

static int set_format(void *target, const char *value)
{
	const struct exporter *const exporters[] = {
		&csv_exporter,	    &blktrace_exporter,	   &fio_exporter,
		&perfetto_exporter, &libcachesim_exporter,
	};

	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		if (!strcmp(value, exporters[i]->name)) {
			*(const struct exporter **)target = exporters[i];
			return 0;
		}
	}
	return fail(EINVAL, "there is no format '%s'; choose " FORMATS, value);
}

static const struct option_spec options[] = {
	{ 'f', "format", "FORMAT", FORMATS, set_format, offsetof(struct settings, exporter) },
	{ 'o', "output", "PATH", "A directory for csv; otherwise a file", option_string,
	  offsetof(struct settings, export.path) },
	{ 0, "layer", "LAYER", "fio: vfs or block; libcachesim: cache or block", option_string,
	  offsetof(struct settings, export.layer) },
	{ 0, "scratch", "DIR", "fio: where the files to replay on go (default PATH.scratch)",
	  option_string, offsetof(struct settings, export.scratch) },
	{ 0 },
};

static int check(const struct settings *settings, const struct command_line *line)
{
	const struct export_settings *export = &settings->export;
	const struct exporter *exporter = settings->exporter;

	if (!line->operand_count)
		return fail(EINVAL, "export needs a trace; try 'iotrace-reader %s'", line->usage);
	if (!exporter)
		return fail(EINVAL, "export needs --format; choose " FORMATS);
	if (!export->path || !*export->path)
		return fail(EINVAL, "export needs somewhere to write; add -o PATH");
	if (export->scratch && exporter != &fio_exporter)
		return fail(EINVAL, "--scratch is for --format fio alone; leave it out");
	if (export->layer && exporter != &fio_exporter && exporter != &libcachesim_exporter)
		return fail(EINVAL, "--layer is for fio and libcachesim alone; leave it out");
	return 0;
}

static int refuse_overwriting_trace(const char *path, const struct command_line *line)
{
	struct stat output, trace;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return 0;
	for (unsigned int i = 0; i < line->operand_count; i++)
		if (!stat(line->operands[i], &trace) && trace.st_dev == output.st_dev &&
		    trace.st_ino == output.st_ino)
			return fail(EINVAL, "%s is the trace itself; give -o another name", path);
	return 0;
}

int cmd_export(int argc, char **argv)
{
	struct settings settings = { 0 };
	struct input input = { 0 };
	const struct option_group groups[] = { { options, &settings },
					       { input_options, &input },
					       { 0 } };
	struct command_line line = {
		.usage = "export TRACE --format FORMAT -o PATH",
		.about = "Converts a trace for other tools:\n"
			 "  csv          vfs.csv, cache.csv, block.csv and waits.csv, for SQL\n"
			 "  blktrace     for blkparse, btt and iowatcher\n"
			 "  fio          an iolog that fio replays on scratch files\n"
			 "  perfetto     Chrome trace JSON, with flows from calls to requests\n"
			 "  libcachesim  page accesses as oracleGeneral records",
		.groups = groups,
	};
	struct observer observer = { 0 };
	int status, error;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (check(&settings, &line) || refuse_overwriting_trace(settings.export.path, &line))
		return STATUS_USAGE;
	error = settings.exporter->create(&settings.export, &observer);
	if (error)
		return error == -EINVAL ? STATUS_USAGE : STATUS_ERROR;
	status = input_replay(&input, line.operands, line.operand_count, &observer, 1);
	settings.exporter->destroy(observer.context);
	return status;
}
