// SPDX-License-Identifier: GPL-2.0
/*
 * Without the headers nothing says which names are types or macros, so this goes by position.
 * Where that leaves a doubt it gives up an argument rather than break the build.
 */

#include <ctype.h>
#include <string.h>

#include "declarator.h"

#define TAGS " struct union enum "
#define TYPEOF " typeof __typeof __typeof__ "
#define BASIC_TYPES " void char short int long float double signed unsigned _Bool __int128 "
#define QUALIFIERS                                                                                \
	" const volatile restrict register __restrict __restrict__ __const __user __iomem __rcu " \
	"__percpu __force __maybe_unused __always_unused "
/* Those that take parentheses, and so look like the declarator. */
#define ANNOTATIONS                                                                                \
	" __attribute__ __attribute __aligned __section __printf __scanf __alloc_size __acquires " \
	"__releases __must_hold __cond_acquires __acquire __release __diagnose_as __copy "
#define PLAIN_TYPES BASIC_TYPES "bool size_t ssize_t loff_t s32 s64 u8 u16 u32 u64 blk_status_t "
#define STORAGE " static extern inline __inline __always_inline noinline __init __exit asmlinkage "

static const struct token long_type = { .text = "long", .length = 4, .kind = TOKEN_NAME };

struct range {
	const struct token *const *first, *const *end;
};

static bool is_empty(struct range range)
{
	return range.first >= range.end;
}

static bool starts_with(struct range range, char c)
{
	return !is_empty(range) && token_is_char(*range.first, c);
}

static bool starts_with_name(struct range range)
{
	return !is_empty(range) && (*range.first)->kind == TOKEN_NAME;
}

/* Takes one token off @range, or a whole bracketed group. Returns the inside of a group. */
static struct range take_item(struct range *range)
{
	struct range inside = { range->first + 1, range->first + 1 };
	int depth = 0;

	do {
		const struct token *token = *range->first++;

		depth += token_is_char(token, '(') || token_is_char(token, '[');
		depth -= token_is_char(token, ')') || token_is_char(token, ']');
	} while (depth > 0 && !is_empty(*range));
	if (range->first > inside.first)
		inside.end = range->first - 1;
	return inside;
}

/* Takes everything up to the next @separator outside brackets, and that too. */
static struct range take_until(struct range *range, char separator)
{
	struct range piece = { range->first, range->first };

	while (!is_empty(*range) && !starts_with(*range, separator))
		take_item(range);
	piece.end = range->first;
	if (!is_empty(*range))
		range->first++;
	return piece;
}

static bool is_single_name(struct range range)
{
	return range.end - range.first == 1 && starts_with_name(range);
}

static bool looks_like_macro(const struct token *name)
{
	for (unsigned int i = 0; i < name->length; i++)
		if (islower((unsigned char)name->text[i]))
			return false;
	return name->length > 1;
}

static bool looks_like_annotation(const struct token *name)
{
	return looks_like_macro(name) || (name->length > 2 && !memcmp(name->text, "__", 2));
}

/* "(*name)" or "(__user *name)", as against a list of parameters. */
static bool is_pointer_declarator(struct range inside)
{
	while (!is_empty(inside) && token_among(*inside.first, QUALIFIERS))
		inside.first++;
	return starts_with(inside, '*');
}

static const struct token *parameter_name(struct range rest)
{
	const struct token *name = NULL;
	bool has_type = false;

	while (!is_empty(rest)) {
		const struct token *token = *rest.first;
		struct range inside = take_item(&rest);
		bool is_call = starts_with(rest, '(');

		if (token_is_char(token, '(') &&
		    (is_pointer_declarator(inside) || (is_call && is_single_name(inside)))) {
			rest = inside;
		} else if (token_is_char(token, '*')) {
			name = NULL;
		} else if (token->kind != TOKEN_NAME || token_among(token, QUALIFIERS)) {
			continue;
		} else if (token_among(token, ANNOTATIONS TYPEOF)) {
			has_type |= token_among(token, TYPEOF);
			if (is_call)
				take_item(&rest);
		} else if (token_among(token, TAGS)) {
			/* Its tag serves as the type. */
			has_type = false;
		} else if (!has_type || token_among(token, BASIC_TYPES)) {
			has_type = true;
			name = NULL;
		} else if (!looks_like_annotation(token) || (!name && !is_call)) {
			name = token;
		} else if (name && !is_call && looks_like_annotation(name)) {
			/* Two words, and either could be the annotation. */
			return NULL;
		}
	}
	return name;
}

