// SPDX-License-Identifier: GPL-2.0
#include "util/escape.h"

#include "util/macros.h"

#include <kselftest_harness.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "lib/generate.h"

#define NAME_BYTES 24

TEST(names_become_one_field)
{
	static const char *const cases[][2] = {
		{ "shop.db", "shop.db" },
		{ "", "[unnamed]" },
		{ "[unnamed]", "\\x5bunnamed]" },
		{ "a b\t\n\"\\\x7f", "a\\x20b\\x09\\x0a\\x22\\x5c\\x7f" },
		{ "\u00e9\u65e5\U0001f600", "\u00e9\u65e5\U0001f600" },
		{ "\xc2\x85\u00a0", "\\xc2\\x85\\xc2\\xa0" },
		{ "\u2003\u2028\u3000", "\\xe2\\x80\\x83\\xe2\\x80\\xa8\\xe3\\x80\\x80" },
		{ "\xe2\x80\xae", "\\xe2\\x80\\xae" }, /* reverses the text after it */
		{ "\xff\x80", "\\xff\\x80" },
		{ "\xe6\x97z", "\\xe6\\x97z" }, /* cut short */
		{ "\xc0\xaf", "\\xc0\\xaf" }, /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* beyond Unicode */
	};
	char escaped[ESCAPED_SIZE(NAME_BYTES)];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(strlen(cases[i][1]), escape_name(escaped, cases[i][0]));
		EXPECT_STREQ(cases[i][1], escaped);
	}
}

TEST(cells_keep_spaces_and_emptiness)
{
	char escaped[ESCAPED_SIZE(NAME_BYTES)];

	escape_text(escaped, "a b\n");
	EXPECT_STREQ("a b\\x0a", escaped);
	EXPECT_EQ(0, escape_text(escaped, ""));
}

TEST(no_white_space_or_control_is_left_by_the_c_librarys_tables)
{
	char name[8], escaped[ESCAPED_SIZE(sizeof(name))];

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	for (wchar_t point = 1; point < 0x110000; point++) {
		size_t length;

		if (!iswspace(point) && !iswcntrl(point))
			continue;
		length = wcrtomb(name, point, NULL);
		name[length] = '\0';
		EXPECT_EQ(4 * length, escape_name(escaped, name));
	}
}

static void unescape(char *name, const char *escaped)
{
	while (*escaped) {
		if (*escaped == '\\') {
			*name++ = strtoul((char[]){ escaped[2], escaped[3], 0 }, NULL, 16);
			escaped += 4;
		} else {
			*name++ = *escaped++;
		}
	}
	*name = '\0';
}

TEST(any_bytes_give_valid_text_and_come_back)
{
	char name[NAME_BYTES + 1], escaped[ESCAPED_SIZE(NAME_BYTES)], back[sizeof(escaped)];
	uint64_t seed = 1;

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 20000; round++) {
		size_t length = 1 + random_below(&seed, NAME_BYTES);

		for (size_t i = 0; i < length; i++)
			name[i] = 1 + random_below(&seed, 255);
		name[length] = '\0';
		escape_name(escaped, name);
		ASSERT_NE((size_t)-1, mbstowcs(NULL, escaped, 0));
		ASSERT_EQ(NULL, strpbrk(escaped, " \t\n\r\""));
		unescape(back, escaped);
		ASSERT_STREQ(name, back);
	}
}

TEST_HARNESS_MAIN
