// SPDX-License-Identifier: GPL-2.0

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "line.h"

#define MAX_ERRNO 4095

/* "WHOLE.FRACTION", as an integer. Returns the text after it, or NULL. */
static char *parse_decimal(char *text, int decimals, uint64_t *value)
{
	size_t whole = strspn(text, "0123456789");

	if (!whole || whole + decimals > 19 || text[whole] != '.' ||
	    strspn(text + whole + 1, "0123456789") != (size_t)decimals)
		return NULL;
	*value = 0;
	for (const char *end = text + whole + 1 + decimals; text < end; text++)
		if (*text != '.')
			*value = *value * 10 + (*text - '0');
	return text;
}

/* Cuts @ending off @text, if it is there. */
static bool cut_ending(char *text, const char *ending)
{
	size_t length = strlen(text);

	if (length < strlen(ending) || strcmp(text + length - strlen(ending), ending))
		return false;
	text[length - strlen(ending)] = '\0';
	return true;
}

/* " = VALUE at line N", or nothing. */
static bool parse_result(char *text, struct line *line)
{
	char *place = strstr(text, " at line ");
	int used = 0;
	long value;

	if (!*text)
		return true;
	if (strncmp(text, " = ", 3) || !place || place < text + 3 ||
	    sscanf(place, " at line %9u%n", &line->return_line, &used) != 1 || place[used])
		return false;
	*place = '\0';
	line->result = text + 3;
	value = strtol(line->result + (strncmp(line->result, "ERR_PTR(", 8) ? 0 : 8), NULL, 10);
	line->error = value < 0 && value >= -MAX_ERRNO ? value : 0;
	return true;
}

static bool parse_event(char *text, struct line *line)
{
	char *end;

	if (!strncmp(text, "/* ", 3)) {
		line->kind = LINE_MESSAGE;
		line->text = text + 3;
		cut_ending(text + 3, " */");
		return true;
	}
	line->kind = strncmp(text, "} ", 2) ? LINE_ENTRY : LINE_EXIT;
	line->function = line->kind == LINE_EXIT ? text + 2 : text;
	end = strstr(line->function, "->");
	end = end ? strchr(end, line->kind == LINE_EXIT ? ' ' : '(') : NULL;
	if (!end)
		return false;
	*end++ = '\0';
	if (line->kind == LINE_ENTRY) {
		line->text = end;
		return cut_ending(end, ") {");
	}
	end = parse_decimal(end, 3, &line->duration_ns);
	return end && !strncmp(end, " us", 3) && parse_result(end + 3, line);
}

bool parse_line(char *text, struct line *line)
{
	char *dash;
	int used = 0;

	*line = (struct line){};
	text = parse_decimal(text + strspn(text, " "), 9, &line->time_ns);
	if (!text ||
	    sscanf(text, " [%5u] %31s %7s |%n", &line->cpu, line->task, line->context, &used) !=
		    3 ||
	    !used || text[used] != ' ')
		return false;
	dash = strrchr(line->task, '-');
	if (!dash || sscanf(dash, "-%9u", &line->pid) != 1)
		return false;
	*dash = '\0';

	text += used + 1;
	line->depth = strspn(text, " ") / 2;
	text += strspn(text, " ");
	used = 0;
	if (sscanf(text, "<%9u> %n", &line->depth, &used) == 1)
		text += used;
	return line->depth < MAX_CALL_DEPTH && parse_event(text, line);
}
