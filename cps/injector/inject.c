// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "inject.h"
#include "rewrite.h"
#include "target_file.h"

struct job {
	const struct inject_options *options;
	size_t functions, skipped, files, failed_files;
	int error;
	struct text next_steps;
	/* Of the directory in hand. */
	const char **names;
	size_t name_count;
	bool attached;
	int attach_error;
};

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void print_function(const char *path, const struct function *function, const char *verb,
			   const char *reason)
{
	const struct token *name = function->declarator.name;
	const struct token *argument = function->declarator.macro_argument;

	printf("%s:%u: %s ", path, function->line, verb);
	if (name)
		printf("%.*s", (int)name->length, name->text);
	else
		printf("a block");
	if (argument)
		printf("(%.*s)", (int)argument->length, argument->text);
	printf("%s%s\n", reason ? ": " : "", reason ?: "");
}

static void report_insertion(struct job *job, const char *path, const struct rewrite *rewrite)
{
	const struct outline *outline = &rewrite->outline;
	size_t skipped = outline->count - rewrite->functions;

	for (size_t i = 0; i < outline->count; i++) {
		const struct function *function = &outline->functions[i];

		if (function->skipped)
			print_function(path, function, "skipped", function->skipped);
		else if (function->declarator.hidden)
			print_function(path, function, "instrumented, but not every argument of",
				       function->declarator.hidden);
		else if (job->options->verbose)
			print_function(path, function, "instrumented", NULL);
	}
	printf("%s: %zu function%s instrumented, %zu skipped\n", path, rewrite->functions,
	       plural(rewrite->functions), skipped);
	job->skipped += skipped;
}

static void report_removal(const char *path, const struct rewrite *rewrite)
{
	printf("%s: %zu function%s restored\n", path, rewrite->functions,
	       plural(rewrite->functions));
	if (rewrite->header_needed_at)
		complain(0,
			 "warning: %s:%u: your own code here uses " HEADER_NAME
			 ": delete it, or inject again",
			 path, rewrite->header_needed_at);
}

/* Before the first source is changed, so that whatever fails, what is there builds. */
static int attach_once(struct job *job, const char *directory)
{
	if (!job->attached && !job->options->dry_run)
		job->attach_error = build_attach(directory);
	job->attached = true;
	return job->attach_error;
}

static int rewrite_file(struct job *job, const struct source *source)
{
	bool remove = job->options->remove;
	struct rewrite rewrite;
	struct text text;
	int ret = file_read(source->path, &text);

	if (ret)
		return ret == -ENOENT ? file_error(source->path, "open it") : ret;

	ret = remove ? remove_macros(&text, &rewrite) : insert_macros(&text, &rewrite);
	if (ret == -EINVAL)
		complain(ret, "%s:%u: %s; the file is left untouched", source->path,
			 rewrite.error.line, rewrite.error.reason);
	else if (ret)
		complain(ret, "%s: out of memory", source->path);
	else if (!remove && rewrite.functions)
		ret = attach_once(job, source->directory);
	if (!ret && !job->options->dry_run)
		ret = file_replace(source->path, &rewrite.result);

	if (!ret) {
		if (remove)
			report_removal(source->path, &rewrite);
		else
			report_insertion(job, source->path, &rewrite);
		job->functions += rewrite.functions;
		job->files += rewrite.functions > 0;
		if (remove || rewrite.functions)
			job->names[job->name_count++] = path_name(source->path);
	}
	rewrite_free(&rewrite);
	text_free(&text);
	return ret;
}

/* For pasting into a shell. */
static void add_quoted(struct text *text, const char *path)
{
	bool plain = !path[strcspn(path, " \t\n'\"\\$`&|;<>()*?[]{}#!~")];

	text_add_string(text, plain ? "" : "'");
	for (; *path; path++)
		if (*path == '\'')
			text_add_string(text, "'\\''");
		else
			text_add(text, path, 1);
	text_add_string(text, plain ? "" : "'");
}

