/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CPS_PROFILE_H
#define CPS_PROFILE_H

#include <stdbool.h>
#include <stdio.h>

enum profile_format {
	PROFILE_TABLE,
	PROFILE_FOLDED,
};

/* Reads the trace at @path, or standard input for "-". Warns if the trace is not @whole. */
int print_profile(const char *path, enum profile_format format, FILE *out, bool *whole);

#endif /* CPS_PROFILE_H */
