/* SPDX-License-Identifier: GPL-2.0 */
/* The whole terminal, as rows of text. */
#ifndef OUTPUT_TOP_SCREEN_H
#define OUTPUT_TOP_SCREEN_H

enum screen_style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_BAR,
	STYLE_MARKED
};

/* Any other key is its own character. */
enum screen_key {
	SCREEN_NO_KEY = -1,
	SCREEN_UP = 256,
	SCREEN_DOWN,
	SCREEN_LEFT,
	SCREEN_RIGHT,
	SCREEN_PAGE_UP,
	SCREEN_PAGE_DOWN,
	SCREEN_CHANGED, /* its size, or a key with no name here */
	SCREEN_HANGUP,
};

/* Returns 0, or a negative errno that it has reported. */
int screen_open(void);
/* Harmless if it is not open. */
void screen_close(void);

int screen_rows(void);
int screen_columns(void);
/* Begins a new frame, which screen_show() puts up. */
void screen_clear(void);
void screen_show(void);
/*
 * Fills @width columns with @text, which is printable UTF-8. If it is too long its start gives
 * way, since the end of a path says most.
 */
void screen_put(int row, int column, int width, enum screen_style style, const char *text);

/* A negative @wait_ms waits for good. */
int screen_key(int wait_ms);

#endif
