/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_LOG_H
#define _CPS_LOG_H

#include "buffer.h"
#include "level.h"

/* With interrupts off. Copies the record for printing, or counts it as dropped. */
void cps_log_submit(const struct cps_record *record, enum cps_level level);

void cps_log_init(void);
void cps_log_exit(void);

#endif /* _CPS_LOG_H */
