/* SPDX-License-Identifier: GPL-2.0 */
/* Lines on stderr. An error is reported once, where its cause is known, and then passed up. */
#ifndef UTIL_MESSAGE_H
#define UTIL_MESSAGE_H

#include <errno.h>

#include "util/macros.h"

__printf(2, 3) void message_line(const char *prefix, const char *format, ...);
#define error_line(...) message_line("iotrace-reader: ", __VA_ARGS__)
#define warning(...) message_line("iotrace-reader: warning: ", __VA_ARGS__)
#define notice(...) message_line("", __VA_ARGS__)

/* Reports the thing, the cause and the remedy, and gives -@error. The format may use %m. */
#define fail(error, ...)                           \
	({                                         \
		int reported_ = (error);           \
		errno = reported_;                 \
		error_line(__VA_ARGS__);           \
		reported_ > 0 ? -reported_ : -EIO; \
	})

#define out_of_memory() fail(ENOMEM, "out of memory; free some and try again")

/* A line that the next one overwrites. Shown on a terminal only. */
__printf(1, 2) void status_line(const char *format, ...);
void status_clear(void);

#endif
