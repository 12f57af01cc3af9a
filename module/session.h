/* SPDX-License-Identifier: GPL-2.0 */
/* The one run that there can be, from the opening of its debugfs file to the closing. */
#ifndef _IOTRACE_SESSION_H
#define _IOTRACE_SESSION_H

#include <linux/netlink.h>

#include "channel.h"

int iotrace_session_init(void);
void iotrace_session_exit(void);

/* All that follows needs the lock. */
void iotrace_session_lock(void);
void iotrace_session_unlock(void);

enum iotrace_session_state {
	SESSION_CLOSED,
	SESSION_OPEN,
	SESSION_RUNNING,
	SESSION_STOPPED
};

enum iotrace_session_state iotrace_session_state(void);
/* The process that opened the session, or NULL; and its name. */
struct pid *iotrace_session_owner(const char **comm);

/* That of each PRIVATE_HOOK() in turn, whether or not a run needs it; then NULL. */
struct iotrace_prototype *iotrace_session_prototype(unsigned int index);

/* With iotrace_filter filled in. */
int iotrace_session_start(u32 buffer_size, enum iotrace_attach how, u64 *time,
			  struct netlink_ext_ack *extack);
/* The hooks stay, idle, until the session is closed: detaching them takes a while. */
void iotrace_session_stop(struct iotrace_progress *progress);

#endif
