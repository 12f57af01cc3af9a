/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A compiler may inline a function into some callers and keep a copy for the rest. Its hook then
 * attaches, and misses those calls. So the recorder makes each common call itself, on a file in
 * memory, and asks the module which hooks that entered.
 */
#ifndef CAPTURE_REHEARSAL_H
#define CAPTURE_REHEARSAL_H

#include "capture/control.h"

/* Just after the start. Gives the error -HOOK_BYPASSED to those of @hooks that a call missed. */
int rehearse(struct control *control, struct hook_states *hooks);

#endif
