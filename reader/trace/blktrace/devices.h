/* SPDX-License-Identifier: GPL-2.0 */
/* What the module knows about a device, and blktrace leaves to be inferred from its events. */
#ifndef TRACE_BLKTRACE_DEVICES_H
#define TRACE_BLKTRACE_DEVICES_H

#include "trace/blktrace/stream.h"
#include "util/map.h"

#define BLKTRACE_DEVICES_MAX 4096

struct imported_device {
	uint32_t dev;
	bool traced, told;
	bool makes_requests, ends_bios, passes_down;
};

/* Starts zeroed. */
struct blktrace_devices {
	struct map by_dev;
	struct imported_device *latest;
};

static inline bool device_takes_bios(const struct imported_device *device)
{
	return !device->makes_requests && (device->ends_bios || device->passes_down);
}

/* Sets *@disk to that of @step. Returns 0, or a negative errno that it has reported. */
int blktrace_devices_learn(struct blktrace_devices *devices, const struct iotrace_record *step,
			   struct imported_device **disk);
/* The partition that @remap, which has been learnt from, comes from; NULL if it is none. */
struct imported_device *blktrace_devices_partition(const struct blktrace_devices *devices,
						   const struct iotrace_record *remap);
/* Makes its DEVICE record, with no time. */
void blktrace_device_tell(struct imported_device *device, uint32_t disk,
			  const struct blktrace_stream *stream, struct iotrace_record *record);
void blktrace_devices_free(struct blktrace_devices *devices);

#endif
