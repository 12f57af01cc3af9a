/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The target file. The runtime and cps_tracer share this parser, so it
 * allocates nothing, and its results point into the caller's text.
 */
#ifndef _CPS_RULES_H
#define _CPS_RULES_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#endif

#define CPS_MAX_LEVEL 3
#define CPS_MAX_RULES 16384
#define CPS_MAX_RULE_NAME 255
#define CPS_MAX_WARNING (4 * CPS_MAX_RULE_NAME + 128)
#define CPS_MAX_RULES_TEXT (4 << 20)
#define CPS_BYTE_ORDER_MARK "\xef\xbb\xbf"

struct cps_span {
	const char *text;
	int length;
};

/* A line that lists several functions gives a rule for each. */
struct cps_rule {
	struct cps_span file, function;
	unsigned int line;
	int level;
};

/* Begins zeroed. */
struct cps_rule_parser {
	struct cps_rule *rules; /* room for every rule, or NULL to count them */
	unsigned int count;
	unsigned int line;
	size_t bytes;
	bool has_level;
	int level;
	const char *error; /* about @line: its cause and remedy */
};

/* Parses more text, which must begin a line. Returns 0 or -EINVAL. */
int cps_rules_parse(struct cps_rule_parser *parser, const char *text, size_t size);

/* The rule that names one function of one file, to compare with others. */
struct cps_rule cps_rule_for(const char *path, const char *function);

/* Whether @rule matches everything that @other matches. */
bool cps_rule_covers(const struct cps_rule *rule, const struct cps_rule *other);

/* The first of @rules that covers @other, or NULL. */
const struct cps_rule *cps_rules_find(const struct cps_rule *rules, unsigned int count,
				      const struct cps_rule *other);

/* Says that @rule is shadowed by @earlier, or with NULL that it matches nothing. */
void cps_rule_warning(char text[CPS_MAX_WARNING], const struct cps_rule *rule,
		      const struct cps_rule *earlier);

#endif /* _CPS_RULES_H */
