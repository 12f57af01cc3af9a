// SPDX-License-Identifier: GPL-2.0
#include "util/buffer.h"

#include <stdarg.h>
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

void buffer_add_unsigned(struct buffer *buffer, uint64_t value)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		*--first = '0' + value % 10;
		value /= 10;
	} while (value);
	buffer_add(buffer, first, digits + sizeof(digits) - first);
}

void buffer_add_signed(struct buffer *buffer, int64_t value)
{
	if (value < 0)
		buffer_add(buffer, "-", 1);
	buffer_add_unsigned(buffer, value < 0 ? -(uint64_t)value : value);
}

void buffer_drain(struct buffer *buffer, FILE *stream)
{
	if (buffer->length && !buffer->failed)
		fwrite_unlocked(buffer->data, 1, buffer->length, stream);
	buffer->length = 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

int copy_text(char **copy, const char *text)
{
	free(*copy);
	*copy = text ? strdup(text) : NULL;
	return text && !*copy ? out_of_memory() : 0;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		out_of_memory();
	return memory;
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
