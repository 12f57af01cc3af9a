// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "returns.h"
#include "rewrite.h"

#define MACRO "CPS_TRACED"
#define RESULT_MACRO "CPS_RETURNS"
#define RETURN_MACRO "CPS_RETURN"
#define BODY_MACRO "CPS_BODY"
#define BRACE_MACRO "CPS_BODY_BEGUN"
/* Parts the wrapper from a "return" that had no space after it. */
#define GLUE "/**/"
#define MARK_COMMENT "/* " MARK " */"

/* Copies a source to the result piece by piece. */
struct copier {
	const char *at, *end;
	struct text *result;
};

static void copy_up_to(struct copier *copier, const char *position)
{
	text_add(copier->result, copier->at, position - copier->at);
	copier->at = position;
}

static void cut(struct copier *copier, const char *start, const char *end)
{
	copy_up_to(copier, start);
	copier->at = end;
}

/* The parenthesis that ends "@name(...)" if a semicolon follows it, or else NULL. */
static const struct token *end_of_call(const struct token *token, const struct token *end,
				       const char *name)
{
	int depth = 0;

	if (end - token < 2 || !token_is(token, name) || !token_is_char(token + 1, '('))
		return NULL;
	while (++token < end) {
		depth += token_is_char(token, '(') - token_is_char(token, ')');
		if (!depth)
			return token + 1 < end && token_is_char(token + 1, ';') ? token : NULL;
	}
	return NULL;
}

/* The semicolon that ends "CPS_TRACED(2, a, b);" and its companions, or NULL. */
static const struct token *end_of_macro(const struct token *token, const struct token *end)
{
	if (token_is(token, BODY_MACRO) && ++token == end)
		return NULL;
	if (!token_is(token, MACRO) || ++token == end || !token_is_char(token++, '('))
		return NULL;
	if (token == end || token++->kind != TOKEN_LITERAL)
		return NULL;
	while (token < end && (token->kind == TOKEN_NAME || token_is_char(token, ',')))
		token++;
	if (end - token < 2 || !token_is_char(token, ')') || !token_is_char(token + 1, ';'))
		return NULL;
	return (end_of_call(token + 2, end, RESULT_MACRO) ?: token) + 1;
}

static void cut_macro(struct copier *copier, const char *start, const char *end)
{
	const char *line = start;

	while (line > copier->at && (line[-1] == ' ' || line[-1] == '\t'))
		line--;
	/* A formatter may have given it a line of its own. */
	if (line > copier->at && line[-1] == '\n' && (*end == '\n' || !strncmp(end, "\r\n", 2))) {
		start = line;
		end = strchr(end, '\n') + 1;
	} else if (line < start && start[-1] == ' ') {
		start--;
	}
	cut(copier, start, end);
}

/* Where the mark ends in a directive that begins with @prefix, or NULL. */
static const char *end_of_mark(const struct token *token, const char *prefix)
{
	const char *mark = memmem(token->text, token->length, MARK_COMMENT, strlen(MARK_COMMENT));

	if (!mark || strncmp(token->text, prefix, strlen(prefix)))
		return NULL;
	return mark + strlen(MARK_COMMENT);
}

static void cut_include(struct copier *copier, const struct token *token, const struct token *end)
{
	const char *mark = end_of_mark(token, "#include \"" HEADER_NAME "\"");

	if (!mark)
		return;
	if (token + 1 < end && end_of_mark(token + 1, "#line ")) {
		mark = token_end(token + 1);
		mark += mark < copier->end;
	}
	cut(copier, token->text, mark);
}

static void unwrap_return(struct copier *copier, const struct token *name,
			  const struct token *parenthesis)
{
	const char *start = name->text;

	if (start - copier->at >= (long)strlen("return" GLUE) &&
	    !strncmp(start - strlen("return" GLUE), "return" GLUE, strlen("return" GLUE)))
		start -= strlen(GLUE);
	cut(copier, start, token_end(name + 1));
	cut(copier, parenthesis->text, token_end(parenthesis));
}

static bool is_wrapped_brace(const struct token *token, const struct token *end)
{
	return end - token >= 4 && token_is(token, BRACE_MACRO) && token_is_char(token + 1, '(') &&
	       token_is_char(token + 2, '{') && token_is_char(token + 3, ')');
}

