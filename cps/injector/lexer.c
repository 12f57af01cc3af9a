// SPDX-License-Identifier: GPL-2.0

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "lexer.h"
#include "util.h"

struct lexer {
	const char *at, *end;
	unsigned int line;
	struct tokens *tokens;
	struct source_error *error;
};

int source_error(struct source_error *error, unsigned int line, const char *reason)
{
	*error = (struct source_error){ line, reason };
	return -EINVAL;
}

bool token_is(const struct token *token, const char *text)
{
	return token->length == strlen(text) && !memcmp(token->text, text, token->length);
}

bool tokens_equal(const struct token *a, const struct token *b)
{
	return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

bool token_contains(const struct token *token, const char *part)
{
	return memmem(token->text, token->length, part, strlen(part));
}

bool token_is_plain_else(const struct token *directive)
{
	return !strncmp(directive->text + 1 + strspn(directive->text + 1, " \t"), "else", 4);
}

bool token_among(const struct token *token, const char *words)
{
	const char *end = words + strlen(words);

	if (token->kind != TOKEN_NAME)
		return false;
	for (const char *at = words; (at = memmem(at, end - at, token->text, token->length)); at++)
		if (at[-1] == ' ' && at[token->length] == ' ')
			return true;
	return false;
}

static bool take(struct lexer *lexer, const char *text)
{
	size_t length = strlen(text);

	if ((size_t)(lexer->end - lexer->at) < length || memcmp(lexer->at, text, length))
		return false;
	lexer->at += length;
	return true;
}

static bool is_blank(char c)
{
	return c != '\n' && isspace((unsigned char)c);
}

/* A backslash that joins two lines. Compilers allow blanks after it. */
static bool take_splice(struct lexer *lexer)
{
	const char *at = lexer->at;

	if (at == lexer->end || *at++ != '\\')
		return false;
	while (at < lexer->end && is_blank(*at))
		at++;
	if (at == lexer->end || *at != '\n')
		return false;
	lexer->at = at + 1;
	lexer->line++;
	return true;
}

static bool at_line_end(struct lexer *lexer)
{
	while (take_splice(lexer))
		;
	return lexer->at == lexer->end || *lexer->at == '\n';
}

static int skip_block_comment(struct lexer *lexer)
{
	unsigned int first_line = lexer->line;

	while (lexer->at < lexer->end) {
		char c = *lexer->at++;

		if (c == '\n')
			lexer->line++;
		else if (c == '*' && !at_line_end(lexer) && take(lexer, "/"))
			return 0;
	}
	return source_error(lexer->error, first_line, "this comment never ends");
}

/* Blanks and comments, up to a token or the end of the line. */
static int skip_space(struct lexer *lexer)
{
	while (!at_line_end(lexer)) {
		if (is_blank(*lexer->at)) {
			lexer->at++;
		} else if (take(lexer, "//")) {
			while (!at_line_end(lexer))
				lexer->at++;
		} else if (!take(lexer, "/*")) {
			break;
		} else if (skip_block_comment(lexer)) {
			return -EINVAL;
		}
	}
	return 0;
}

static enum token_kind take_quoted(struct lexer *lexer, char quote)
{
	while (!at_line_end(lexer)) {
		char c = *lexer->at++;

		if (c == quote)
			return TOKEN_LITERAL;
		if (c == '\\' && !at_line_end(lexer))
			lexer->at++;
	}
	return TOKEN_OPEN_QUOTE;
}

static bool is_name_character(unsigned char c)
{
	return isalnum(c) || c == '_' || c == '$' || c >= 0x80;
}

static struct token take_token(struct lexer *lexer)
{
	struct token token = { .text = lexer->at, .line = lexer->line, .kind = TOKEN_PUNCTUATOR };
	unsigned char first = *lexer->at++;

	if (first == '"' || first == '\'') {
		token.kind = take_quoted(lexer, first);
	} else if (is_name_character(first)) {
		token.kind = isdigit(first) ? TOKEN_LITERAL : TOKEN_NAME;
		while (lexer->at < lexer->end && is_name_character(*lexer->at))
			lexer->at++;
	}
	token.length = lexer->at - token.text;
	return token;
}

static enum token_kind directive_kind(const struct token *words, size_t count)
{
	if (count == 2 && ((token_is(words, "if") && token_is(words + 1, "0")) ||
			   (token_is(words, "ifdef") && token_is(words + 1, "__cplusplus"))))
		return TOKEN_IF_NEVER;
	if (token_among(words, " if ifdef ifndef "))
		return TOKEN_IF;
	if (token_among(words, " else elif elifdef elifndef "))
		return TOKEN_ELSE;
	if (token_is(words, "endif"))
		return TOKEN_ENDIF;
	if (token_is(words, "include"))
		return TOKEN_INCLUDE;
	return token_among(words, " define undef ") ? TOKEN_DEFINE : TOKEN_OTHER_DIRECTIVE;
}

/* Stretches @hash over its directive. */
static int take_directive(struct lexer *lexer, struct token *hash)
{
	struct token words[2];
	size_t count = 0;
	int ret;

	while (!(ret = skip_space(lexer)) && !at_line_end(lexer)) {
		struct token word = take_token(lexer);

		if (count < COUNT_OF(words))
			words[count] = word;
		count++;
	}
	hash->kind = count ? directive_kind(words, count) : TOKEN_OTHER_DIRECTIVE;
	hash->length = lexer->at - hash->text;
	return ret;
}

static int add_token(struct lexer *lexer, struct token token)
{
	struct tokens *tokens = lexer->tokens;
	struct token *list;

	if (tokens->count == MAX_TOKENS)
		return source_error(lexer->error, token.line, "more than 2 million tokens");
	list = grow_array(tokens->list, tokens->count, sizeof(*list));
	if (!list)
		return -ENOMEM;
	tokens->list = list;
	list[tokens->count++] = token;
	return 0;
}

static int take_line(struct lexer *lexer)
{
	struct token empty = { .text = lexer->at, .line = lexer->line, .kind = TOKEN_EMPTY_LINE };
	size_t first = lexer->tokens->count;
	int ret;

	while (!(ret = skip_space(lexer)) && !at_line_end(lexer)) {
		struct token token = take_token(lexer);

		if (lexer->tokens->count == first && token_is_char(&token, '#'))
			ret = take_directive(lexer, &token);
		ret = ret ?: add_token(lexer, token);
		if (ret)
			return ret;
	}
	if (!ret && lexer->tokens->count == first)
		ret = add_token(lexer, empty);
	take(lexer, "\n");
	lexer->line++;
	return ret;
}

/* Bytes that a compiler would read otherwise than this lexer does. */
static int check_bytes(const char *text, size_t size, struct source_error *error)
{
	unsigned int line = 1;

	if (size > MAX_SOURCE_BYTES)
		return source_error(error, line, "the file is larger than 32 MiB");
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n')
			line++;
		else if (!text[i])
			return source_error(error, line, "a NUL byte: C must be ASCII or UTF-8");
		else if (text[i] == '\r' && i + 1 < size && text[i + 1] != '\n')
			return source_error(error, line, "a lone CR: lines must end in LF or CRLF");
	}
	return 0;
}

int tokenize(const char *text, size_t size, struct tokens *tokens, struct source_error *error)
{
	struct lexer lexer = { text, text + size, 1, tokens, error };
	int ret = check_bytes(text, size, error);

	take(&lexer, "\xef\xbb\xbf");
	*tokens = (struct tokens){ .start = lexer.at };
	while (!ret && lexer.at < lexer.end)
		ret = take_line(&lexer);
	return ret;
}
