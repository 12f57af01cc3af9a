/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_READER_H
#define _CPS_READER_H

#include <linux/poll.h>

/*
 * A pass over the buffer ends with what was there when it began, or a reader
 * whose own output is traced would never end. Begins zeroed.
 */
struct cps_pass {
	u64 until;
	unsigned int last_steps; /* how far the showing of the last losses has come */
	bool told_overwritten; /* since the last record */
};

/* Consumes the records of all CPUs as text, in order of time. */
ssize_t cps_reader_read(char __user *buffer, size_t size, struct cps_pass *pass);

/* The same, but one pass follows another, and it waits for records if it may. */
ssize_t cps_reader_follow(char __user *buffer, size_t size, struct cps_pass *pass, bool may_wait);
__poll_t cps_reader_poll(struct file *file, poll_table *table);

void cps_reader_exit(void);

#endif /* _CPS_READER_H */