static void add_argument(struct declarator *result, const struct token *name)
{
	if (!name)
		result->hidden = "a macro hides a parameter's name";
	else if (result->argument_count == MAX_ARGUMENTS)
		result->hidden = "it has more than 24 parameters";
	else
		result->arguments[result->argument_count++] = name;
}

/* A word beyond a type and a name may be a macro that brings further parameters. */
static bool has_spare_word(struct range parameter)
{
	bool has_basic_type = false;
	int words = 0;

	while (!is_empty(parameter)) {
		const struct token *token = *parameter.first;

		take_item(&parameter);
		if (token_among(token, BASIC_TYPES))
			has_basic_type = true;
		else if (token->kind == TOKEN_NAME && !token_among(token, QUALIFIERS TAGS))
			words++;
	}
	return words + has_basic_type > 2;
}

static void add_parameters(struct declarator *result, struct range list)
{
	while (!is_empty(list)) {
		struct range piece = take_until(&list, ',');

		result->is_variadic = starts_with(piece, '.');
		result->is_callable &= !has_spare_word(piece);
		if (!starts_with(piece, '.') &&
		    !(is_single_name(piece) && token_is(*piece.first, "void")))
			add_argument(result, parameter_name(piece));
	}
}

/* After its name, SYSCALL_DEFINEn takes "type, name" for each parameter. */
static void add_parameter_pairs(struct declarator *result, struct range list)
{
	while (!is_empty(list)) {
		struct range type = take_until(&list, ','), name;

		/* SC_ARG64(offset) stands for two whole pairs. */
		if (type.end - type.first > 1 && token_is_char(type.first[1], '(')) {
			add_argument(result, NULL);
			continue;
		}
		name = take_until(&list, ',');
		add_argument(result, is_single_name(name) ? *name.first : NULL);
	}
}

static bool takes_nothing(struct range list)
{
	return is_empty(list) || (is_single_name(list) && token_is(*list.first, "void"));
}

/* As against the arguments of a macro or of an annotation. */
static bool is_parameter_list(struct range list)
{
	bool declares = takes_nothing(list);

	while (!is_empty(list)) {
		struct range piece = take_until(&list, ',');

		if (starts_with(piece, '.'))
			continue;
		if (!starts_with_name(piece))
			return false;
		declares |= parameter_name(piece) != NULL;
		while (!is_empty(piece)) {
			if (!starts_with_name(piece) && !starts_with(piece, '*') &&
			    !starts_with(piece, '(') && !starts_with(piece, '['))
				return false;
			take_item(&piece);
		}
	}
	return declares;
}

/* "struct name" with nothing after it but annotations, or any "=". */
static bool opens_data(struct range head)
{
	bool after_tag = false;
	int names = 0;

	while (!is_empty(head)) {
		const struct token *token = *head.first;

		take_item(&head);
		if (token_is_char(token, '='))
			return true;
		if (token_among(token, TAGS)) {
			after_tag = true;
			names = 0;
		} else if (token->kind != TOKEN_NAME) {
			after_tag = false;
		} else if (!token_among(token, ANNOTATIONS) && names++) {
			continue;
		} else if (starts_with(head, '(')) {
			take_item(&head);
		}
	}
	return after_tag;
}

/* A name, and the parentheses that follow it. */
struct call {
	const struct token *name, *macro_argument;
	struct range list;
	bool has_type, is_prototype, is_parenthesized;
};

static const struct token *first_name(struct range range)
{
	return starts_with_name(range) ? *range.first : NULL;
}

/* The last call in @head that has a list of parameters, or else just the last. */
static struct call find_call(struct range head)
{
	struct call best = {}, call = {};
	bool after_type = false;

