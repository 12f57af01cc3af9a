// SPDX-License-Identifier: GPL-2.0
/* The fuzzers' properties, on inputs made from fixed seeds. */

#include <kselftest_harness.h>

#include "cps/properties.h"

#define PICK(seed, choices) choices[rand_r(seed) % COUNT_OF(choices)]

static const char *const source_pieces[] = {
	"int f(int a)",
	"static void g(void)",
	"struct s",
	"M(x)",
	"{",
	"}",
	"{ return; }",
	"{ return a; }",
	"return(a);",
	"return",
	"/**/",
	"long f(long b, int a)",
	"\n#elif B\n",
	"(",
	")",
	";",
	",",
	"=",
	"*",
	" ",
	"\n",
	"\n",
	"\r\n",
	"\\\n",
	"\n#if A\n",
	"\n#if 0\n",
	"\n#else\n",
	"\n#endif\n",
	"\n#define D {\n",
	"\n#include <a>\n",
	"/* } */",
	"/*",
	"// {",
	"\"}\"",
	"'",
	"noinstr ",
	"__label__ l;",
	"SYSCALL_DEFINE1(n, int, a)",
};

/* Valid C, each piece with one function. */
static const char *const definitions[] = {
	"int f(int a) { return a; }",
	"static void\ng(struct s *p, ...)\n{\n\tif (p) {\n\t}\n}\n",
	"struct s { int a; } v = { 1 }; struct s *h(void) { return &v; }",
	"\n#ifdef A\nint i(int a) {\n#else\n#error don't\n#endif\n#ifdef A\n}\n#endif\n",
	"EXPORT(f)\nlong j(char *s) /* { */ { return s[0] == '}'; }\r\n",
	"\n#define B { \\\n {\nvoid k(void) __acquires(x) { puts(\"\\\"{\"); } // }\n",
};

static const char *const target_pieces[] = {
	"LEVEL 1\n", "level\t3\r\n", "\na.c ",	   "\n*/b.c ", "a", "b", "ab", "*", "*", "?", " ",
	" ",	     "\t",	     " # c\na.c ",
};

TEST(any_text_is_restored_or_refused)
{
	for (unsigned int round = 0; round < 30000; round++) {
		unsigned int seed = round;
		struct text text = {};
		const char *broken;

		for (int pieces = 1 + rand_r(&seed) % 10; pieces; pieces--)
			text_add_string(&text, PICK(&seed, source_pieces));
		broken = check_source(text.data, text.size);
		ASSERT_EQ(NULL, broken)
		TH_LOG("seed %u: %s:\n%s", round, broken, text.data);
		text_free(&text);
	}
}

/* Few random texts are functions, so these begin as one. */
TEST(any_head_and_body_are_restored_or_refused)
{
	unsigned int wrapped = 0;

	for (unsigned int round = 0; round < 10000; round++) {
		const char *const parts[] = { "#if A\nint f(int a)\n#else\nint f(void)\n#endif\n",
					      "{ return a;", "return 1; }\n" };
		unsigned int seed = round;
		struct rewrite rewrite;
		struct text text = {};
		const char *broken;

		for (size_t i = 0; i < COUNT_OF(parts); i++) {
			for (int pieces = rand_r(&seed) % 3; pieces; pieces--)
				text_add_string(&text, PICK(&seed, source_pieces));
			text_add_string(&text, parts[i]);
		}
		broken = check_source(text.data, text.size);
		ASSERT_EQ(NULL, broken)
		TH_LOG("seed %u: %s:\n%s", round, broken, text.data);
		wrapped += !insert_macros(&text, REWRITE_FULL, &rewrite) &&
			   strstr(rewrite.result.data, "CPS_RETURN(");
		rewrite_free(&rewrite);
		text_free(&text);
	}
	EXPECT_GT(wrapped, 1000);
}

TEST(every_definition_is_found_in_any_company)
{
	for (unsigned int round = 0; round < 2000; round++) {
		unsigned int seed = round, count = 1 + rand_r(&seed) % 8;
		struct text text = {};
		struct rewrite rewrite;

		for (unsigned int i = 0; i < count; i++)
			text_add_string(&text, PICK(&seed, definitions));
		ASSERT_EQ(0, insert_macros(&text, REWRITE_FULL, &rewrite));
		ASSERT_EQ(count, rewrite.functions)
		TH_LOG("seed %u:\n%s", round, rewrite.result.data);
		ASSERT_EQ(NULL, check_injected(&text, &rewrite));
		rewrite_free(&rewrite);
		text_free(&text);
	}
}

TEST(rules_match_as_the_c_library_does)
{
	unsigned int accepted = 0;

	for (unsigned int round = 0; round < 30000; round++) {
		struct cps_rule_parser parser = {};
		unsigned int seed = round;
		struct text text = {};
		const char *broken;

		text_add_string(&text, "LEVEL 2\na.c ");
		for (int pieces = 1 + rand_r(&seed) % 12; pieces; pieces--)
			text_add_string(&text, PICK(&seed, target_pieces));
		broken = check_targets(text.data, text.size);
		ASSERT_EQ(NULL, broken)
		TH_LOG("seed %u: %s:\n%s", round, broken, text.data);
		accepted += !cps_rules_parse(&parser, text.data, text.size) && parser.count > 1;
		text_free(&text);
	}
	EXPECT_GT(accepted, 3000);
}

static bool covers(const char *file, const char *other_file)
{
	struct cps_rule rule = cps_rule_for(file, "*"), other = cps_rule_for(other_file, "f");

	return cps_rule_covers(&rule, &other);
}

TEST(files_match_by_whole_trailing_components)
{
	EXPECT_TRUE(covers("inode.c", "/src/fs/fat/inode.c"));
	EXPECT_TRUE(covers("fat/*.c", "fs/fat/inode.c"));
	EXPECT_TRUE(covers("*", "fs/fat/inode.c"));
	EXPECT_FALSE(covers("node.c", "fs/fat/inode.c"));
	EXPECT_FALSE(covers("inode", "fs/fat/inode.c"));
	EXPECT_FALSE(covers("fs/*.c", "fs/fat/inode.c"));
	EXPECT_FALSE(covers("fat/inode.c", "inode.c"));
	EXPECT_FALSE(covers("?.c", "*.c"));
}

TEST_HARNESS_MAIN
