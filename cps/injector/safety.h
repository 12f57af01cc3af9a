/* SPDX-License-Identifier: GPL-2.0 */
/* Which functions must be left alone. Both set @skipped to the reason. */
#ifndef CPS_SAFETY_H
#define CPS_SAFETY_H

#include "outline.h"

/* Looks at the tokens from @start to the function's brace. */
void check_annotations(struct function *function, const struct token *start);

/* Once every function is known. Returns 0 or -ENOMEM. */
int check_bodies(struct outline *outline);

#endif /* CPS_SAFETY_H */
