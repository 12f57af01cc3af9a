/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the VFS hooks when they are running for an io_uring request. */
#ifndef _IOTRACE_ASYNC_H
#define _IOTRACE_ASYNC_H

#include "call.h"

enum iotrace_uring_work {
	URING_NONE,
	URING_TRANSFER,
	URING_SPLICE,
	URING_FSYNC,
	URING_OPEN
};

/* If the thread is issuing an io_uring request for @work, makes @call that request's. */
bool iotrace_uring_claim(struct iotrace_task *task, enum iotrace_uring_work work,
			 struct iotrace_call *call);

/* The same for a read or write at @position. Returns its kiocb, or NULL. */
const struct kiocb *iotrace_uring_claim_transfer(struct iotrace_task *task, const loff_t *position,
						 struct iotrace_call *call);

#endif
