// SPDX-License-Identifier: GPL-2.0
/* A statement in any doubt is left as it is: its call then shows no value, never a wrong one. */

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "returns.h"
#include "util.h"

struct finder {
	struct returns *returns;
	void *statement_macros; /* a tree of the #define directives that end in a semicolon */
};

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static int compare_names(const void *a, const void *b)
{
	size_t a_length = name_length(a), b_length = name_length(b);

	return a_length != b_length ? (a_length > b_length ? 1 : -1) : memcmp(a, b, a_length);
}

/* "#define GET(x) x->y;" serves in a return statement, but not inside parentheses. */
static int note_macro(struct finder *finder, const struct token *directive)
{
	const char *name = directive->text + 1, *end = token_end(directive);

	while (isspace((unsigned char)end[-1]))
		end--;
	if (end[-1] != ';')
		return 0;
	name += strspn(name, " \t");
	name += name_length(name);
	name += strspn(name, " \t");
	return tsearch(name, &finder->statement_macros, compare_names) ? 0 : -ENOMEM;
}

/* The semicolon that ends a plain expression, or NULL. */
static const struct token *end_of_expression(const struct finder *finder, const struct token *token,
					     const struct token *end)
{
	int depth = 0;

	for (; token < end; token++) {
		if (token->kind == TOKEN_EMPTY_LINE)
			continue;
		if (token->kind > TOKEN_PUNCTUATOR || token_among(token, STATEMENTS) ||
		    (token->kind == TOKEN_NAME &&
		     tfind(token->text, &finder->statement_macros, compare_names)))
			return NULL;
		depth += token_is_char(token, '(') || token_is_char(token, '{');
		depth -= token_is_char(token, ')') || token_is_char(token, '}');
		if (depth < 0)
			return NULL;
		/* The wrapper repeats its text, which a label in a statement expression forbids. */
		if (token_is_char(token, ';'))
			return depth ? NULL : token;
	}
	return NULL;
}

static bool is_wrappable(const struct token *keyword, const struct token *last)
{
	int parentheses = 0;
	bool has_value = false;

	for (const struct token *token = keyword + 1; token < last; token++) {
		parentheses += token_is_char(token, '(') - token_is_char(token, ')');
		if (parentheses < 0)
			return false;
		has_value |= token_is_code(token);
	}
	return has_value && !parentheses;
}

/* "int inner(...) {": its returns would be taken for those of the function around it. */
static bool has_nested_function(const struct token *token, const struct token *end)
{
	bool after_declarator = false;
	int parentheses = 0;

	for (token += 2; token < end; token++) {
		if (token_is_char(token, '(') && !parentheses++) {
			after_declarator = token[-1].kind == TOKEN_NAME &&
					   !token_among(token - 1, STATEMENTS) &&
					   (token_is_char(token - 2, '*') ||
					    (token[-2].kind == TOKEN_NAME &&
					     !token_among(token - 2, " else do ")));
		} else if (token_is_char(token, ')') && parentheses && !--parentheses) {
			if (after_declarator && token_is_char(token + 1, '{'))
				return true;
		} else if (token_is_char(token, ';')) {
			parentheses = 0;
			after_declarator = false;
		}
	}
	return false;
}

static int add_return(struct returns *returns, struct return_statement statement)
{
	struct return_statement *list = grow_array(returns->list, returns->count, sizeof(*list));

	if (!list)
		return -ENOMEM;
	returns->list = list;
	list[returns->count++] = statement;
	return 0;
}

/* A return inside parentheses is a macro's argument, which may be quoted or put anywhere. */
static int search_body(struct finder *finder, const struct token *token, const struct token *end)
{
	unsigned int at_if[MAX_CONDITIONAL_DEPTH], conditionals = 0, parentheses = 0;
	int ret = 0;

	for (; !ret && token < end; token++) {
		if (token_is_if(token))
			at_if[conditionals++] = parentheses;
		else if (token->kind == TOKEN_ELSE)
			parentheses = conditionals ? at_if[conditionals - 1] : 0;
		else if (token->kind == TOKEN_ENDIF)
			conditionals -= conditionals > 0;
		parentheses += token_is_char(token, '(');
		parentheses -= token_is_char(token, ')') && parentheses;

		if (!parentheses && token_is(token, "return")) {
			const struct token *last = end_of_expression(finder, token + 1, end);

			if (last && is_wrappable(token, last))
				ret = add_return(finder->returns,
						 (struct return_statement){ token, last });
		}
	}
	return ret;
}

static bool can_name_result(const struct function *function)
{
	const struct declarator *declarator = &function->declarator;

	if (function->skipped || (declarator->type_words && token_is(declarator->type[0], "void")))
		return false;
	return declarator->is_callable || declarator->type_words;
}

/* @first to @end are the heads that #if chooses for one body, and most often just one. */
static int search_function(struct finder *finder, struct function *first, struct function *end)
{
	const struct token *start = first->brace, *last = first->closing_brace;
	struct returns *returns = finder->returns;
	size_t before = returns->count;
	bool wanted = false;
	int ret;

	for (const struct function *function = first; function < end; function++)
		wanted |= can_name_result(function);
	if (!wanted || has_nested_function(end[-1].brace, last))
		return 0;
	/* Bodies can overlap, where #if chooses their closing braces too. */
	if (before && start < returns->list[before - 1].semicolon)
		start = returns->list[before - 1].semicolon;
	ret = search_body(finder, start, last);
	for (struct function *function = first; function < end; function++)
		function->has_result = returns->count > before && can_name_result(function);
	return ret;
}

int find_returns(struct outline *outline, struct returns *returns)
{
	struct finder finder = { .returns = returns };
	int ret = 0;

	*returns = (struct returns){};
	for (size_t i = 0; !ret && i < outline->tokens.count; i++)
		if (outline->tokens.list[i].kind == TOKEN_DEFINE)
			ret = note_macro(&finder, &outline->tokens.list[i]);
	for (size_t first = 0, end = 0; !ret && first < outline->count; first = end) {
		struct function *list = outline->functions;

		while (end < outline->count && list[end].closing_brace == list[first].closing_brace)
			end++;
		ret = search_function(&finder, list + first, list + end);
	}
	tdestroy(finder.statement_macros, free_nothing);
	return ret;
}
