/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_SAMPLE_H
#define _CPS_SAMPLE_H

#include <linux/kernel.h>

/* Each is a scenario that the parameter "run" starts. */
int run_migrate(int count);
int run_interrupts(int count);
int run_dying_threads(int count);
int run_crowd(int count);
int run_slow_console(int count);
int run_nbcon(int count);
int run_hard_cases(int count);
int run_request(int size);
int run_strings(int count);
int run_pauses(int ms);
int run_poller(int start);
int run_write(int count);
int run_release(int count);

int leaf(int value);

#endif /* _CPS_SAMPLE_H */