/* Takes out whatever cps_tracer put in at @token. Returns the last token that was part of it. */
static const struct token *remove_at(struct copier *copier, const struct token *token,
				     const struct token *end, struct rewrite *rewrite)
{
	const struct token *last = end_of_macro(token, end);

	if (last) {
		cut_macro(copier, token->text, token_end(last));
		rewrite->functions++;
		return last;
	}
	if (is_wrapped_brace(token, end)) {
		cut(copier, token->text, token[2].text);
		cut(copier, token[3].text, token_end(token + 3));
		return token + 3;
	}
	last = end_of_call(token, end, RETURN_MACRO);
	if (last)
		unwrap_return(copier, token, last);
	return last;
}

static int check_leftover(const struct token *token, struct rewrite *rewrite)
{
	if (token_among(token, " " MACRO " " RESULT_MACRO " " RETURN_MACRO " " BRACE_MACRO " "))
		return source_error(&rewrite->error, token->line,
				    "this CPS macro is not as cps_tracer wrote it: delete it");
	if (!rewrite->header_needed_at && token_among(token, HEADER_WORDS))
		rewrite->header_needed_at = token->line;
	if (!rewrite->older_macro_at && token_is(token, OLDER_MACRO))
		rewrite->older_macro_at = token->line;
	return 0;
}

int remove_macros(const struct text *source, struct rewrite *rewrite)
{
	const char *data = source->data ?: "";
	struct copier copier = { data, data + source->size, &rewrite->result };
	const struct token *removed = NULL;
	struct tokens tokens;
	int ret;

	*rewrite = (struct rewrite){};
	ret = tokenize(data, source->size, &tokens, &rewrite->error);
	for (size_t i = 0; !ret && i < tokens.count; i++) {
		const struct token *token = &tokens.list[i], *end = tokens.list + tokens.count;

		/* The expression inside a wrapper stays, and may need the header. */
		if (removed && token <= removed) {
			if (token_is_char(removed, ')'))
				ret = check_leftover(token, rewrite);
		} else if (token->kind == TOKEN_INCLUDE) {
			cut_include(&copier, token, end);
		} else {
			removed = remove_at(&copier, token, end, rewrite);
			if (!removed)
				ret = check_leftover(token, rewrite);
		}
	}
	copy_up_to(&copier, copier.end);
	free(tokens.list);
	return rewrite->result.failed ? -ENOMEM : ret;
}

/* Macros at the top, such as pr_fmt(), are meant for every header. */
static const char *after_leading_macros(const struct tokens *tokens)
{
	const char *position = tokens->start;

	for (const struct token *token = tokens->list;
	     token->kind == TOKEN_DEFINE || token->kind == TOKEN_EMPTY_LINE; token++)
		if (token->kind == TOKEN_DEFINE)
			position = token_end(token) + 1;
	return position;
}

static void insert_include(struct copier *copier, const struct outline *outline)
{
	const char *position;
	unsigned int line = 1;

	if (outline->include_line) {
		copy_up_to(copier, outline->include_line->text);
		text_add_string(copier->result, INCLUDE_TEXT);
		return;
	}

	/* With no line to spare, add one, and have the compiler count as before. */
	position = after_leading_macros(&outline->tokens);
	for (const char *at = copier->at; at < position; at++)
		line += *at == '\n';
	copy_up_to(copier, position);
	text_printf(copier->result, INCLUDE_TEXT "\n#line %u " MARK_COMMENT "\n", line);
}

static void add_tokens(struct text *text, const struct token *const *tokens, unsigned int count,
		       const char *separator)
{
	for (unsigned int i = 0; i < count; i++) {
		text_add_string(text, i ? separator : "");
		text_add(text, tokens[i]->text, tokens[i]->length);
	}
}

static void add_result_type(struct text *text, const struct declarator *declarator)
{
	text_add_string(text, " " RESULT_MACRO "(");
	if (declarator->is_callable) {
		text_printf(text, declarator->is_parenthesized ? "(%.*s)(" : "%.*s(",
			    (int)declarator->name->length, declarator->name->text);
		add_tokens(text, declarator->arguments, declarator->argument_count, ", ");
		/* A format with nothing after it would bring a warning. */
		text_add_string(text, declarator->is_variadic ? ", (void *)0)" : ")");
	} else {
		add_tokens(text, declarator->type, declarator->type_words, " ");
	}
	text_add_string(text, ");");
}

