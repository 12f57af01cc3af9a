/* SPDX-License-Identifier: GPL-2.0 */
/* One request and its reply, over generic netlink. Silent: errors are negative errnos. */
#ifndef CAPTURE_NETLINK_H
#define CAPTURE_NETLINK_H

#include <stddef.h>
#include <stdint.h>

struct netlink;

struct netlink_attribute {
	unsigned int type;
	const void *data;
	size_t length; /* one with no data is left out */
};

struct netlink_call {
	unsigned int command;
	const struct netlink_attribute *attributes;
	unsigned int attribute_count;
	void (*receive)(void *context, const struct netlink_attribute *attribute);
	void *context;
	char complaint[128]; /* the kernel's words for an error, if it gave any */
};

/* -ENOENT if the kernel has no such family. */
int netlink_open(struct netlink **netlink, const char *family);
void netlink_close(struct netlink *netlink);
int netlink_call(struct netlink *netlink, struct netlink_call *call);

#endif
