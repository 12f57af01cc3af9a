/* SPDX-License-Identifier: GPL-2.0 */
/* The stream that every source gives: records, merged by time. */
#ifndef TRACE_RECORD_H
#define TRACE_RECORD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/sysmacros.h>

#include "trace/info.h"
#include "trace/types.h"
#include "util/units.h"

#define TRACE_CPUS_MAX 8192
#define SECTOR_SIZE 512
/* A name's texts together, with zeros between them. */
#define TEXTS_MAX (2 * IOTRACE_TEXT_MAX + 1)

#define DEV_MAJOR(dev) ((unsigned int)(dev) >> 20)
#define DEV_MINOR(dev) ((unsigned int)(dev)&0xfffff)
#define DEV_MAKE(major, minor) ((uint32_t)(major) << 20 | (uint32_t)(minor))
/* From the C library's dev_t. */
#define DEV_OF(device) DEV_MAKE(major(device), minor(device))

/* Each callback returns 0, or a negative errno that it has reported and that stops the source. */
struct record_sink {
	void *context;
	/* Once, first. @info stays valid until the source returns. */
	int (*begin)(void *context, const struct trace_info *info);
	/* Times never fall, and @cpu is below TRACE_CPUS_MAX. */
	int (*record)(void *context, unsigned int cpu, const struct iotrace_record *record);
};

/* Gives @sink the TEXT records for the name that follows. */
int sink_text(const struct record_sink *sink, unsigned int cpu, uint64_t time, const char *text,
	      size_t length);

/* A wait belongs to a call, so the layer needs calls to be timed. */
static inline bool trace_has_waits(const struct trace_info *info)
{
	return (info->layers & IOTRACE_LAYER_WAIT) &&
	       !(info->options & (IOTRACE_OPTION_CLASSIC | IOTRACE_OPTION_NO_RESULTS));
}

/* How long after the trace's start @time_ns is, or 0 if it is before. */
static inline uint64_t since_start(const struct trace_info *info, uint64_t time_ns)
{
	return time_ns > info->start_ns ? time_ns - info->start_ns : 0;
}

/* Those of the three layers that have logs. */
static inline uint64_t count_events(const uint64_t counts[IOTRACE_COUNTERS])
{
	return counts[IOTRACE_COUNT_VFS] + counts[IOTRACE_COUNT_BLOCK] +
	       counts[IOTRACE_COUNT_CACHE];
}

/* "8:1" */
struct quantity format_device(uint32_t dev);
/* "REQ_OP_READ" */
const char *block_op_name(unsigned int op);
/* "io_uring" */
const char *via_name(unsigned int via);

#define OPEN_FLAGS_TEXT_MAX 256
/* "O_RDWR|O_DIRECT"; returns the length. */
unsigned int open_flags_text(char text[OPEN_FLAGS_TEXT_MAX], uint32_t flags);

/* A record's open flags have these values, whatever machine reads them. */
#define OPEN_FLAG_CREAT 0100
#define OPEN_FLAG_DSYNC 010000
#define OPEN_FLAG_DIRECT 040000

#endif
