/* SPDX-License-Identifier: GPL-2.0 */
/* What cps_tracer prints from a saved trace. Each fills in @summary, and explains any failure. */
#ifndef CPS_VIEWS_H
#define CPS_VIEWS_H

#include "calls.h"

int print_profile(const char *path, struct trace_summary *summary);
int print_folded(const char *path, struct trace_summary *summary);
int print_errors(const char *path, struct trace_summary *summary);
int print_chrome(const char *path, struct trace_summary *summary);

#endif /* CPS_VIEWS_H */
