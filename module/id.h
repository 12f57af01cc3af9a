/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in for a kernel object's address, which must not reach a trace. */
#ifndef _IOTRACE_ID_H
#define _IOTRACE_ID_H

#include <linux/bitops.h>

/* Random for each run, and odd. */
extern u64 iotrace_id_keys[3];

/* Each step can be undone given the keys, so two objects never share an id. */
static __always_inline u64 iotrace_id(const void *object)
{
	u64 id = ((unsigned long)object ^ iotrace_id_keys[0]) * iotrace_id_keys[1];

	return (id ^ id >> 32) * iotrace_id_keys[2];
}

#endif
