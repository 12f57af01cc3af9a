// SPDX-License-Identifier: GPL-2.0
/* Walks back from a function's brace along every path through the conditionals before it. */

#include <string.h>

#include "heads.h"

#define MAX_STEPS 4096

struct walker {
	const struct tokens *tokens;
	const struct link *links;
	const struct token *name;
	struct heads *heads;
	unsigned int steps;
	const struct token *path[MAX_HEAD_TOKENS]; /* filled from its end */
};

static const struct link *link_of(const struct walker *walker, const struct token *token)
{
	return &walker->links[token - walker->tokens->list];
}

static bool has_argument(const struct declarator *declarator, const struct token *name)
{
	for (unsigned int i = 0; i < declarator->argument_count; i++)
		if (tokens_equal(declarator->arguments[i], name))
			return true;
	return false;
}

static bool lists_equal(const struct token *const *a, unsigned int a_count,
			const struct token *const *b, unsigned int b_count)
{
	for (unsigned int i = 0; a_count == b_count && i < a_count; i++)
		if (!tokens_equal(a[i], b[i]))
			return false;
	return a_count == b_count;
}

static bool are_called_alike(const struct declarator *a, const struct declarator *b)
{
	return tokens_equal(a->name, b->name) && a->is_callable == b->is_callable &&
	       a->is_variadic == b->is_variadic && a->is_parenthesized == b->is_parenthesized &&
	       lists_equal(a->arguments, a->argument_count, b->arguments, b->argument_count);
}

static void keep_shared(struct declarator *shared, const struct declarator *other)
{
	unsigned int kept = 0;

	shared->is_callable &= are_called_alike(shared, other);
	if (!lists_equal(shared->type, shared->type_words, other->type, other->type_words))
		shared->type_words = 0;
	for (unsigned int i = 0; i < shared->argument_count; i++)
		if (has_argument(other, shared->arguments[i]))
			shared->arguments[kept++] = shared->arguments[i];
	shared->hidden = shared->hidden ?: other->hidden;
	if (kept < shared->argument_count || kept < other->argument_count)
		shared->hidden = "#if chooses its parameters";
	shared->argument_count = kept;
}

/* @stop is the token before the path, or NULL. Paths that end alike make one head. */
static bool add_path(struct walker *walker, size_t first, const struct token *stop)
{
	struct head head = { .last = first < MAX_HEAD_TOKENS ? walker->path[MAX_HEAD_TOKENS - 1] :
							       stop };
	struct heads *heads = walker->heads;
	size_t i = 0;

	parse_declarator(walker->path + first, MAX_HEAD_TOKENS - first, &head.declarator);
	/* A path that misses every head would not compile, so it is never taken. */
	if (head.declarator.kind != BLOCK_FUNCTION)
		return !head.declarator.name && (!head.last || head.last < walker->name);

	while (i < heads->count && heads->list[i].last < head.last)
		i++;
	if (i < heads->count && heads->list[i].last == head.last) {
		keep_shared(&heads->list[i].declarator, &head.declarator);
		return true;
	}
	if (heads->count == MAX_HEADS)
		return false;
	memmove(heads->list + i + 1, heads->list + i, (heads->count++ - i) * sizeof(head));
	heads->list[i] = head;
	return true;
}

/* Follows every path that leads up to @token. The rest of the path begins at @first. */
static bool walk(struct walker *walker, const struct token *token, size_t first)
{
	while (token > walker->tokens->list) {
		token--;
		if (++walker->steps > MAX_STEPS || !first)
			return false;
		if (token->kind == TOKEN_ELSE) {
			token = link_of(walker, token)->branch;
		} else if (token->kind == TOKEN_ENDIF) {
			bool may_be_skipped =
				!token_is_plain_else(link_of(walker, token)->previous);

			for (; !token_is_if(token); token = link_of(walker, token)->previous)
				if (link_of(walker, token)->previous->kind != TOKEN_IF_NEVER &&
				    !walk(walker, token, first))
					return false;
			if (!may_be_skipped)
				return true;
		} else if (token_is_char(token, ';') || token_is_char(token, '}')) {
			return add_path(walker, first, token);
		} else if (token_is_code(token)) {
			walker->path[--first] = token;
		}
	}
	return add_path(walker, first, NULL);
}

/* Whether nothing is compiled between the two, under any configuration. */
static bool brace_follows(const struct token *token, const struct token *brace)
{
	unsigned int skipping = 0;

	while (++token < brace) {
		if (skipping)
			skipping += token_is_if(token) - (token->kind == TOKEN_ENDIF);
		else if (token->kind == TOKEN_ELSE)
			skipping = 1;
		else if (token->kind != TOKEN_ENDIF && token->kind != TOKEN_EMPTY_LINE)
			return false;
	}
	return !skipping;
}

bool find_heads(const struct tokens *tokens, const struct link *links, const struct token *name,
		const struct token *brace, struct heads *heads)
{
	struct walker walker = { .tokens = tokens, .links = links, .name = name, .heads = heads };
	bool differ = false, are_last = true;

	heads->count = 0;
	if (!walk(&walker, brace, MAX_HEAD_TOKENS) || !heads->count)
		return false;
	heads->shared = heads->list[0].declarator;
	for (const struct head *head = heads->list; head < heads->list + heads->count; head++) {
		differ |= !are_called_alike(&heads->list[0].declarator, &head->declarator);
		are_last &= brace_follows(head->last, brace);
		keep_shared(&heads->shared, &head->declarator);
	}
	heads->need_own_bodies = differ && are_last;
	return true;
}
