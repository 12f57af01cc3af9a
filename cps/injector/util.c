// SPDX-License-Identifier: GPL-2.0

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

void text_add(struct text *text, const char *data, size_t size)
{
	if (text->failed)
		return;
	if (!text->data || text->size + size >= text->room) {
		size_t room = 2 * (text->size + size) + 1;
		char *larger = realloc(text->data, room);

		if (!larger) {
			text->failed = true;
			return;
		}
		text->data = larger;
		text->room = room;
	}
	if (size)
		memcpy(text->data + text->size, data, size);
	text->size += size;
	text->data[text->size] = '\0';
}

void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;
	char *string;
	int length;

	va_start(arguments, format);
	length = vasprintf(&string, format, arguments);
	va_end(arguments);
	if (length < 0) {
		text->failed = true;
		return;
	}
	text_add(text, string, length);
	free(string);
}

bool text_equals(const struct text *a, const struct text *b)
{
	return a->size == b->size && (!a->size || !memcmp(a->data, b->data, a->size));
}

bool text_starts_with(const struct text *text, const char *prefix)
{
	return text->data && !strncmp(text->data, prefix, strlen(prefix));
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){};
}

void *grow_array(void *array, size_t count, size_t item_size)
{
	/* The room is the next power of two, so nobody needs to keep it. */
	if (array && (count & (count - 1)))
		return array;
	return reallocarray(array, count ? 2 * count : 1, item_size);
}

void free_nothing(void *key)
{
}

int complain(int error, const char *format, ...)
{
	va_list arguments;

	/* Keeps the order when both streams go to one file. */
	fflush(stdout);
	va_start(arguments, format);
	fputs("cps_tracer: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	return error;
}
