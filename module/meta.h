/* SPDX-License-Identifier: GPL-2.0 */
/* What other hooks need of the meta layer. The task is in one of its calls: CALLING_META. */
#ifndef _IOTRACE_META_H
#define _IOTRACE_META_H

#include "tasks.h"

/* In the recorder's context, once the hooks are attached and before anything is recorded. */
void iotrace_meta_prepare(void);
/* Names whatever is still unnamed, since the call may never return. Takes no lock. */
void iotrace_meta_will_sleep(struct iotrace_cpu *cpu, struct iotrace_task *task);
/* The same as the call returns. Returns false if it was withdrawn, and so needs no result. */
bool iotrace_meta_will_return(struct iotrace_cpu *cpu, struct iotrace_task *task, long result);
/* Takes the call back: it has turned out to be on a file that is not wanted. */
void iotrace_meta_withdraw(struct iotrace_cpu *cpu, struct iotrace_task *task);

#endif
