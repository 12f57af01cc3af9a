// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "file.h"
#include "inject.h"
#include "target_file.h"
#include "views.h"

enum status {
	STATUS_OK,
	STATUS_ERROR,
	STATUS_USAGE,
	STATUS_NOT_WHOLE,
};

static const char help[] =
	"usage: cps_tracer [OPTIONS] [file:]PATTERN... [type:in|type:rm|rm]\n"
	"       cps_tracer --errors|--profile|--folded|--chrome TRACE\n"
	"       cps_tracer --check TARGETS\n"
	"\n"
	"Puts a trace macro into every function of the *.c files named, or with type:rm\n"
	"or rm takes it out again. In a PATTERN, **/ stands for any directories.\n"
	"\n"
	"  -n, --dry-run    say what would be done, and change nothing\n"
	"  -v, --verbose    name every function, not only those skipped\n"
	"  --no-returns     leave return statements as they are, and so without values\n"
	"  --errors TRACE   where the error of each failed call in a saved trace began\n"
	"  --profile TRACE  the calls, times and errors of each function in it\n"
	"  --folded TRACE   its stacks with their nanoseconds, for flame graphs\n"
	"  --chrome TRACE   its timeline as JSON, for Perfetto or chrome://tracing\n"
	"  --check TARGETS  print a target file's rules as the runtime would read them\n"
	"  --version\n";

static const struct option long_options[] = {
	{ "dry-run", no_argument, NULL, 'n' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "no-returns", no_argument, NULL, 'R' },
	{ "errors", required_argument, NULL, 'e' },
	{ "profile", required_argument, NULL, 'p' },
	{ "folded", required_argument, NULL, 'f' },
	{ "chrome", required_argument, NULL, 'j' },
	{ "check", required_argument, NULL, 'c' },
	/* These two were short for --check before there was --chrome. */
	{ "c", required_argument, NULL, 'c' },
	{ "ch", required_argument, NULL, 'c' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static const struct {
	int option;
	int (*print)(const char *path, struct trace_summary *summary);
} views[] = {
	{ 'e', print_errors },
	{ 'p', print_profile },
	{ 'f', print_folded },
	{ 'j', print_chrome },
};

static enum status usage_error(const char *problem)
{
	return complain(STATUS_USAGE, "%s: see cps_tracer --help", problem);
}

static bool is_type(const char *word)
{
	return !strcmp(word, "rm") || !strncmp(word, "type:", 5);
}

static enum status run_injection(char **words, struct inject_options *options)
{
	struct sources sources = {};
	bool insert = false;
	int ret = 0, patterns = 0;

	for (char **word = words; *word; word++) {
		if (!is_type(*word))
			patterns++;
		else if (!strcmp(*word, "type:in") || !strcmp(*word, "type:insert"))
			insert = true;
		else if (!strcmp(*word, "type:rm") || !strcmp(*word, "type:remove") ||
			 !strcmp(*word, "rm"))
			options->remove = true;
		else
			return usage_error("the type is type:in or type:rm");
	}
	if (insert && options->remove)
		return usage_error("give type:in or type:rm, not both");
	if (!patterns)
		return usage_error("no file is named");

	for (char **word = words; *word; word++)
		if (!is_type(*word))
			ret = sources_add(&sources, *word + (strncmp(*word, "file:", 5) ? 0 : 5)) ?:
				      ret;
	sources_sort(&sources);
	if (!ret && !sources.count)
		ret = complain(-ENOENT,
			       "none of that is a *.c file: for a directory, name DIR/*.c");
	ret = ret ?: inject_sources(&sources, options);
	sources_free(&sources);
	return ret ? STATUS_ERROR : STATUS_OK;
}

static enum status run_on_file(int option, const char *path)
{
	struct trace_summary summary;

	for (size_t i = 0; i < COUNT_OF(views); i++) {
		if (views[i].option != option)
			continue;
		if (views[i].print(path, &summary))
			return STATUS_ERROR;
		return report_gaps(path, &summary) ? STATUS_OK : STATUS_NOT_WHOLE;
	}
	return target_file_check(path) ? STATUS_ERROR : STATUS_OK;
}

static enum status run(int argc, char **argv)
{
	struct inject_options options = {};
	int option;

	while ((option = getopt_long(argc, argv, "nvh", long_options, NULL)) != -1) {
		switch (option) {
		case 'n':
			options.dry_run = true;
			break;
		case 'v':
			options.verbose = true;
			break;
		case 'R':
			options.no_returns = true;
			break;
		case 'e':
		case 'p':
		case 'f':
		case 'j':
		case 'c':
			if (optind != argc || argc > 3 || options.dry_run || options.verbose ||
			    options.no_returns)
				return usage_error("that option takes one file, and nothing else");
			return run_on_file(option, optarg);
		case 'h':
			fputs(help, stdout);
			return STATUS_OK;
		case 'V':
			puts("cps_tracer " IOTRACE_VERSION);
			return STATUS_OK;
		default:
			return usage_error("bad option");
		}
	}
	/* "cps_tracer *.c | head" must not stop half way through the files. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return run_injection(argv + optind, &options);
}

int main(int argc, char **argv)
{
	enum status status = run(argc, argv);

	if (fflush(stdout) && errno != EPIPE) {
		file_error("standard output", "write to it");
		return STATUS_ERROR;
	}
	return status;
}
