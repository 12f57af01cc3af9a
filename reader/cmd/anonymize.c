// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "cmd/input.h"
#include "run/directory.h"
#include "run/run.h"
#include "trace/anonymize/anonymize.h"

struct copy {
	const char *directory_name, *key_file;
	struct input input;
	struct pseudonym_key key;
	struct buffer original_manifest;
	/* For a trace with no manifest, what can be told without one. */
	struct capture_options capture;
	struct output_options output;
	struct hook_states hooks;
	int directory;
	struct run run;
	uint64_t end_ns;
};

static const struct option_spec options[] = {
	{ 'o', "output", "DIR", "Make the new run directory here", option_string,
	  offsetof(struct copy, directory_name) },
	{ 0, "key-file", "FILE", "Hash with this key, so that names match across traces",
	  option_string, offsetof(struct copy, key_file) },
	{ 0 },
};

static int on_begin(void *context, const struct trace_info *info)
{
	struct copy *copy = context;
	const struct manifest manifest = {
		.capture = &copy->capture,
		.output = &copy->output,
		.hooks = &copy->hooks,
	};

	copy->capture.layers = info->layers;
	copy->capture.options = info->options;
	copy->output.join_limit = info->join_limit;
	copy->directory = directory_open(copy->directory_name);
	if (copy->directory < 0)
		return copy->directory;
	return run_open(&copy->run,
			&(struct run_setup){ .parent = copy->directory,
					     .parent_name = copy->directory_name,
					     .key = &copy->key,
					     .original_manifest = &copy->original_manifest },
			info, &manifest);
}

static int on_record(void *context, unsigned int cpu, const struct iotrace_record *record)
{
	struct copy *copy = context;

	if (record->type != IOTRACE_END)
		return run_add(&copy->run, cpu, record);
	/* run_finish() writes its own. */
	copy->end_ns = record->time;
	return 0;
}

static int finish(struct copy *copy, int status)
{
	struct run *run = &copy->run;

	if (status == STATUS_OK ? run_finish(run, copy->end_ns, "end_of_input") :
				  run_leave_cut(run, "cut_input"))
		return STATUS_ERROR;
	notice("Wrote %s", run->path);
	return warn_unless_whole(model_totals(run->model), &run->info, false) ? status :
										STATUS_NOT_WHOLE;
}

static int make_copy(struct copy *copy, const struct command_line *line)
{
	const struct record_sink writer = { copy, on_begin, on_record };
	struct anonymizer *anonymizer = anonymizer_create(&copy->key, &writer);
	struct record_sink sink;
	int status;

	if (!anonymizer)
		return STATUS_ERROR;
	sink = anonymizer_sink(anonymizer);
	/* Its counts are those of the whole trace. */
	if (selection_is_everything(&copy->input.selection))
		copy->input.source.manifest = &copy->original_manifest;
	status = input_narrowed(&copy->input, line->operands, line->operand_count, &sink);
	anonymizer_destroy(anonymizer);
	return is_done(status) ? finish(copy, status) : status;
}

int cmd_anonymize(int argc, char **argv)
{
	struct copy copy = { .directory = -1, .run = { .directory = -1, .archive_fd = -1 } };
	struct command_line line = {
		.usage = "anonymize TRACE -o DIR [--key-file FILE]",
		.about =
			"Copies a trace with a keyed hash for every name: files, processes, cgroups,\n"
			"devices, host, boot id and recorded options. Analysis gives the same figures.",
		.groups = { { options, &copy }, { input_options, &copy.input } },
	};
	int status;

	if (!command_parse(&line, argc, argv, &status))
		return status;
	if (!copy.directory_name || !*copy.directory_name) {
		error_line("anonymize needs somewhere to write; add -o DIR");
		return STATUS_USAGE;
	}
	status = pseudonym_key_load(&copy.key, copy.key_file) ? STATUS_ERROR :
								make_copy(&copy, &line);
	/* Part of a copy would pass for the directory's newest run. */
	if (!is_done(status) && copy.run.directory >= 0)
		directory_remove_run(copy.directory, copy.directory_name, &copy.run.info);
	run_close(&copy.run);
	if (copy.directory >= 0)
		close(copy.directory);
	buffer_free(&copy.original_manifest);
	return status;
}
