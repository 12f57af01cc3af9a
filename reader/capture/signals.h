/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a recording cleanly, and the one that asks it for a run. */
#ifndef CAPTURE_SIGNALS_H
#define CAPTURE_SIGNALS_H

#include <stdbool.h>

/* Holds them back from now on, and makes a closed pipe an error from write(). */
void signals_hold(void);
/* The name of one that has come, or NULL. */
const char *signals_take(void);
/* Whether SIGUSR1 has come. */
bool signals_take_request(void);

#endif
