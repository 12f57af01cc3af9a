// SPDX-License-Identifier: GPL-2.0
#include "cmd/command.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "util/units.h"

#define OPTIONS_MAX 64
#define HELP_COLUMN 28
/* getopt's value for an option with no letter: this, plus its place in the table. */
#define FIRST_LONG 256
/* With a leading '-' in its letters, getopt returns this for an operand. */
#define OPERAND 1

struct option_table {
	struct option longs[OPTIONS_MAX + 2];
	char letters[2 * OPTIONS_MAX + 4];
	const struct option_spec *specs[OPTIONS_MAX];
	void *targets[OPTIONS_MAX];
	unsigned int count;
};

int option_flag(void *target, const char *value)
{
	*(bool *)target = true;
	return 0;
}

int option_string(void *target, const char *value)
{
	*(const char **)target = value;
	return 0;
}

const struct option_values row_counts = { "-n %s: give a whole number above 0", parse_count, 1,
					  SIZE_MAX };

int option_take(const struct option_values *values, void *target, const char *value)
{
	uint64_t *number = target;

	for (unsigned int i = 0; values->words[i]; i++) {
		if (!strcmp(value, values->words[i])) {
			*(unsigned int *)target = i;
			return 0;
		}
	}
	if (!values->parse || values->parse(value, number) || *number < values->least ||
	    *number > values->most)
		return fail(EINVAL, values->refusal, value);
	return 0;
}

static void build_table(struct option_table *table, const struct command_line *line)
{
	char *letters = stpcpy(table->letters, "-:h");

	for (size_t i = 0; i < ARRAY_SIZE(line->groups) && line->groups[i].options; i++) {
		const struct option_spec *spec = line->groups[i].options;

		for (; spec->name && table->count < OPTIONS_MAX; spec++, table->count++) {
			table->specs[table->count] = spec;
			table->targets[table->count] = (char *)line->groups[i].settings +
						       spec->offset;
			table->longs[table->count] = (struct option){
				.name = spec->name,
				.has_arg = spec->value ? required_argument : no_argument,
				.val = spec->letter ?: FIRST_LONG + (int)table->count,
			};
			if (spec->letter)
				*letters++ = spec->letter;
			if (spec->letter && spec->value)
				*letters++ = ':';
		}
	}
	table->longs[table->count] = (struct option){ .name = "help", .val = 'h' };
}

static void print_help(const struct command_line *line, const struct option_table *table)
{
	printf("Usage: iotrace-reader %s\n\n%s\n\nOptions:\n", line->usage, line->about);
	for (unsigned int i = 0; i < table->count; i++) {
		const struct option_spec *spec = table->specs[i];
		int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

		width += printf("--%s %s", spec->name, spec->value ?: "");
		if (width >= HELP_COLUMN) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", spec->help);
	}
	printf("%-*s%s\n", HELP_COLUMN, "  -h, --help", "Show this text");
}

static int apply(const struct option_table *table, int found, char **argv)
{
	char letter[] = { '-', optopt, '\0' };

	for (unsigned int i = 0; i < table->count; i++) {
		const struct option_spec *spec = table->specs[i];

		if (table->longs[i].val == found)
			return spec->set ? spec->set(table->targets[i], optarg) :
					   option_take(spec->values, table->targets[i], optarg);
	}
	if (found == ':')
		return fail(EINVAL, "option %s needs a value; see 'iotrace-reader %s --help'",
			    argv[optind - 1], argv[0]);
	return fail(EINVAL, "unknown option %s; see 'iotrace-reader %s --help'",
		    optopt && strncmp(argv[optind - 1], "--", 2) ? letter : argv[optind - 1],
		    argv[0]);
}

bool command_parse(struct command_line *line, int argc, char **argv, int *status)
{
	struct option_table table = { 0 };
	int found;

	build_table(&table, line);
	/* Operands gather at the front of argv, over words that getopt has finished with. */
	line->operands = argv + 1;
	line->operand_count = 0;
	*status = STATUS_USAGE;
	optind = 0;
	while ((found = getopt_long(argc, argv, table.letters, table.longs, NULL)) != -1) {
		if (found == OPERAND) {
			line->operands[line->operand_count++] = optarg;
		} else if (found == 'h') {
			print_help(line, &table);
			*status = STATUS_OK;
			return false;
		} else if (apply(&table, found, argv)) {
			return false;
		}
	}
	line->before_dashes = line->operand_count;
	while (optind < argc)
		line->operands[line->operand_count++] = argv[optind++];
	line->operands[line->operand_count] = NULL;
	return line->operand_count || !line->needs_trace ||
	       !fail(EINVAL, "%s needs a trace; try 'iotrace-reader %s'", argv[0], line->usage);
}
