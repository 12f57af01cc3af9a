/* SPDX-License-Identifier: GPL-2.0 */
/* The heads that one function can have, when #if chooses among them. */
#ifndef CPS_HEADS_H
#define CPS_HEADS_H

#include "declarator.h"

/* How far back a head is read. Some hundred tokens make the longest in Linux. */
#define MAX_HEAD_TOKENS 1024
#define MAX_HEADS 8

/* One for each token. It is filled in for code at file scope, and for #else and #endif. */
struct link {
	const struct token *previous; /* in its head, or the directive before it in its #if */
	const struct token *branch; /* the directive that it stands under, or its #if */
};

struct head {
	struct declarator declarator;
	const struct token *last;
};

struct heads {
	struct head list[MAX_HEADS]; /* in the order of the file */
	size_t count;
	struct declarator shared; /* what holds for all of them */
	bool need_own_bodies; /* they differ, and the body can be opened right after each */
};

/* @name is that of some head before @brace. Returns false if they cannot all be known. */
bool find_heads(const struct tokens *tokens, const struct link *links, const struct token *name,
		const struct token *brace, struct heads *heads);

#endif /* CPS_HEADS_H */
