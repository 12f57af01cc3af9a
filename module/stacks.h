/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel stacks on which threads sleep. Each distinct one has a number for the whole run. */
#ifndef _IOTRACE_STACKS_H
#define _IOTRACE_STACKS_H

#include <linux/types.h>

struct task_struct;

int iotrace_stacks_create(void);
void iotrace_stacks_destroy(void);

/*
 * The number of the stack on which @thread has slept for @slept_ns, or 0 if that is not known.
 * Interrupts are off, and @thread cannot run until this returns.
 */
u32 iotrace_stack_of(struct task_struct *thread, u64 slept_ns);

/* Writes the text of IOTRACE_A_STACK, in IOTRACE_TEXT_MAX bytes. It may sleep. */
int iotrace_stack_describe(u32 stack, char *text);

#endif
