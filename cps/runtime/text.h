/* SPDX-License-Identifier: GPL-2.0 */
/* The option "strings": what pointer arguments point at, copied while it is still there. */
#ifndef _CPS_TEXT_H
#define _CPS_TEXT_H

#include "buffer.h"

enum cps_text_kind {
	CPS_TEXT_STRING,
	CPS_TEXT_CUT_STRING,
	CPS_TEXT_SYMBOL,
};

/* These follow the values of an entry. One whose @length is 0 ends them, as does the record. */
struct cps_text {
	u8 length; /* of all this, with the NUL */
	u8 argument;
	u8 kind;
	char bytes[];
};

/* With interrupts off, and not nested. Lengthens an entry that has CPS_MAX_RECORD bytes. */
void cps_text_add(struct cps_record *record);

/* NULL if that argument has none. */
const struct cps_text *cps_text_find(const struct cps_record *record, unsigned int argument);

#endif /* _CPS_TEXT_H */
