/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of the export command. Each is an observer that writes as the trace is told. */
#ifndef OUTPUT_EXPORT_EXPORT_H
#define OUTPUT_EXPORT_EXPORT_H

#include "model/observer.h"

/* The context of every exporter begins with this. */
struct export_job {
	const struct exporter *exporter;
	const char *path; /* -o */
	const char *scratch, *layer; /* NULL for the default */
};

struct exporter {
	const char *name, *summary;
	const char *layers[2]; /* the choices of --layer, if it has any */
	bool takes_scratch;
	const char *needs_path; /* what -o must name, if the output cannot go to a pipe */
	size_t context_size; /* it starts zeroed */
	/*
	 * Files are made no sooner than in .begin, so that a trace that cannot be read overwrites
	 * nothing, and are finished in .end.
	 */
	const struct observer *observer;
	/* Frees what the context holds, whether or not .begin and .end were called. */
	void (*release)(void *context);
	const struct table_format *table_format; /* for those whose observer is table_observer */
};

/* The table in cmd/export.c lists them. */
extern const struct exporter csv_exporter, parquet_exporter, blktrace_exporter, fio_exporter,
	perfetto_exporter, libcachesim_exporter, folded_exporter;

/* Fills in @observer. Returns 0, or -ENOMEM having reported it. */
int export_start(const struct export_job *job, struct observer *observer);
void export_stop(const struct observer *observer);

#endif
