/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_READER_H
#define _CPS_READER_H

#include <linux/types.h>

/*
 * A pass over the buffer ends with what was there when it began, or a reader
 * whose own output is traced would never end. Begins zeroed.
 */
struct cps_pass {
	u64 until;
	unsigned int next_cpu; /* whose last losses are to be shown */
};

/* Consumes the records of all CPUs as text, in order of time. */
ssize_t cps_reader_read(char __user *buffer, size_t size, struct cps_pass *pass);

#endif /* _CPS_READER_H */
