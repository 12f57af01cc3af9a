/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CPS_CALL_H
#define _CPS_CALL_H

/* Built-in code can call CPS_MSG() while there is no buffer for it. */
void cps_messages_enable(void);

#endif /* _CPS_CALL_H */
