// SPDX-License-Identifier: GPL-2.0
/* A module that runs the functions of values.awk as it loads, both injected and plain. */

#include <linux/module.h>

#include "cps-tracer.h"
#include "values.h"

static notrace void tell_outcome(int index, const struct outcome *outcome)
{
	char text[32];

	if (outcome->is_pointer)
		sprintf(text, outcome->value ? "ERR_PTR(%lld)" : "NULL", outcome->value);
	else if (outcome->is_bool)
		strscpy(text, outcome->value ? "true" : "false", sizeof(text));
	else
		sprintf(text, outcome->is_signed ? "%lld" : "%llu", outcome->value);
	if (outcome->line)
		CPS_MSG("f%d = %s at line %d", index, text, outcome->line);
	else
		CPS_MSG("f%d", index);
}

/* Fails if injection changed what a function does. Tells what the plain ones returned. */
static notrace int __init compare(void)
{
	static struct outcome plain[VALUE_COUNT], traced[VALUE_COUNT];
	int i;

	plain_values(plain);
	traced_values(traced);
	for (i = 0; i < VALUE_COUNT; i++) {
		if (plain[i].value != traced[i].value || plain[i].line != traced[i].line ||
		    plain[i].calls != traced[i].calls)
			return -EDOM;
		tell_outcome(i, &plain[i]);
	}
	return 0;
}

static notrace void __exit leave(void)
{
}

module_init(compare);
module_exit(leave);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Compares return values for the tests of CPS");
