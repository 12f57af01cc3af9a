// SPDX-License-Identifier: GPL-2.0

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/rules.h"
#include "file.h"
#include "target_file.h"

#define HEAD                                                                                \
	"# CPS targets. The first line that matches a function decides its level, so put\n" \
	"# your rules here at the top, and narrow ones above wide ones:\n"                  \
	"#\n"                                                                               \
	"#   LEVEL 3\n"                                                                     \
	"#   file.c one_function other_*\n"                                                 \
	"#\n"                                                                               \
	"# Levels: 0 off, 1 buffer and kernel log, 2 the console too, 3 buffer alone.\n"    \
	"# Apply with: cat cps_target.txt > /sys/kernel/debug/cps/targets\n"

/* At the end it shadows nothing. Its newline ends a last line that has none. */
#define LIST_HEAD "\n# Instrumented files, listed by cps_tracer.\nLEVEL 0\n"
#define LIST_LINE_END " *\n"

static int parse(const char *path, const struct text *text, struct cps_rule_parser *parser)
{
	*parser =
		(struct cps_rule_parser){ .rules = calloc(CPS_MAX_RULES, sizeof(*parser->rules)) };
	if (!parser->rules)
		return complain(-ENOMEM, "%s: out of memory", path);
	if (cps_rules_parse(parser, text->data, text->size))
		return complain(-EINVAL, "%s:%u: %s", path, parser->line, parser->error);

	for (unsigned int i = 0; i < parser->count; i++) {
		const struct cps_rule *rule = &parser->rules[i];
		const struct cps_rule *earlier = cps_rules_find(parser->rules, i, rule);
		char warning[CPS_MAX_WARNING];

		if (!earlier)
			continue;
		cps_rule_warning(warning, rule, earlier);
		complain(0, "warning: %s: %s", path, warning);
	}
	return 0;
}

int target_file_check(const char *path)
{
	struct cps_rule_parser parser = {};
	struct text text;
	int ret = file_read(path, &text);

	if (ret)
		return ret == -ENOENT ? file_error(path, "open it") : ret;
	ret = parse(path, &text, &parser);
	if (!ret && !parser.count)
		complain(0, "warning: %s has no rules, so every function would be at level 0",
			 path);
	for (unsigned int i = 0; !ret && i < parser.count; i++) {
		const struct cps_rule *rule = &parser.rules[i];

		if (!i || rule->level != rule[-1].level)
			printf("LEVEL %d\n", rule->level);
		printf("%.*s %.*s\n", rule->file.length, rule->file.text, rule->function.length,
		       rule->function.text);
	}
	free(parser.rules);
	text_free(&text);
	return ret;
}

/* A source's name as a rule can spell it. */
static struct path pattern_for(const char *name)
{
	struct path pattern;

	snprintf(pattern.text, PATH_MAX, "%s", name);
	for (char *c = pattern.text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_.-+", *c))
			*c = '?';
	return pattern;
}

/* The lines of the list, or NULL if there is none, or if its owner has edited it. */
static const char *find_list(const struct text *text)
{
	const char *list = NULL;

	for (const char *at = text->data; (at = strstr(at, LIST_HEAD)); at = list)
		list = at + strlen(LIST_HEAD);
	for (const char *line = list; line && *line; line += strlen(LIST_LINE_END)) {
		line += strcspn(line, "\n ");
		if (strncmp(line, LIST_LINE_END, strlen(LIST_LINE_END)))
			return NULL;
	}
	return list;
}

/* Whether a rule names the file, or leaves nothing of it to decide. */
static bool is_known(const struct cps_rule_parser *parser, const char *name)
{
	struct cps_rule whole = cps_rule_for(name, "*");

	for (unsigned int i = 0; i < parser->count; i++) {
		struct cps_span file = parser->rules[i].file;

		if (file.length == whole.file.length && !memcmp(file.text, name, file.length))
			return true;
	}
	return cps_rules_find(parser->rules, parser->count, &whole);
}

int target_file_add(const char *directory, const char *const *names, size_t count)
{
	struct path path = path_join(directory, TARGET_FILE_NAME);
	struct cps_rule_parser parser = {};
	struct text text, lines = {};
	int ret = file_read(path.text, &text);

	if (ret == -ENOENT) {
		text_add_string(&text, HEAD);
		ret = text.failed ? complain(-ENOMEM, "out of memory") : 0;
	}
	ret = ret ?: parse(path.text, &text, &parser);
	for (size_t i = 0; !ret && i < count; i++) {
		struct path pattern = pattern_for(names[i]);

		if (!is_known(&parser, pattern.text))
			text_printf(&lines, "%s" LIST_LINE_END, pattern.text);
	}
	if (lines.size || lines.failed) {
		if (!find_list(&text))
			text_add_string(&text, LIST_HEAD);
		text_add(&text, lines.data, lines.size);
		text.failed |= lines.failed;
		ret = file_replace(path.text, &text);
	}
	free(parser.rules);
	text_free(&lines);
	text_free(&text);
	return ret;
}

static bool lists_one_of(const char *line, const char *const *names, size_t count)
{
	size_t length = strcspn(line, " ");

	for (size_t i = 0; i < count; i++) {
		struct path pattern;

		if (strlen(names[i]) != length)
			continue;
		pattern = pattern_for(names[i]);
		if (!memcmp(line, pattern.text, length))
			return true;
	}
	return false;
}

int target_file_remove(const char *directory, const char *const *names, size_t count)
{
	struct path path = path_join(directory, TARGET_FILE_NAME);
	struct text old, new = {};
	int ret = file_read(path.text, &old);
	const char *list = ret ? NULL : find_list(&old);
	size_t list_start;

	if (!list) {
		text_free(&old);
		return ret == -ENOENT ? 0 : ret;
	}

	list_start = list - old.data;
	text_add(&new, old.data, list_start);
	for (const char *line = list, *end; *line; line = end) {
		end = strchrnul(line, '\n') + 1;
		if (!lists_one_of(line, names, count))
			text_add(&new, line, end - line);
	}
	if (new.size == list_start)
		new.size -= strlen(LIST_HEAD);

	if (new.size == strlen(HEAD) && text_starts_with(&new, HEAD))
		ret = file_delete(path.text);
	else
		ret = file_replace(path.text, &new);
	text_free(&old);
	text_free(&new);
	return ret;
}
