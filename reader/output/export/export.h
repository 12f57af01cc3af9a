/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of the export command. Each is an observer that writes as the trace is told. */
#ifndef OUTPUT_EXPORT_EXPORT_H
#define OUTPUT_EXPORT_EXPORT_H

#include "model/observer.h"

/* Valid until the exporter is destroyed. */
struct export_settings {
	const char *path; /* -o */
	const char *scratch; /* fio: the directory to replay in; NULL for the default */
	const char *layer; /* fio and libcachesim: the events to take; NULL for the default */
};

struct exporter {
	const char *name;
	/*
	 * Fills in @observer. Returns 0, or a negative errno that it has reported. Files are made
	 * no sooner than in .begin, so that a trace that cannot be read overwrites nothing, and are
	 * finished in .end.
	 */
	int (*create)(const struct export_settings *settings, struct observer *observer);
	/* Frees the observer's context, whether or not .begin and .end were called. */
	void (*destroy)(void *context);
};

extern const struct exporter csv_exporter;
extern const struct exporter blktrace_exporter;
extern const struct exporter fio_exporter;
extern const struct exporter perfetto_exporter;
extern const struct exporter libcachesim_exporter;

#endif
