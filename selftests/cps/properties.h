/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What must hold of any input, for the fuzzers and the seeded tests alike. Each returns NULL, or
 * the property that is broken.
 */
#ifndef CPS_PROPERTIES_H
#define CPS_PROPERTIES_H

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../cps/injector/rewrite.h"
#include "../../cps/runtime/rules.h"

static inline size_t count_lines(const struct text *text)
{
	size_t lines = 0;

	for (size_t i = 0; i < text->size; i++)
		lines += text->data[i] == '\n';
	return lines;
}

static inline const char *check_injected(const struct text *source, const struct rewrite *once)
{
	size_t added = count_lines(&once->result) - count_lines(source);
	struct rewrite twice, undone;
	const char *broken = NULL;
	int twice_error = insert_macros(&once->result, REWRITE_FULL, &twice);
	int undone_error = remove_macros(&once->result, &undone);

	if (twice_error || !text_equals(&twice.result, &once->result))
		broken = "injecting twice changes nothing";
	else if (undone_error || !text_equals(&undone.result, source))
		broken = "removal restores every byte";
	else if (undone.functions != once->functions)
		broken = "removal finds every macro";
	else if (added != (once->functions && !once->outline.include_line ? 2 : 0))
		broken = "no line moves, unless #line puts it back";
	rewrite_free(&twice);
	rewrite_free(&undone);
	return broken;
}

static inline const char *check_source(const char *data, size_t size)
{
	const char *broken = NULL;
	struct text source = {};
	struct rewrite once;
	int ret;

	text_add(&source, data, size);
	ret = insert_macros(&source, REWRITE_FULL, &once);
	if (ret && (ret != -EINVAL || !once.error.reason || !once.error.line ||
		    once.error.line > count_lines(&source) + 3))
		broken = "a refusal names its line and cause";
	else if (strstr(source.data, "CPS_") || strstr(source.data, MARK))
		broken = NULL;
	else if (!ret)
		broken = check_injected(&source, &once);
	else if (once.result.size > source.size)
		broken = "what parses can be injected, and restored";
	rewrite_free(&once);
	text_free(&source);
	return broken;
}

static inline bool spans_equal(struct cps_span a, struct cps_span b)
{
	return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* The C library's matcher is the judge. Each wildcard of @other is tried as @filling. */
static inline bool libc_matches(const struct cps_rule *rule, const struct cps_rule *other,
				const char *filling)
{
	struct text pattern = {}, name = {};
	bool matches;

	text_add(&pattern, rule->function.text, rule->function.length);
	text_add_string(&name, "");
	for (int i = 0; i < other->function.length; i++) {
		const char *c = &other->function.text[i];

		if (*c == '*')
			text_add_string(&name, filling);
		else
			text_add(&name, *c == '?' ? "z" : c, 1);
	}
	matches = !fnmatch(pattern.data, name.data, 0);
	text_free(&pattern);
	text_free(&name);
	return matches;
}

static inline const char *check_pair(const struct cps_rule *rule, struct cps_rule other)
{
	bool is_name = !memchr(other.function.text, '*', other.function.length) &&
		       !memchr(other.function.text, '?', other.function.length);
	bool covers;

	other.file = rule->file;
	covers = cps_rule_covers(rule, &other);
	if (covers && !(libc_matches(rule, &other, "") && libc_matches(rule, &other, "qq")))
		return "a rule shadows only what it matches";
	if (is_name && !covers && libc_matches(rule, &other, ""))
		return "names match as fnmatch() has it";
	return NULL;
}

static inline const char *check_rules(const struct cps_rule *rules, unsigned int count)
{
	struct cps_rule reread;
	const char *broken = NULL;

	for (unsigned int i = 0; !broken && i < count; i++) {
		struct cps_rule_parser parser = { .rules = &reread };
		const struct cps_rule *rule = &rules[i];
		struct text text = {};

		text_printf(&text, "LEVEL %d\n%.*s %.*s\n", rule->level, rule->file.length,
			    rule->file.text, rule->function.length, rule->function.text);
		if (cps_rules_parse(&parser, text.data, text.size) || parser.count != 1 ||
		    reread.level != rule->level || !spans_equal(reread.file, rule->file) ||
		    !spans_equal(reread.function, rule->function))
			broken = "a rule reads back as it is shown";
		else if (!cps_rule_covers(rule, rule))
			broken = "a rule shadows its own copy";
		else if (i)
			broken = check_pair(rule - 1, *rule);
		text_free(&text);
	}
	return broken;
}

static inline const char *check_targets(const char *data, size_t size)
{
	static struct cps_rule rules[CPS_MAX_RULES];
	struct cps_rule_parser whole = { .rules = rules }, by_line = {};
	int ret = cps_rules_parse(&whole, data, size);

	for (const char *line = data, *end; line < data + size; line = end) {
		end = memchr(line, '\n', data + size - line);
		end = end ? end + 1 : data + size;
		cps_rules_parse(&by_line, line, end - line);
	}
	if (by_line.count != whole.count || by_line.line != whole.line ||
	    by_line.error != whole.error)
		return "it reads the same a line at a time";
	if (ret)
		return whole.error && whole.line ? NULL : "a refusal names its line and cause";
	return check_rules(rules, whole.count);
}

/* For the fuzzers. */
static inline int abort_if_broken(const char *property)
{
	if (property) {
		fprintf(stderr, "does not hold: %s\n", property);
		abort();
	}
	return 0;
}

#endif /* CPS_PROPERTIES_H */
