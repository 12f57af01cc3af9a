// SPDX-License-Identifier: GPL-2.0
/*
 * Follows braces through a file. Each branch of an #if starts from the state at the #if, and
 * the first branch's state goes on after the #endif, so branches may each open the same block.
 *
 * Those first branches may exclude each other, so that the braces do not add up. The file is then
 * read again with the least and the most depth that any branch gives, and within that range the
 * layout tells which brace ends a function.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "heads.h"
#include "outline.h"
#include "safety.h"
#include "util.h"

struct position {
	const struct token *head; /* the last token at file scope since a block */
	const struct token *outermost; /* the brace or parenthesis that is open */
	size_t first_function; /* this and later ones await their closing brace */
	unsigned int braces, parentheses;
	unsigned int doubtful_braces; /* how many of @braces some branch did not open */
	unsigned int conditionals; /* how many were open at the outermost brace */
};

struct conditional {
	struct position at_if, after_first;
	const struct token *opening, *branch;
	bool has_first, dead;
};

struct scanner {
	struct outline *outline;
	struct source_error *error;
	struct link *links;
	struct position now;
	struct conditional conditionals[MAX_CONDITIONAL_DEPTH];
	unsigned int depth;
	bool own_bodies, by_layout;
	bool header_is_used, seen_include, include_line_is_final;
};

static struct link *link_of(const struct scanner *scanner, const struct token *token)
{
	return &scanner->links[token - scanner->outline->tokens.list];
}

static bool in_dead_branch(const struct scanner *scanner, unsigned int depth)
{
	return depth && scanner->conditionals[depth - 1].dead;
}

/* Widens @merged, the state after an #if, to allow for a branch that ended in @other. */
static void merge_branch(struct position *merged, const struct position *other, bool was_in_block)
{
	unsigned int least = merged->braces - merged->doubtful_braces;

	if (least > other->braces - other->doubtful_braces)
		least = other->braces - other->doubtful_braces;
	if (was_in_block && !merged->braces)
		return;
	if (other->braces > merged->braces || (was_in_block && !other->braces))
		*merged = *other;
	merged->doubtful_braces = merged->braces - least;
}

static int follow_conditional(struct scanner *scanner, const struct token *token)
{
	struct conditional *inner;

	if (token_is_if(token)) {
		if (scanner->depth == MAX_CONDITIONAL_DEPTH)
			return source_error(scanner->error, token->line,
					    "#if is nested more than 256 deep");
		scanner->conditionals[scanner->depth] = (struct conditional){
			.at_if = scanner->now,
			.opening = token,
			.branch = token,
			.dead = token->kind == TOKEN_IF_NEVER ||
				in_dead_branch(scanner, scanner->depth),
		};
		scanner->depth++;
		return 0;
	}

	if (!scanner->depth)
		return source_error(scanner->error, token->line, "this directive has no #if");
	inner = &scanner->conditionals[scanner->depth - 1];
	*link_of(scanner, token) = (struct link){ inner->branch, inner->opening };
	if (!inner->dead && !inner->has_first) {
		inner->after_first = scanner->now;
		inner->has_first = true;
	} else if (!inner->dead && scanner->by_layout) {
		merge_branch(&inner->after_first, &scanner->now, inner->at_if.braces);
	}
	if (token->kind == TOKEN_ELSE) {
		scanner->now = inner->at_if;
		inner->branch = token;
		inner->dead = in_dead_branch(scanner, scanner->depth - 1);
	} else {
		scanner->now = inner->has_first ? inner->after_first : inner->at_if;
		if (scanner->by_layout && !token_is_plain_else(inner->branch))
			merge_branch(&scanner->now, &inner->at_if, inner->at_if.braces);
		scanner->depth--;
	}
	return 0;
}

/* Whether @token is compiled whenever the present token is. */
static bool is_unconditional(const struct scanner *scanner, const struct token *token)
{
	const struct token *branch = link_of(scanner, token)->branch;

	for (unsigned int i = 0; branch && i < scanner->depth; i++)
		if (scanner->conditionals[i].branch == branch)
			return true;
	return !branch;
}

static void drop_conditional_arguments(const struct scanner *scanner, struct declarator *declarator)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < declarator->argument_count; i++) {
		if (is_unconditional(scanner, declarator->arguments[i]))
			declarator->arguments[kept++] = declarator->arguments[i];
		else
			declarator->hidden = "#if chooses its parameters";
	}
	declarator->argument_count = kept;
	declarator->is_callable = false;
	declarator->type_words = 0;
}

