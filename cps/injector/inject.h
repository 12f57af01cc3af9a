/* SPDX-License-Identifier: GPL-2.0 */
/* Injection and removal as the user sees them: a directory at a time, with a report. */
#ifndef CPS_INJECT_H
#define CPS_INJECT_H

#include <stdbool.h>

#include "sources.h"

struct inject_options {
	bool remove, dry_run, verbose, no_returns;
};

/* @sources are sorted. A file that fails does not stop the others; the last error is returned. */
int inject_sources(const struct sources *sources, const struct inject_options *options);

#endif /* CPS_INJECT_H */
