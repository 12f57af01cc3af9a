/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_FORMAT_H
#define _CPS_FORMAT_H

#include "buffer.h"

/* What one printk() takes. A longer list of arguments ends in "...". */
#define CPS_MAX_LINE 960

/* Any context. Writes a line with its newline, and returns its length. */
size_t cps_format_record(char *line, const struct cps_record *record, int cpu);

void cps_format_init(void);

#endif /* _CPS_FORMAT_H */
