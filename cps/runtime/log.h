/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_LOG_H
#define _CPS_LOG_H

#include "buffer.h"

/*
 * With interrupts off. A record is submitted from anywhere, or built in the
 * room that cps_log_reserve() gives. Both count what they must drop.
 */
struct cps_record *cps_log_reserve(size_t size);
void cps_log_submit(const struct cps_record *record);

void cps_log_init(void);
void cps_log_exit(void);

#endif /* _CPS_LOG_H */
