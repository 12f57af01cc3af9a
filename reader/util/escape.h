/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_ESCAPE_H
#define UTIL_ESCAPE_H

#include <stddef.h>

/* Room for a name of @length bytes once escaped, with its zero. */
#define ESCAPED_SIZE(length) (4 * (length) + sizeof("[unnamed]"))

/*
 * Writes @name as one printable, reversible field of valid UTF-8: backslash, double quote, white
 * space, control characters and invalid bytes become \xNN, and nothing becomes [unnamed].
 * Returns the length.
 */
size_t escape_name(char *escaped, const char *name);

/* The same for a table's cell, where plain spaces may stay and nothing stays nothing. */
size_t escape_text(char *escaped, const char *text);
struct escaped_character {
	char text[ESCAPED_SIZE(4)];
};

/* The same a character at a time, for a text of any length. It moves *@text on. */
struct escaped_character escape_next(const char **text);
/* As escape_text(), and also what a spreadsheet would take for the start of a formula. */
size_t escape_cell(char *escaped, const char *text);

#endif
