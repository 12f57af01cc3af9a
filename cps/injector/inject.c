// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "build.h"
#include "inject.h"
#include "rewrite.h"
#include "steps.h"
#include "target_file.h"

struct job {
	const struct inject_options *options;
	size_t functions, skipped, files, failed_files;
	int error;
	struct build build;
	struct steps steps;
	/* Of the directory in hand. */
	const char **names;
	size_t name_count;
	enum rewrite_style style;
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
	if (rewrite->older_macro_at)
		complain(
			0,
			"warning: %s:%u: an older CPS put " OLDER_MACRO
			"() here, so calls would be traced twice, or not build: remove it with that tool, or with sed -i '/^\\s*" OLDER_MACRO
			"(.*;\\s*$/d'",
			path, rewrite->older_macro_at);
}

static void report_removal(struct job *job, const struct source *source,
			   const struct rewrite *rewrite)
{
	const char *path = source->path;

	printf("%s: %zu function%s restored\n", path, rewrite->functions,
	       plural(rewrite->functions));
	if (rewrite->older_macro_at)
		complain(
			0,
			"warning: %s:%u: " OLDER_MACRO
			"() is an older CPS's, and is left: remove it with that tool, or delete those lines",
			path, rewrite->older_macro_at);
	if (rewrite->header_needed_at && !build_find_includer(&job->build, source->directory))
		complain(0,
			 "warning: %s:%u: your own code here uses " HEADER_NAME
			 ": delete it, or inject again",
			 path, rewrite->header_needed_at);
}

/* Before the first source is changed, so that whatever fails, what is there builds. */
static int attach_once(struct job *job, const char *directory)
{
	if (!job->attached && !job->options->dry_run)
		job->attach_error = build_attach(&job->build, directory);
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

	ret = remove ? remove_macros(&text, &rewrite) : insert_macros(&text, job->style, &rewrite);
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
			report_removal(job, source, &rewrite);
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
	if (steps_add(&job->steps, directory))
		return complain(-ENOMEM, "out of memory");
	return target_file_add(directory, job->names, job->name_count);
}

static int finish_removal(struct job *job, const char *directory)
{
	int ret;

	if (job->options->dry_run)
		return 0;
	ret = target_file_remove(directory, job->names, job->name_count);
	return ret ?: build_detach(&job->build, directory);
}

static enum rewrite_style choose_style(const struct inject_options *options, const char *directory)
{
	if (options->no_returns || options->remove)
		return REWRITE_CALLS_ONLY;
	if (!has_older_header(directory))
		return REWRITE_FULL;
	complain(0,
		 "warning: %s/" HEADER_NAME
		 " is too old for return values: to have them, move it away and inject again",
		 directory);
	return REWRITE_CALLS_ONLY;
}

/* Returns the first source of the next directory. */
static const struct source *run_directory(struct job *job, const struct source *source,
					  const struct source *end)
{
	const char *directory = source->directory;
	int ret;

	job->name_count = 0;
	job->style = choose_style(job->options, directory);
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
	steps_print(&job.steps);
	steps_free(&job.steps);
	build_free(&job.build);
	free(job.names);
	return job.error;
}
