/* SPDX-License-Identifier: GPL-2.0 */
/* Splits C into tokens without preprocessing it, so that every #if branch is seen. */
#ifndef CPS_LEXER_H
#define CPS_LEXER_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_SOURCE_BYTES (32 << 20)
#define MAX_TOKENS 2000000

enum token_kind {
	TOKEN_NAME,
	TOKEN_LITERAL,
	TOKEN_PUNCTUATOR, /* one character */
	TOKEN_OPEN_QUOTE, /* to the end of its line: legal only where it is not compiled */
	TOKEN_EMPTY_LINE, /* no text: the start of a line that has at most comments */
	/* Directives, each to the end of its line. */
	TOKEN_IF,
	TOKEN_IF_NEVER,
	TOKEN_ELSE, /* and #elif */
	TOKEN_ENDIF,
	TOKEN_INCLUDE,
	TOKEN_DEFINE, /* and #undef */
	TOKEN_OTHER_DIRECTIVE,
};

struct token {
	const char *text;
	unsigned int length, line;
	enum token_kind kind;
};

struct tokens {
	struct token *list;
	size_t count;
	const char *start; /* after any byte-order mark */
};

struct source_error {
	unsigned int line;
	const char *reason;
};

/* Returns 0, -ENOMEM, or -EINVAL with @error. The caller frees the list in any case. */
int tokenize(const char *text, size_t size, struct tokens *tokens, struct source_error *error);

bool token_is(const struct token *token, const char *text);
bool tokens_equal(const struct token *a, const struct token *b);
bool token_contains(const struct token *token, const char *part);

/* As against #elif, and any other directive. */
bool token_is_plain_else(const struct token *directive);

/* @words has a space on both sides of each. */
bool token_among(const struct token *token, const char *words);

static inline bool token_is_char(const struct token *token, char c)
{
	return token->kind == TOKEN_PUNCTUATOR && token->text[0] == c;
}

static inline bool token_is_code(const struct token *token)
{
	return token->kind < TOKEN_EMPTY_LINE;
}

static inline bool token_is_if(const struct token *token)
{
	return token->kind == TOKEN_IF || token->kind == TOKEN_IF_NEVER;
}

static inline bool token_is_conditional(const struct token *token)
{
	return token_is_if(token) || token->kind == TOKEN_ELSE || token->kind == TOKEN_ENDIF;
}

static inline const char *token_end(const struct token *token)
{
	return token->text + token->length;
}

int source_error(struct source_error *error, unsigned int line, const char *reason);

#endif /* CPS_LEXER_H */
