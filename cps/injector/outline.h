/* SPDX-License-Identifier: GPL-2.0 */
/* A source file's functions, and where text can go in without moving a line. */
#ifndef CPS_OUTLINE_H
#define CPS_OUTLINE_H

#include "declarator.h"

#define MAX_CONDITIONAL_DEPTH 256
#define STATEMENTS " return if for while switch goto do "

/* What a driver's own code may take from cps-tracer.h. */
#define HEADER_WORDS                                                                        \
	" CPS_MSG CPS_READ_TARGET_FILE CPS_GET_TARGET_LEVEL CPS_tgt_file CPS_MAX_TGT_FILE " \
	"CPS_MAX_CALLSTACK "

struct function {
	struct declarator declarator;
	unsigned int line;
	const struct token *brace, *closing_brace;
	const struct token *anchor; /* the macro goes right after it, and may precede the brace */
	const char *skipped; /* why, or NULL */
	bool always_inline;
	bool has_result; /* some return statement of it is wrapped */
};

struct outline {
	struct tokens tokens;
	struct function *functions;
	size_t count;
	const struct token *include_line; /* an empty line above every function, or NULL */
};

/*
 * Returns as tokenize() does. The outline points into @text, and must be freed in any case. With
 * @own_bodies, heads that #if chooses for one body become functions of their own if they differ.
 */
int outline_source(const char *text, size_t size, bool own_bodies, struct outline *outline,
		   struct source_error *error);
void outline_free(struct outline *outline);

#endif /* CPS_OUTLINE_H */
