// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "capture/unwind/unwinder.h"
#include "cmd/command.h"
#include "util/outfile.h"

/* The build leaves a command out when its libraries are missing. */
#pragma weak cmd_report
#pragma weak cmd_diff
#pragma weak cmd_plot
#pragma weak cmd_anonymize
#pragma weak unwind_helper_main

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", cmd_record, "Trace this machine, or a command (the default)" },
	{ "report", cmd_report, "Explain a trace: findings first, then the tables" },
	{ "slow", cmd_slow, "Show the slowest operations, and where their time went" },
	{ "diff", cmd_diff, "Say what changed from one trace to another" },
	{ "top", cmd_top, "Watch processes, files or devices live" },
	{ "plot", cmd_plot, "Draw a trace as PNG or SVG" },
	{ "export", cmd_export,
	  "Convert a trace for SQL, blktrace tools, fio, Perfetto, libCacheSim or flame graphs" },
	{ "logs", cmd_logs, "Make a trace's three text logs again" },
	{ "anonymize", cmd_anonymize, "Copy a trace with every name replaced by a keyed hash" },
	{ "check", cmd_check, "Test whether this machine can record" },
};

static int print_help(void)
{
	puts("Usage: iotrace-reader [record] [OPTIONS] [-- COMMAND...]\n"
	     "       iotrace-reader SUBCOMMAND [OPTIONS] [TRACE]\n\nSubcommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-10s %s%s\n", commands[i].name, commands[i].summary,
		       commands[i].run ? "" : " (not in this build)");
	puts("\n'iotrace-reader SUBCOMMAND --help' lists its options, and --version the version.\n"
	     "Exit status: 0 all is well, 1 error, 2 usage, 3 done but the trace is not whole,\n"
	     "4 report --fail-on found something.\n");
	return cmd_record(2, (char *[]){ "record", "--help", NULL });
}

static int dispatch(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "-";

	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"))
		return print_help();
	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		puts("iotrace-reader " IOTRACE_VERSION);
		return STATUS_OK;
	}
	if (!strcmp(word, UNWIND_HELPER) && unwind_helper_main)
		return unwind_helper_main() ? STATUS_ERROR : STATUS_OK;
	if (word[0] == '-') {
		argv[0] = "record";
		return cmd_record(argc, argv);
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(word, commands[i].name))
			continue;
		if (commands[i].run)
			return commands[i].run(argc - 1, argv + 1);
		error_line(
			"this build has no '%s'; install the libraries that 'make' names, and build again",
			word);
		return STATUS_ERROR;
	}
	error_line(
		"unknown subcommand '%s'; see --help, or trace a program with 'iotrace-reader -- %s'",
		word, word);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	/* A file-size limit should give an error from write(), like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	status = dispatch(argc, argv);
	if (outfile_refused_input())
		return STATUS_USAGE;
	if ((fflush(stdout) || ferror(stdout)) && status != STATUS_ERROR) {
		error_line("cannot write to standard output: %m");
		return STATUS_ERROR;
	}
	return status;
}
