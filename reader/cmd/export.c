// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "cmd/input.h"
#include "output/export/export.h"

static const struct exporter *const exporters[] = {
	&csv_exporter,	    &parquet_exporter,	   &blktrace_exporter, &fio_exporter,
	&perfetto_exporter, &libcachesim_exporter, &folded_exporter,
};

static const char *format_names(void)
{
	static char names[32 * ARRAY_SIZE(exporters)];
	char *end = names;

	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), exporters[i]->name);
	return names;
}

static int set_format(void *target, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		if (!strcmp(value, exporters[i]->name)) {
			*(const struct exporter **)target = exporters[i];
			return 0;
		}
	}
	return fail(EINVAL, "there is no format '%s'; choose %s", value, format_names());
}

static const struct option_spec options[] = {
	{ 'f', "format", "FORMAT", "One of those above", set_format,
	  offsetof(struct export_job, exporter) },
	{ 'o', "output", "PATH", "A directory for tables; otherwise a file", option_string,
	  offsetof(struct export_job, path) },
	{ 0, "layer", "LAYER", "fio: vfs or block; libcachesim: cache or block", option_string,
	  offsetof(struct export_job, layer) },
	{ 0, "scratch", "DIR", "fio: where the files to replay on go (default PATH.scratch)",
	  option_string, offsetof(struct export_job, scratch) },
	{ 0 },
};

static int check(const struct export_job *job)
{
	const struct exporter *format = job->exporter;

	if (!format)
		return fail(EINVAL, "export needs --format; choose %s", format_names());
	if (!job->path || !*job->path)
		return fail(EINVAL, "export needs somewhere to write; add -o PATH");
	if (format->needs_path && !strcmp(job->path, "-"))
		return fail(EINVAL, "%s output cannot go to a pipe; give -o %s", format->name,
			    format->needs_path);
	if ((job->scratch && !format->takes_scratch) || (job->layer && !format->layers[0]))
		return fail(EINVAL, "--format %s takes no %s; leave it out", format->name,
			    job->scratch && !format->takes_scratch ? "--scratch" : "--layer");
	if (job->layer && strcmp(job->layer, format->layers[0]) &&
	    strcmp(job->layer, format->layers[1]))
		return fail(EINVAL, "--layer %s: %s takes %s or %s", job->layer, format->name,
			    format->layers[0], format->layers[1]);
	return 0;
}

int cmd_export(int argc, char **argv)
{
	char about[128 * ARRAY_SIZE(exporters)] = "Converts a trace for other tools:";
	struct export_job job = { 0 };
	struct input input = { .mentions_filters = true };
	struct command_line line = {
		.usage = "export TRACE --format FORMAT -o PATH",
		.about = about,
		.groups = { { options, &job }, { input_options, &input } },
		.needs_trace = true,
	};
	struct observer observer;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++)
		snprintf(strchr(about, '\0'), sizeof(about) - strlen(about), "\n  %-12s %s",
			 exporters[i]->name, exporters[i]->summary);
	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (check(&job))
		return STATUS_USAGE;
	if (export_start(&job, &observer))
		return STATUS_ERROR;
	status = input_replay(&input, line.operands, line.operand_count, &observer, 1);
	export_stop(&observer);
	return status;
}