/* "__label__ a, b;" must come before any other declaration. */
static const struct token *after_local_labels(const struct token *anchor, const struct token *end)
{
	bool in_declaration = false;

	for (const struct token *token = anchor + 1; token < end; token++) {
		if (token->kind == TOKEN_EMPTY_LINE)
			continue;
		if (!in_declaration) {
			if (!token_is(token, "__label__"))
				break;
			in_declaration = true;
		} else if (token_is_char(token, ';')) {
			anchor = token;
			in_declaration = false;
		} else if (token->kind != TOKEN_NAME && !token_is_char(token, ',')) {
			break;
		}
	}
	return anchor;
}

static int add_function(struct outline *outline, struct function *function)
{
	struct function *list = grow_array(outline->functions, outline->count, sizeof(*list));

	if (!list)
		return -ENOMEM;
	function->line = (function->declarator.name ?: function->brace)->line;
	outline->functions = list;
	list[outline->count++] = *function;
	return 0;
}

static bool has_conditional(const struct token *token, const struct token *end)
{
	while (token < end && !token_is_conditional(token))
		token++;
	return token < end;
}

static int add_conditional_function(struct scanner *scanner, struct function *function)
{
	struct outline *outline = scanner->outline;
	struct heads heads;
	int ret = 0;

	if (!function->declarator.name ||
	    !find_heads(&outline->tokens, scanner->links, function->declarator.name,
			function->brace, &heads)) {
		drop_conditional_arguments(scanner, &function->declarator);
		return add_function(outline, function);
	}
	if (!scanner->own_bodies || !heads.need_own_bodies || function->anchor != function->brace) {
		function->declarator = heads.shared;
		return add_function(outline, function);
	}
	for (size_t i = 0; !ret && i < heads.count; i++) {
		function->declarator = heads.list[i].declarator;
		function->anchor = heads.list[i].last;
		ret = add_function(outline, function);
	}
	return ret;
}

static int open_block(struct scanner *scanner, const struct token *brace)
{
	const struct token *head[MAX_HEAD_TOKENS], *start = brace;
	struct outline *outline = scanner->outline;
	struct function function = { .brace = brace };
	size_t first = MAX_HEAD_TOKENS;

	for (const struct token *token = scanner->now.head; token && first;
	     token = link_of(scanner, token)->previous)
		head[--first] = token;
	scanner->now.first_function = outline->count;
	parse_declarator(head + first, MAX_HEAD_TOKENS - first, &function.declarator);
	if (function.declarator.kind == BLOCK_DATA)
		return 0;

	function.anchor = after_local_labels(brace, outline->tokens.list + outline->tokens.count);
	/* From the token after the last declaration, so that all branches are seen. */
	for (size_t i = MAX_HEAD_TOKENS; i > first; i--) {
		start = head[i - 1];
		if (token_is_char(start, ';') &&
		    (!function.declarator.name || start < function.declarator.name))
			break;
	}
	check_annotations(&function,
			  brace - start > MAX_HEAD_TOKENS ? brace - MAX_HEAD_TOKENS : start);

	return has_conditional(start, brace) ? add_conditional_function(scanner, &function) :
					       add_function(outline, &function);
}

static void close_block(struct scanner *scanner, const struct token *brace)
{
	struct outline *outline = scanner->outline;

	for (size_t i = outline->count; i > scanner->now.first_function; i--) {
		if (outline->functions[i - 1].closing_brace)
			break;
		outline->functions[i - 1].closing_brace = brace;
	}
	scanner->now.head = NULL;
	scanner->now.braces = 0;
	scanner->now.doubtful_braces = 0;
}

/* A function's last brace begins its line, and no statement follows it. */
static bool looks_like_last_brace(const struct scanner *scanner, const struct token *brace)
{
	const struct tokens *tokens = &scanner->outline->tokens;
	const struct token *next = brace + 1, *end = tokens->list + tokens->count;

	if (brace->text[-1] != '\n' || scanner->depth > scanner->now.conditionals)
		return false;
	while (next < end && !token_is_code(next))
		next++;
	return next == end || !(token_is_char(next, '}') || token_among(next, STATEMENTS "else "));
}

static void follow_closing_brace(struct scanner *scanner, const struct token *brace)
{
	struct position *now = &scanner->now;
	bool may_be_last = now->braces - now->doubtful_braces <= 1;

	if (now->braces == 1 || (may_be_last && looks_like_last_brace(scanner, brace))) {
		close_block(scanner, brace);
		return;
	}
	now->braces--;
	now->doubtful_braces -= may_be_last;
}

