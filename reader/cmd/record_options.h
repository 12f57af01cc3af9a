/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_RECORD_OPTIONS_H
#define CMD_RECORD_OPTIONS_H

#include "cmd/command.h"
#include "run/manifest.h"

struct record_options {
	const char *directory; /* "-" for standard output */
	const char *key_file, *metrics_file;
	bool whole_machine, as_root, anonymize;
	struct capture_options capture;
	struct output_options output;
};

/* As command_parse(). */
bool record_options_parse(struct record_options *options, int argc, char **argv, int *status);

/* The target is an enum iotrace_attach. */
extern const struct option_values ways_to_attach;

#endif
