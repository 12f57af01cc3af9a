// SPDX-License-Identifier: GPL-2.0
#include "util/message.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Guarded by stderr's own lock. */
static bool status_shown;

void status_clear(void)
{
	flockfile(stderr);
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
	funlockfile(stderr);
}

/* Messages quote paths and arguments, which must neither break the line nor drive the terminal. */
void message_line(const char *prefix, const char *format, ...)
{
	va_list arguments;
	int saved = errno;
	char text[8192];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	flockfile(stderr);
	status_clear();
	fprintf(stderr, "%s%s\n", prefix, text);
	funlockfile(stderr);
	errno = saved;
}

void status_line(const char *format, ...)
{
	va_list arguments;
	char text[256];

	if (!isatty(STDERR_FILENO))
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	flockfile(stderr);
	fprintf(stderr, "\r%s\033[K", text);
	status_shown = true;
	funlockfile(stderr);
}
