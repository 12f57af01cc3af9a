// SPDX-License-Identifier: GPL-2.0

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#endif

#include "rules.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

/* Takes the next word off @line. It is empty at the end, and at a comment. */
static struct cps_span take_word(struct cps_span *line)
{
	const char *at = line->text, *end = at + line->length;
	struct cps_span word;

	while (at < end && is_blank(*at))
		at++;
	word.text = at;
	while (at < end && !is_blank(*at) && *at != '#')
		at++;
	word.length = at - word.text;
	line->text = at;
	line->length = end - at;
	return word;
}

static bool is_function_character(unsigned char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       (c && strchr("_$*?", c));
}

static bool is_file_character(unsigned char c)
{
	return is_function_character(c) || (c && strchr("./-+@~=", c));
}

static bool consists_of(struct cps_span word, bool (*allowed)(unsigned char))
{
	for (int i = 0; i < word.length; i++)
		if (!allowed(word.text[i]))
			return false;
	return true;
}

static const char *parse_level(struct cps_rule_parser *parser, struct cps_span rest)
{
	struct cps_span number = take_word(&rest);

	if (number.length != 1 || number.text[0] < '0' || number.text[0] > '0' + CPS_MAX_LEVEL ||
	    take_word(&rest).length)
		return "LEVEL takes one number: 0, 1, 2 or 3";
	parser->level = number.text[0] - '0';
	parser->has_level = true;
	return NULL;
}

static const char *add_rule(struct cps_rule_parser *parser, struct cps_span file,
			    struct cps_span function)
{
	if (file.length > CPS_MAX_RULE_NAME || function.length > CPS_MAX_RULE_NAME)
		return "a name is longer than 255 bytes; shorten it with *";
	if (!consists_of(function, is_function_character))
		return "a function takes letters, digits, _ and the wildcards * and ?; separate functions by spaces";
	if (parser->count == CPS_MAX_RULES)
		return "more than 16384 rules; join some with wildcards";

	if (parser->rules)
		parser->rules[parser->count] = (struct cps_rule){
			.file = file,
			.function = function,
			.line = parser->line,
			.level = parser->level,
		};
	parser->count++;
	return NULL;
}

static const char *parse_line(struct cps_rule_parser *parser, struct cps_span line)
{
	struct cps_span file, function;
	const char *error = NULL;

	if (memchr(line.text, '\0', line.length))
		return "a NUL byte, as in UTF-16; save the file as UTF-8";
	/* Not on the first line alone: files are joined with cat. */
	if (line.length >= 3 && !memcmp(line.text, CPS_BYTE_ORDER_MARK, 3)) {
		line.text += 3;
		line.length -= 3;
	}

	file = take_word(&line);
	if (!file.length)
		return NULL;
	if (file.length == 5 && !strncasecmp(file.text, "LEVEL", 5))
		return parse_level(parser, line);
	if (!consists_of(file, is_file_character))
		return "a file takes ASCII letters, digits, _./-+@~= and the wildcards * and ?; write ? for any other byte";
	if (!parser->has_level)
		return "a rule before any level; put a line such as \"LEVEL 3\" above it";

	function = take_word(&line);
	if (!function.length)
		return "a file without a function; write \"FILE *\" for all of them";
	for (; function.length && !error; function = take_word(&line))
		error = add_rule(parser, file, function);
	return error;
}

int cps_rules_parse(struct cps_rule_parser *parser, const char *text, size_t size)
{
	const char *end = text + size;

	while (text < end && !parser->error) {
		const char *start = text;
		size_t length;

		while (text < end && *text != '\n' && *text != '\r')
			text++;
		length = text - start;
		if (end - text > 1 && text[0] == '\r' && text[1] == '\n')
			text++;
		if (text < end)
			text++;

		parser->line++;
		parser->bytes += text - start;
		if (parser->bytes > CPS_MAX_RULES_TEXT)
			parser->error = "the file is larger than 4 MiB; join rules with wildcards";
		else
			parser->error = parse_line(parser, (struct cps_span){ start, length });
	}
	return parser->error ? -EINVAL : 0;
}

/*
 * @name may be a pattern too. Its * stands for any number of characters, so
 * only another * covers it.
 */
static bool glob_covers(struct cps_span pattern, struct cps_span name)
{
	int p = 0, n = 0, star = -1, resume = 0;

	while (n < name.length) {
		char wanted = p < pattern.length ? pattern.text[p] : '\0';

		if (wanted == '*') {
			star = p++;
			resume = n;
		} else if (wanted == name.text[n] || (wanted == '?' && name.text[n] != '*')) {
			p++;
			n++;
		} else if (star >= 0) {
			p = star + 1;
			n = ++resume;
		} else {
			return false;
		}
	}
	while (p < pattern.length && pattern.text[p] == '*')
		p++;
	return p == pattern.length;
}

/* Leaves a length of -1 once the first component is taken. */
static struct cps_span take_last_component(struct cps_span *path)
{
	int end = path->length, start = end;

	while (start > 0 && path->text[start - 1] != '/')
		start--;
	path->length = start - 1;
	return (struct cps_span){ path->text + start, end - start };
}

/* "inode.c" and "fat/inode.c" both cover "fs/fat/inode.c". */
static bool path_covers(struct cps_span pattern, struct cps_span path)
{
	while (pattern.length >= 0)
		if (path.length < 0 ||
		    !glob_covers(take_last_component(&pattern), take_last_component(&path)))
			return false;
	return true;
}

struct cps_rule cps_rule_for(const char *path, const char *function)
{
	return (struct cps_rule){
		.file = { path, strlen(path) },
		.function = { function, strlen(function) },
	};
}

bool cps_rule_covers(const struct cps_rule *rule, const struct cps_rule *other)
{
	return glob_covers(rule->function, other->function) && path_covers(rule->file, other->file);
}

const struct cps_rule *cps_rules_find(const struct cps_rule *rules, unsigned int count,
				      const struct cps_rule *other)
{
	for (unsigned int i = 0; i < count; i++)
		if (cps_rule_covers(&rules[i], other))
			return &rules[i];
	return NULL;
}

static char *describe(char *text, const struct cps_rule *rule, const char *verdict)
{
	return text + sprintf(text, "line %u (%.*s %.*s)%s", rule->line, rule->file.length,
			      rule->file.text, rule->function.length, rule->function.text, verdict);
}

void cps_rule_warning(char text[CPS_MAX_WARNING], const struct cps_rule *rule,
		      const struct cps_rule *earlier)
{
	if (earlier)
		describe(describe(text, rule, " is shadowed by "), earlier, "; move it above");
	else
		describe(text, rule, " matches no loaded function; see \"sites\"");
}