	while (!is_empty(head)) {
		const struct token *token = *head.first;
		struct range inside = take_item(&head);

		if (token_among(token, ANNOTATIONS TYPEOF)) {
			after_type |= token_among(token, TYPEOF);
			if (starts_with(head, '('))
				take_item(&head);
		} else if (token->kind == TOKEN_NAME) {
			call = (struct call){ .name = token, .has_type = after_type };
			after_type = true;
		} else if (!token_is_char(token, '(')) {
			call.name = NULL;
		} else if (starts_with(inside, '*')) {
			/* It returns a pointer to a function, whose parameters follow. */
			head = inside;
			after_type = true;
		} else if (starts_with(head, '(')) {
			/* "int (name)(...)", or "MACRO(name)(...)". */
			if (call.name && looks_like_macro(call.name))
				call.macro_argument = first_name(inside);
			else
				call = (struct call){ .name = first_name(inside),
						      .has_type = true,
						      .is_parenthesized = true };
		} else if (call.name) {
			call.list = inside;
			call.is_prototype = is_parameter_list(inside) &&
					    (call.has_type || !looks_like_macro(call.name));
			if (call.is_prototype || !best.is_prototype)
				best = call;
			call.name = NULL;
			after_type = false;
		}
	}
	return best;
}

/* Any word before the name that is not known could be part of the type, so then there is none. */
static void find_plain_type(struct range head, struct declarator *result)
{
	unsigned int words = 0;

	for (; *head.first != result->name; head.first++) {
		if (token_among(*head.first, STORAGE))
			continue;
		if (words == MAX_TYPE_WORDS || !token_among(*head.first, PLAIN_TYPES))
			return;
		result->type[words++] = *head.first;
	}
	result->type_words = words;
}

static bool defines_system_call(const struct token *name)
{
	return !strncmp(name->text, "SYSCALL_DEFINE", strlen("SYSCALL_DEFINE")) ||
	       !strncmp(name->text, "COMPAT_SYSCALL_DEFINE", strlen("COMPAT_SYSCALL_DEFINE"));
}

static void parse_head(struct range head, struct declarator *result)
{
	struct call call = find_call(head);
	struct range list = call.list;

	result->name = call.name;
	result->macro_argument = call.macro_argument;
	result->is_parenthesized = call.is_parenthesized;
	if (!call.name)
		return;
	find_plain_type(head, result);

	if (token_contains(call.name, "SYSCALL_DEFINE") ||
	    token_contains(call.name, "SYSCALL32_DEFINE") ||
	    token_contains(call.name, "BPF_CALL_")) {
		result->kind = BLOCK_FUNCTION;
		result->macro_argument = first_name(take_until(&list, ','));
		add_parameter_pairs(result, list);
		if (defines_system_call(call.name)) {
			result->type[0] = &long_type;
			result->type_words = 1;
		}
	} else if (call.is_prototype &&
		   (call.macro_argument || !looks_like_macro(call.name) || takes_nothing(list))) {
		result->kind = BLOCK_FUNCTION;
		result->is_callable = call.has_type && !call.macro_argument;
		add_parameters(result, list);
	} else if (call.is_prototype && parameter_name(take_until(&list, ','))) {
		add_parameters(result, call.list);
	} else {
		result->macro_argument = first_name(call.list);
		add_argument(result, NULL);
	}
}

/* "int add(a, b) int a": in K&R style, the first of a definition's declarations. */
static void parse_old_style(struct range statement, struct declarator *result)
{
	while (!is_empty(statement)) {
		const struct token *name = *statement.first;
		struct declarator found = { .kind = BLOCK_FUNCTION,
					    .name = name,
					    .is_callable = true };
		struct range list;

		take_item(&statement);
		if (name->kind != TOKEN_NAME || looks_like_annotation(name) ||
		    !starts_with(statement, '('))
			continue;
		list = take_item(&statement);
		while (!is_empty(list) && starts_with_name(statement)) {
			struct range piece = take_until(&list, ',');

			if (!is_single_name(piece) || token_among(*piece.first, BASIC_TYPES))
				break;
			add_argument(&found, *piece.first);
			if (is_empty(list))
				*result = found;
		}
	}
}

void parse_declarator(const struct token *const *head, size_t count, struct declarator *result)
{
	struct range earlier = { head, head + count }, last = { earlier.end, earlier.end };

	*result = (struct declarator){ .kind = BLOCK_UNKNOWN };
	while (last.first > head && !token_is_char(last.first[-1], ';'))
		last.first--;

	if (is_empty(last))
		while (!is_empty(earlier))
			parse_old_style(take_until(&earlier, ';'), result);
	else if (opens_data(last))
		result->kind = BLOCK_DATA;
	else
		parse_head(last, result);

	/* A parameter of the same name hides the function. */
	for (unsigned int i = 0; i < result->argument_count; i++)
		result->is_callable &= !tokens_equal(result->arguments[i], result->name);
	result->is_callable &= !result->hidden;
}
