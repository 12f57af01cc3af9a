// SPDX-License-Identifier: GPL-2.0
#include "output/top/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "util/message.h"

#define CELLS_MAX 1024

/* A process has one terminal. */
static SCREEN *screen;

int screen_open(void)
{
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup"))
		screen_close();
	if (!screen)
		return fail(ENOTTY,
			    "cannot draw on a terminal of type '%s'; set TERM, or use --batch",
			    getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	return 0;
}

void screen_close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen);
	screen = NULL;
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

void screen_clear(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}

/* Keeps the last CELLS_MAX bytes or so. What the locale cannot show becomes a question mark. */
static size_t widen(wchar_t wide[CELLS_MAX], const char *text)
{
	size_t left = strlen(text), count = 0;

	text += left - MIN(left, CELLS_MAX);
	left = MIN(left, CELLS_MAX);
	for (; left; count++) {
		size_t length = mbrtowc(&wide[count], text, left, &(mbstate_t){ 0 });

		if (length > left) {
			length = 1;
			wide[count] = L'?';
		} else if (wcwidth(wide[count]) < 0) {
			wide[count] = L'?';
		}
		text += length;
		left -= length;
	}
	return count;
}

void screen_put(int row, int column, int width, enum screen_style style, const char *text)
{
	static const attr_t attributes[] = { A_NORMAL, A_BOLD, A_REVERSE, A_BOLD | A_UNDERLINE };
	wchar_t wide[CELLS_MAX];
	size_t count = widen(wide, text), first = 0;
	int needed = wcswidth(wide, count);

	if (row >= LINES || column >= COLS || width <= 0)
		return;
	if (count && needed > width) {
		while (needed >= width && first < count)
			needed -= wcwidth(wide[first++]);
		wide[--first] = L'<';
		needed++;
	}
	/* What runs off the right edge would wrap onto the next row. */
	while (needed > COLS - column && count > first)
		needed -= wcwidth(wide[--count]);
	attrset(attributes[style]);
	mvhline(row, column, ' ' | attributes[style], width);
	if (count > first)
		mvaddnwstr(row, column, wide + first, count - first);
}

static bool hung_up(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

int screen_key(int wait_ms)
{
	int key;

	timeout(wait_ms);
	key = getch();
	switch (key) {
	case ERR:
		return hung_up() ? SCREEN_HANGUP : SCREEN_NO_KEY;
	case KEY_UP:
		return SCREEN_UP;
	case KEY_DOWN:
		return SCREEN_DOWN;
	case KEY_LEFT:
		return SCREEN_LEFT;
	case KEY_RIGHT:
		return SCREEN_RIGHT;
	case KEY_PPAGE:
		return SCREEN_PAGE_UP;
	case KEY_NPAGE:
		return SCREEN_PAGE_DOWN;
	default:
		return key < SCREEN_UP ? key : SCREEN_CHANGED;
	}
}
