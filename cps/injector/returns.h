/* SPDX-License-Identifier: GPL-2.0 */
/* Which return statements can be wrapped, so that their values are recorded. */
#ifndef CPS_RETURNS_H
#define CPS_RETURNS_H

#include "outline.h"

struct return_statement {
	const struct token *keyword, *semicolon;
};

struct returns {
	struct return_statement *list; /* in the order of the file */
	size_t count;
};

/* Sets @has_result of each function that has any. Returns 0 or -ENOMEM. Free the list. */
int find_returns(struct outline *outline, struct returns *returns);

#endif /* CPS_RETURNS_H */
