// SPDX-License-Identifier: GPL-2.0
#include "util/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define UNNAMED "[unnamed]"

/* The length of the UTF-8 sequence at @text, or 0 if there is no valid one. */
static unsigned int decode(const unsigned char *text, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned int length;

	*point = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	*point &= 0x7f >> length;
	for (unsigned int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (text[i] & 0x3f);
	}
	if (*point < smallest[length] || *point > 0x10ffff || (*point >> 11) == (0xd800 >> 11))
		return 0;
	return length;
}

/* Unicode's White_Space and Cc, and the invisible marks that reorder or hide text. */
static bool needs_escape(uint32_t point)
{
	if (point < 0x7f)
		return point <= ' ' || point == '\\' || point == '"';
	return point <= 0xa0 || point == 0x61c || point == 0x1680 || point == 0x180e ||
	       (point >= 0x2000 && point <= 0x200b) || point == 0x200e || point == 0x200f ||
	       (point >= 0x2028 && point <= 0x202f) || point == 0x205f ||
	       (point >= 0x2066 && point <= 0x2069) || point == 0x3000 || point == 0xfeff;
}

static char *escape_byte(char *out, unsigned char byte)
{
	static const char digits[] = "0123456789abcdef";

	*out++ = '\\';
	*out++ = 'x';
	*out++ = digits[byte >> 4];
	*out++ = digits[byte & 15];
	return out;
}

/* Whether a spreadsheet would take a cell that began with @point for a formula. */
static bool begins_formula(uint32_t point)
{
	/* The full-width forms of ASCII count too. */
	if (point > 0xff00 && point < 0xff5f)
		point -= 0xff00 - ' ';
	return point == '=' || point == '+' || point == '-' || point == '@' || point == ' ';
}

enum escape_style {
	AS_FIELD,
	AS_TEXT,
	AS_CELL
};

/* Escapes the character at *@name, and moves that past it. Returns the end, which has a zero. */
static char *escape_character(char *out, const char **name, enum escape_style style)
{
	uint32_t point;
	unsigned int length = decode((const unsigned char *)*name, &point);
	bool plain = length && (!needs_escape(point) || (style != AS_FIELD && point == ' ')) &&
		     !(style == AS_CELL && begins_formula(point));

	for (const char *end = *name + (length ?: 1); *name < end; ++*name) {
		if (plain)
			*out++ = **name;
		else
			out = escape_byte(out, **name);
	}
	*out = '\0';
	return out;
}

static char *escape(char *out, const char *name, enum escape_style style)
{
	*out = '\0';
	/* In many languages a spreadsheet splits cells at semicolons, whatever the quotes. */
	for (bool begins_cell = true; *name; begins_cell = name[-1] == ';')
		out = escape_character(out, &name,
				       style == AS_CELL && !begins_cell ? AS_TEXT : style);
	return out;
}

struct escaped_character escape_next(const char **text)
{
	struct escaped_character escaped;

	escape_character(escaped.text, text, AS_TEXT);
	return escaped;
}

size_t escape_name(char *escaped, const char *name)
{
	if (!*name)
		return stpcpy(escaped, UNNAMED) - escaped;
	/* A file really called that must not read back as empty. */
	if (!strcmp(name, UNNAMED))
		return escape(escape_byte(escaped, name[0]), name + 1, AS_FIELD) - escaped;
	return escape(escaped, name, AS_FIELD) - escaped;
}

size_t escape_text(char *escaped, const char *text)
{
	return escape(escaped, text, AS_TEXT) - escaped;
}

size_t escape_cell(char *escaped, const char *text)
{
	return escape(escaped, text, AS_CELL) - escaped;
}
