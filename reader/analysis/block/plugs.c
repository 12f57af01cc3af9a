// SPDX-License-Identifier: GPL-2.0
#include "analysis/block/plugs.h"

void plugs_step(struct plugs *plugs, const struct iotrace_record *step)
{
	if (step->type == IOTRACE_PLUG) {
		plugs->since_ns = plugs->since_ns ?: step->time;
		return;
	}
	if (!plugs->since_ns)
		return;
	if (step->flags & IOTRACE_BLOCK_FORCED) {
		plugs->forced++;
		plugs->forced_requests += step->block.bytes;
	} else {
		plugs->unplugs++;
		plugs->requests += step->block.bytes;
	}
	if (step->time > plugs->since_ns)
		plugs->plugged_ns += step->time - plugs->since_ns;
	plugs->since_ns = 0;
}

void plugs_finish(struct plugs *plugs, uint64_t end_ns)
{
	plugs_step(plugs, &(struct iotrace_record){ .type = IOTRACE_UNPLUG, .time = end_ns });
}

void plugs_merge(struct plugs *sum, const struct plugs *part)
{
	sum->unplugs += part->unplugs;
	sum->forced += part->forced;
	sum->requests += part->requests;
	sum->forced_requests += part->forced_requests;
	sum->plugged_ns += part->plugged_ns;
}
