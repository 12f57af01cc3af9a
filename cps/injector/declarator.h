/* SPDX-License-Identifier: GPL-2.0 */
/* Tells from its head, the tokens before a brace at file scope, what that brace opens. */
#ifndef CPS_DECLARATOR_H
#define CPS_DECLARATOR_H

#include "lexer.h"

/* As CPS_MAX_ARGUMENTS in cps-tracer.h. */
#define MAX_ARGUMENTS 24
#define MAX_TYPE_WORDS 4

enum block_kind {
	BLOCK_DATA, /* an initializer, or the members of a type */
	BLOCK_FUNCTION,
	BLOCK_UNKNOWN, /* a macro stands before it: only its contents can tell */
};

struct declarator {
	enum block_kind kind;
	const struct token *name; /* NULL if there is none */
	const struct token *macro_argument; /* "read" of SYSCALL_DEFINE3(read, ...) */
	const struct token *arguments[MAX_ARGUMENTS];
	unsigned int argument_count;
	const char *hidden; /* why some arguments are not among those */
	/* Two ways to name the type of its result. The compiler answers for the first. */
	bool is_callable; /* by its name, with exactly those arguments */
	bool is_variadic, is_parenthesized;
	const struct token *type[MAX_TYPE_WORDS]; /* if its head spells out a plain one */
	unsigned int type_words;
};

/* @head may begin with earlier declarations: a K&R definition has semicolons in it. */
void parse_declarator(const struct token *const *head, size_t count, struct declarator *result);

#endif /* CPS_DECLARATOR_H */
