// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rewrite.h"

#define MACRO "CPS_TRACED"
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

static const char *end_of(const struct token *token)
{
	return token->text + token->length;
}

/* The semicolon that ends "CPS_TRACED(2, a, b);", or NULL if @token does not begin that. */
static const struct token *end_of_macro(const struct token *token, const struct token *end)
{
	if (!token_is(token, MACRO) || ++token == end || !token_is_char(token++, '('))
		return NULL;
	if (token == end || token++->kind != TOKEN_LITERAL)
		return NULL;
	while (token < end && (token->kind == TOKEN_NAME || token_is_char(token, ',')))
		token++;
	if (end - token < 2 || !token_is_char(token, ')') || !token_is_char(token + 1, ';'))
		return NULL;
	return token + 1;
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
	copy_up_to(copier, start);
	copier->at = end;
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
		mark = end_of(token + 1);
		mark += mark < copier->end;
	}
	copy_up_to(copier, token->text);
	copier->at = mark;
}

int remove_macros(const struct text *source, struct rewrite *rewrite)
{
	const char *data = source->data ?: "";
	struct copier copier = { data, data + source->size, &rewrite->result };
	struct tokens tokens;
	int ret;

	*rewrite = (struct rewrite){};
	ret = tokenize(data, source->size, &tokens, &rewrite->error);
	for (size_t i = 0; !ret && i < tokens.count; i++) {
		const struct token *token = &tokens.list[i], *end = tokens.list + tokens.count;
		const struct token *semicolon = end_of_macro(token, end);

		if (semicolon) {
			cut_macro(&copier, token->text, end_of(semicolon));
			rewrite->functions++;
		} else if (token_is(token, MACRO)) {
			ret = source_error(&rewrite->error, token->line,
					   "this " MACRO
					   " is not as cps_tracer wrote it: delete it");
		} else if (token->kind == TOKEN_INCLUDE) {
			cut_include(&copier, token, end);
		} else if (!rewrite->header_needed_at && token_among(token, HEADER_WORDS)) {
			rewrite->header_needed_at = token->line;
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
			position = end_of(token) + 1;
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

static void insert_macro(struct copier *copier, const struct function *function)
{
	const struct declarator *declarator = &function->declarator;

	copy_up_to(copier, end_of(function->anchor));
	text_printf(copier->result, " " MACRO "(%u", declarator->argument_count);
	for (unsigned int i = 0; i < declarator->argument_count; i++) {
		text_add_string(copier->result, ", ");
		text_add(copier->result, declarator->arguments[i]->text,
			 declarator->arguments[i]->length);
	}
	text_add_string(copier->result, ");");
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

int insert_macros(const struct text *source, struct rewrite *rewrite)
{
	const struct outline *outline = &rewrite->outline;
	struct copier copier = { .result = &rewrite->result };
	int ret = remove_macros(source, rewrite);

	if (ret)
		return ret;
	*rewrite = (struct rewrite){ .plain = rewrite->result };
	copier.at = rewrite->plain.data;
	copier.end = copier.at + rewrite->plain.size;
	ret = outline_source(copier.at, rewrite->plain.size, &rewrite->outline, &rewrite->error);
	if (ret)
		return ret;

	for (size_t i = 0; i < outline->count; i++) {
		if (outline->functions[i].skipped)
			continue;
		if (!rewrite->functions++)
			insert_include(&copier, outline);
		insert_macro(&copier, &outline->functions[i]);
	}
	copy_up_to(&copier, copier.end);
	return rewrite->result.failed ? -ENOMEM : check_reversible(rewrite);
}

void rewrite_free(struct rewrite *rewrite)
{
	text_free(&rewrite->result);
	text_free(&rewrite->plain);
	outline_free(&rewrite->outline);
}
