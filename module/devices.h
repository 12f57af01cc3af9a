/* SPDX-License-Identifier: GPL-2.0 */
/* What the block hooks need to know of loop devices. */
#ifndef _IOTRACE_DEVICES_H
#define _IOTRACE_DEVICES_H

#include <linux/blk-mq.h>
#include <linux/sched.h>

#include "channel.h"

/* Only the loop driver marks a workqueue's thread so, and only while it serves requests. */
static __always_inline bool iotrace_current_serves_loop(void)
{
	const unsigned int flags = PF_WQ_WORKER | PF_LOCAL_THROTTLE;

	return (current->flags & flags) == flags;
}

/* Says where a loop device's @request lies in its image, if that is on a block device. */
void iotrace_send_backing_extent(struct iotrace_cpu *cpu, const struct request *request);

#endif
