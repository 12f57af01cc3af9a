/* SPDX-License-Identifier: GPL-2.0 */
/* The files in debugfs. */
#ifndef _CPS_CONTROL_H
#define _CPS_CONTROL_H

void cps_control_init(void);
void cps_control_exit(void);

#endif /* _CPS_CONTROL_H */
