// SPDX-License-Identifier: GPL-2.0
#include "util/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/message.h"

char *buffer_grow(struct buffer *buffer, size_t more)
{
	size_t capacity = MAX(buffer->capacity * 2, buffer->length + more + 1);
	char *data = buffer->failed ? NULL : realloc(buffer->data, capacity);

	if (!data) {
		buffer->failed = true;
		return NULL;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return data + buffer->length;
}

void buffer_add(struct buffer *buffer, const void *data, size_t length)
{
	char *room = buffer_room(buffer, length);

	if (!room)
		return;
	if (length)
		memcpy(room, data, length);
	room[length] = '\0';
	buffer->length += length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_add(buffer, text, length);
	free(text);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

int array_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
	size_t larger = MAX(*capacity * 2, needed);
	char *elements;

	if (needed <= *capacity)
		return 0;
	/* By memcpy, since @array points to a pointer of some other type. */
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, larger, size);
	if (!elements)
		return out_of_memory();
	memset(elements + *capacity * size, 0, (larger - *capacity) * size);
	memcpy(array, &elements, sizeof(elements));
	*capacity = larger;
	return 0;
}