static int follow_code(struct scanner *scanner, const struct token *token)
{
	struct position *now = &scanner->now;

	if (now->braces) {
		now->braces += token_is_char(token, '{');
		if (token_is_char(token, '}'))
			follow_closing_brace(scanner, token);
		return 0;
	}

	/* Braces inside parentheses are a macro's business. */
	if (!now->parentheses) {
		if (token_is_char(token, '}') || token_is_char(token, ')'))
			return source_error(scanner->error, token->line,
					    "this bracket closes nothing");
		now->outermost = token;
		if (token_is_char(token, '{')) {
			now->braces = 1;
			now->conditionals = scanner->depth;
			return open_block(scanner, token);
		}
	}
	now->parentheses += token_is_char(token, '(');
	now->parentheses -= token_is_char(token, ')');
	*link_of(scanner, token) = (struct link){
		.previous = now->head,
		.branch = scanner->depth ? scanner->conditionals[scanner->depth - 1].branch : NULL,
	};
	now->head = token;
	return 0;
}

static bool is_between_declarations(const struct scanner *scanner)
{
	const struct position *now = &scanner->now;

	return !scanner->depth && !now->braces && !now->parentheses &&
	       (!now->head || token_is_char(now->head, ';'));
}

/*
 * The best line is the first blank one after the file's own includes. It must not come before
 * a macro that is meant for every header, as pr_fmt() is.
 */
static void choose_include_line(struct scanner *scanner, const struct token *token)
{
	struct outline *outline = scanner->outline;

	if (outline->count || scanner->header_is_used)
		return;
	if (token->kind == TOKEN_INCLUDE) {
		scanner->seen_include = true;
		scanner->include_line_is_final = false;
	} else if (token->kind == TOKEN_DEFINE && !scanner->seen_include && !scanner->depth) {
		outline->include_line = NULL;
		scanner->include_line_is_final = false;
	} else if (token->kind == TOKEN_EMPTY_LINE && !scanner->include_line_is_final &&
		   is_between_declarations(scanner)) {
		outline->include_line = token;
		scanner->include_line_is_final = token->text[0] == '\n' || token->text[0] == '\r';
	}
}

static int follow(struct scanner *scanner, const struct token *token)
{
	switch (token->kind) {
	case TOKEN_IF:
	case TOKEN_IF_NEVER:
	case TOKEN_ELSE:
	case TOKEN_ENDIF:
		return follow_conditional(scanner, token);
	case TOKEN_EMPTY_LINE:
	case TOKEN_INCLUDE:
	case TOKEN_DEFINE:
	case TOKEN_OTHER_DIRECTIVE:
		choose_include_line(scanner, token);
		return 0;
	default:
		if (in_dead_branch(scanner, scanner->depth))
			return 0;
		if (token->kind == TOKEN_OPEN_QUOTE)
			return source_error(scanner->error, token->line, "this quote never ends");
		scanner->header_is_used |= token_among(token, HEADER_WORDS);
		return follow_code(scanner, token);
	}
}

static int scan(struct scanner *scanner)
{
	const struct tokens *tokens = &scanner->outline->tokens;

	for (size_t i = 0; i < tokens->count; i++) {
		int ret = follow(scanner, &tokens->list[i]);

		if (ret)
			return ret;
	}
	if (scanner->depth)
		return source_error(scanner->error,
				    scanner->conditionals[scanner->depth - 1].opening->line,
				    "this #if has no #endif");
	if (scanner->now.braces || scanner->now.parentheses)
		return source_error(scanner->error, scanner->now.outermost->line,
				    "this bracket is never closed");
	return 0;
}

static int scan_afresh(struct outline *outline, bool own_bodies, bool by_layout,
		       struct source_error *error)
{
	struct scanner scanner = {
		.outline = outline,
		.error = error,
		.links = calloc(outline->tokens.count + 1, sizeof(*scanner.links)),
		.own_bodies = own_bodies,
		.by_layout = by_layout,
	};
	int ret;

	free(outline->functions);
	outline->functions = NULL;
	outline->count = 0;
	outline->include_line = NULL;
	ret = scanner.links ? scan(&scanner) : -ENOMEM;
	free(scanner.links);
	return ret;
}

int outline_source(const char *text, size_t size, bool own_bodies, struct outline *outline,
		   struct source_error *error)
{
	struct source_error second_error;
	int ret;

	*outline = (struct outline){};
	ret = tokenize(text, size, &outline->tokens, error);
	if (ret)
		return ret;
	ret = scan_afresh(outline, own_bodies, false, error);
	if (ret == -EINVAL)
		ret = scan_afresh(outline, own_bodies, true, &second_error);
	return ret ?: check_bodies(outline);
}

void outline_free(struct outline *outline)
{
	free(outline->tokens.list);
	free(outline->functions);
	*outline = (struct outline){};
}
