// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "safety.h"
#include "util.h"

static const char noinstr[] = "noinstr code may call nothing that is instrumented";
static const char part_of_noinstr[] = "it is always inlined into noinstr code";

static const struct {
	const char *words, *reason;
} annotations[] = {
	{ " noinstr __noinstr_section __cpuidle ", noinstr },
	{ " notrace __no_instrument_function__ no_instrument_function ", "it is marked notrace" },
	{ " __naked naked __naked__ ", "a naked function has no frame" },
	{ " __head __pi ", "it runs before the kernel is mapped" },
};

void check_annotations(struct function *function, const struct token *start)
{
	const struct token *name = function->declarator.name;
	bool is_extern = false, is_inline = false;
	int depth = 0;

	for (const struct token *token = start; token < function->brace; token++) {
		depth += token_is_char(token, '(') - token_is_char(token, ')');
		is_extern |= token_is(token, "extern");
		is_inline |= token_among(token, " inline __inline __inline__ __always_inline ");
		/* Even a call that is never made would bring a warning. */
		function->declarator.is_callable &= !token_contains(token, "deprecated");
		function->always_inline |= token_is(token, "__always_inline");

		/* A parameter may have such a name. __attribute__ has two parentheses. */
		for (size_t i = 0; depth != 1 && i < COUNT_OF(annotations); i++)
			if (token_among(token, annotations[i].words))
				function->skipped = annotations[i].reason;
	}
	/* The macros of x86 and powerpc for exception entries hide a noinstr. */
	if (name && (token_contains(name, "DEFINE_IDTENTRY") ||
		     token_contains(name, "DEFINE_INTERRUPT_HANDLER")))
		function->skipped = noinstr;
	if (is_extern && is_inline)
		function->skipped = "an extern inline function can have no static data";
}

/* Members and initializers have no statements, and a semicolon ends their declaration. */
static bool holds_statements(const struct function *function, const struct token *end)
{
	const struct token *after = function->closing_brace + 1;
	bool has_semicolon = false;

	for (const struct token *token = function->brace; token < after; token++) {
		if (token_among(token, STATEMENTS))
			return true;
		has_semicolon |= token_is_char(token, ';');
	}
	return (has_semicolon || function->declarator.argument_count) &&
	       (after == end || after->kind == TOKEN_EMPTY_LINE);
}

static int compare_tokens(const struct token *a, const struct token *b)
{
	return a->length != b->length ? (int)a->length - (int)b->length :
					memcmp(a->text, b->text, a->length);
}

static int compare_functions(const void *a, const void *b)
{
	return compare_tokens((*(struct function *const *)a)->declarator.name,
			      (*(struct function *const *)b)->declarator.name);
}

/* Where the functions called @name begin, in a list sorted by name. */
static size_t lower_bound(struct function *const *sorted, size_t count, const struct token *name)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (compare_tokens(sorted[middle]->declarator.name, name) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* noinstr code has its helpers inlined so that they are noinstr too, and theirs in turn. */
static int skip_helpers_of_noinstr(struct outline *outline)
{
	struct function **helpers = calloc(2 * outline->count + 1, sizeof(struct function *));
	struct function **pending = helpers + outline->count;
	size_t helper_count = 0, pending_count = 0;

	if (!helpers)
		return -ENOMEM;
	for (struct function *f = outline->functions; f < outline->functions + outline->count; f++)
		if (f->skipped == noinstr)
			pending[pending_count++] = f;
		else if (f->always_inline && !f->skipped && f->declarator.name)
			helpers[helper_count++] = f;
	qsort(helpers, helper_count, sizeof(struct function *), compare_functions);

	while (pending_count) {
		const struct function *caller = pending[--pending_count];

		for (const struct token *t = caller->brace; t < caller->closing_brace; t++) {
			size_t i = lower_bound(helpers, helper_count, t);

			for (; i < helper_count && !helpers[i]->skipped &&
			       !compare_tokens(helpers[i]->declarator.name, t);
			     i++) {
				helpers[i]->skipped = part_of_noinstr;
				pending[pending_count++] = helpers[i];
			}
		}
	}
	free(helpers);
	return 0;
}

/* Heads that share a brace can open the body themselves only if all of them do. */
static void skip_heads_together(struct outline *outline)
{
	struct function *list = outline->functions;

	for (size_t i = 1; i < outline->count; i++)
		if (list[i].brace == list[i - 1].brace && list[i - 1].skipped)
			list[i].skipped = list[i - 1].skipped;
	for (size_t i = outline->count - 1; i; i--)
		if (list[i].brace == list[i - 1].brace && list[i].skipped)
			list[i - 1].skipped = list[i].skipped;
}

int check_bodies(struct outline *outline)
{
	const struct token *end;
	int ret;

	if (!outline->count)
		return 0;
	end = outline->tokens.list + outline->tokens.count;
	for (size_t i = 0; i < outline->count; i++) {
		struct function *function = &outline->functions[i];

		if (!function->closing_brace) {
			function->closing_brace = function->brace;
			function->skipped = "its braces do not balance in its #if branch";
		} else if (function->declarator.kind == BLOCK_UNKNOWN &&
			   !holds_statements(function, end)) {
			function->skipped = "a macro defines it, and it may not be a function";
		}
	}
	ret = skip_helpers_of_noinstr(outline);
	skip_heads_together(outline);
	return ret;
}
