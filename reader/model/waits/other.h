/* SPDX-License-Identifier: GPL-2.0 */
/* Operations of type OTHER: system calls and faults that have no record, and waited for storage. */
#ifndef MODEL_WAITS_OTHER_H
#define MODEL_WAITS_OTHER_H

#include "model/waits/sleep.h"

/* The operation that a sleep outside any recorded call belongs to, begun if need be; or NULL. */
struct open_operation *other_for(struct waits *waits, const struct sleep *sleep);
/* Once @thread's OTHER has been charged with a sleep. */
void other_after_sleep(struct waits *waits, const struct sleep *sleep);

#endif
