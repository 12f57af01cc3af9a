/* SPDX-License-Identifier: GPL-2.0 */
/* The three text logs. Errors are reported. */
#ifndef RUN_LOGS_H
#define RUN_LOGS_H

#include "model/observer.h"

#define LOG_COUNT 3
#define LOG_PATH_SIZE 64

struct logs;

/* The name of the layer whose IOTRACE_LAYER_* is 1 << @layer. The first LOG_COUNT have logs. */
const char *layer_name(unsigned int layer);
/* Where that layer's log is within a run directory. */
void log_path(char path[LOG_PATH_SIZE], unsigned int layer, const struct trace_info *info);

/*
 * Makes the files under @directory, whose name is @name. It replaces any that are there: at once, or
 * with @draft only at the trace's end.
 */
int logs_create(struct logs **logs, int directory, const char *name, const struct trace_info *info,
		bool draft);
/* All three on one stream, each line led by its layer. A closed pipe gives -EPIPE, unreported. */
int logs_stream(struct logs **logs, int fd);
void logs_free(struct logs *logs);

struct observer logs_observer(struct logs *logs);
int logs_flush(struct logs *logs);
int logs_descriptor(const struct logs *logs, unsigned int layer);
/* Counting what is still to be flushed. */
uint64_t logs_size(const struct logs *logs);

#endif
