/* SPDX-License-Identifier: GPL-2.0 */
/* Metrics in Prometheus's text format. docs/metrics.md lists them. */
#ifndef OUTPUT_PROMETHEUS_H
#define OUTPUT_PROMETHEUS_H

#include "analysis/metrics.h"

/* Replaces the file at @path, whole or not at all. Errors are reported. */
int prometheus_write(const char *path, struct metrics *metrics, bool recording);

#endif