static void insert_macro(struct copier *copier, const struct function *function, bool is_last_head)
{
	const struct declarator *declarator = &function->declarator;
	bool opens_body = function->anchor < function->brace;

	copy_up_to(copier, token_end(function->anchor));
	text_printf(copier->result, "%s " MACRO "(%u%s", opens_body ? " " BODY_MACRO : "",
		    declarator->argument_count, declarator->argument_count ? ", " : "");
	add_tokens(copier->result, declarator->arguments, declarator->argument_count, ", ");
	text_add_string(copier->result, ");");
	if (function->has_result)
		add_result_type(copier->result, declarator);
	if (opens_body && is_last_head) {
		cut(copier, function->brace->text, token_end(function->brace));
		text_add_string(copier->result, BRACE_MACRO "({)");
	}
}

/* The wrapper begins on the line of the keyword, which is the line that it records. */
static void wrap_return(struct copier *copier, const struct return_statement *statement)
{
	const char *after = token_end(statement->keyword);

	copy_up_to(copier, after + (*after == ' '));
	text_add_string(copier->result, *after == ' ' ? RETURN_MACRO "(" : GLUE RETURN_MACRO "(");
	copy_up_to(copier, statement->semicolon->text);
	text_add_string(copier->result, ")");
}

static void insert_all(struct rewrite *rewrite, const struct returns *returns)
{
	const struct outline *outline = &rewrite->outline;
	struct copier copier = { rewrite->plain.data, rewrite->plain.data + rewrite->plain.size,
				 &rewrite->result };
	size_t next = 0;

	for (size_t i = 0; i < outline->count; i++) {
		const struct function *function = &outline->functions[i];

		if (function->skipped)
			continue;
		if (!rewrite->functions++)
			insert_include(&copier, outline);
		while (next < returns->count && returns->list[next].keyword < function->anchor)
			wrap_return(&copier, &returns->list[next++]);
		insert_macro(&copier, function,
			     i + 1 == outline->count || function[1].brace != function->brace);
	}
	while (next < returns->count)
		wrap_return(&copier, &returns->list[next++]);
	copy_up_to(&copier, copier.end);
}

/* Nothing is written that could not be taken out again. */
static int check_reversible(struct rewrite *rewrite)
{
	struct rewrite undone;
	int ret = remove_macros(&rewrite->result, &undone);

	if (ret == -EINVAL)
		rewrite->error = undone.error;
	else if (!ret && !text_equals(&undone.result, &rewrite->plain))
		ret = source_error(
			&rewrite->error, 1,
			"removal would not restore it: delete what is left of an earlier injection");
	rewrite_free(&undone);
	return ret;
}

int insert_macros(const struct text *source, enum rewrite_style style, struct rewrite *rewrite)
{
	struct returns returns = {};
	int ret = remove_macros(source, rewrite);

	if (ret)
		return ret;
	*rewrite = (struct rewrite){ .plain = rewrite->result,
				     .older_macro_at = rewrite->older_macro_at };
	ret = outline_source(rewrite->plain.data, rewrite->plain.size, style == REWRITE_FULL,
			     &rewrite->outline, &rewrite->error);
	if (!ret && style == REWRITE_FULL)
		ret = find_returns(&rewrite->outline, &returns);
	if (!ret) {
		insert_all(rewrite, &returns);
		ret = rewrite->result.failed ? -ENOMEM : check_reversible(rewrite);
	}
	free(returns.list);
	return ret;
}

void rewrite_free(struct rewrite *rewrite)
{
	text_free(&rewrite->result);
	text_free(&rewrite->plain);
	outline_free(&rewrite->outline);
}

bool includes_header_itself(const struct text *source, bool *has_directory)
{
	struct source_error error;
	struct tokens tokens;
	bool found = false;

	if (!memmem(source->data, source->size, HEADER_NAME, strlen(HEADER_NAME)))
		return false;
	/* The tokens before an error still count. */
	tokenize(source->data, source->size, &tokens, &error);
	for (size_t i = 0; !found && i < tokens.count; i++) {
		const struct token *token = &tokens.list[i];

		if (token->kind != TOKEN_INCLUDE || token_contains(token, MARK_COMMENT))
			continue;
		*has_directory = token_contains(token, "/" HEADER_NAME);
		found = *has_directory || token_contains(token, "\"" HEADER_NAME) ||
			token_contains(token, "<" HEADER_NAME);
	}
	free(tokens.list);
	return found;
}
