/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a recording cleanly. */
#ifndef CAPTURE_SIGNALS_H
#define CAPTURE_SIGNALS_H

/* Holds them back from now on, and makes a closed pipe an error from write(). */
void signals_hold(void);
/* The name of one that has come, or NULL. */
const char *signals_take(void);

#endif
