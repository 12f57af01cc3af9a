/* SPDX-License-Identifier: GPL-2.0 */
/* The module hooks a function that no header declares only once it is told that this is safe. */
#ifndef CAPTURE_PROTOTYPES_H
#define CAPTURE_PROTOTYPES_H

#include "capture/control.h"

/* Gives the module its verdicts, unless it has them from an earlier run. Errors are reported. */
int prototypes_judge(struct control *control);

#endif