static void add_step(struct text *steps, const char *before, const char *path, const char *after)
{
	text_printf(steps, "    %s", before);
	add_quoted(steps, path);
	text_printf(steps, "%s\n", after);
}

static void describe_next_steps(struct text *steps, const char *directory)
{
	const char *kdir = getenv("KDIR");
	struct path root;

	if (find_kernel_tree(directory, &root)) {
		text_add_string(
			steps,
			"Build the kernel as usual. Unless it is built in, the runtime is:\n");
		add_step(steps, "", root.text, "/lib/" RUNTIME_DIRECTORY "/cps.ko");
	} else if (find_builder(directory, &root)) {
		text_add_string(
			steps, "Build cps.ko and the driver, and load them as root:\n    make -C ");
		if (kdir && *kdir)
			add_quoted(steps, kdir);
		else
			text_add_string(steps, "/lib/modules/$(uname -r)/build");
		text_add_string(steps, " M=");
		add_quoted(steps, root.text);
		text_add_string(steps, " modules\n");
		add_step(steps, "insmod ", root.text, "/" RUNTIME_DIRECTORY "/cps.ko level=3");
		add_step(steps, "for module in $(cat ", root.text,
			 "/modules.order | grep -v " RUNTIME_DIRECTORY
			 "); do insmod ${module%.*}.ko; done");
		text_add_string(steps, "    cat /sys/kernel/debug/cps/trace\n");
	}
}

static int finish_insertion(struct job *job, const char *directory)
{
	struct path builder;

	if (!job->name_count)
		return 0;
	printf("%s: with " HEADER_NAME " and " TARGET_FILE_NAME, directory);
	if (find_builder(directory, &builder)) {
		printf(", and %s/" RUNTIME_DIRECTORY "/ in its build\n", builder.text);
	} else {
		printf("\n");
		complain(
			0,
			"warning: %s: no Kbuild or Makefile with obj-m builds this: write one, and inject again",
			directory);
	}
	if (job->options->dry_run)
		return 0;
	if (!job->next_steps.size)
		describe_next_steps(&job->next_steps, directory);
	return target_file_add(directory, job->names, job->name_count);
}

static int finish_removal(struct job *job, const char *directory)
{
	if (job->options->dry_run)
		return 0;
	return target_file_remove(directory, job->names, job->name_count) ?:
									    build_detach(directory);
}

/* Returns the first source of the next directory. */
static const struct source *run_directory(struct job *job, const struct source *source,
					  const struct source *end)
{
	const char *directory = source->directory;
	int ret;

	job->name_count = 0;
	job->attached = false;
	job->attach_error = 0;
	for (; source < end && !strcmp(source->directory, directory); source++) {
		ret = rewrite_file(job, source);
		job->failed_files += ret != 0;
		job->error = ret ?: job->error;
	}
	ret = job->options->remove ? finish_removal(job, directory) :
				     finish_insertion(job, directory);
	job->error = ret ?: job->error;
	return source;
}

static void print_summary(const struct job *job)
{
	printf("%s %zu function%s in %zu file%s",
	       job->options->remove ? "Restored" : "Instrumented", job->functions,
	       plural(job->functions), job->files, plural(job->files));
	if (!job->options->remove)
		printf("; skipped %zu", job->skipped);
	if (job->failed_files)
		printf("; FAILED on %zu file%s", job->failed_files, plural(job->failed_files));
	printf(".%s\n", job->options->dry_run ? " This was a dry run: nothing has changed." : "");
	if (job->next_steps.size)
		printf("\n%s", job->next_steps.data);
}

int inject_sources(const struct sources *sources, const struct inject_options *options)
{
	const struct source *source = sources->list, *end = source + sources->count;
	struct job job = { .options = options };

	job.names = calloc(sources->count, sizeof(*job.names));
	if (!job.names)
		return complain(-ENOMEM, "out of memory");
	while (source < end)
		source = run_directory(&job, source, end);
	print_summary(&job);
	text_free(&job.next_steps);
	free(job.names);
	return job.error;
}
