/* SPDX-License-Identifier: GPL-2.0 */
/* A picture that becomes PNG or SVG. Coordinates are pixels from the top left. */
#ifndef OUTPUT_PLOT_CANVAS_H
#define OUTPUT_PLOT_CANVAS_H

#include <stdint.h>

enum canvas_format {
	CANVAS_PNG,
	CANVAS_SVG
};
enum text_align {
	ALIGN_LEFT,
	ALIGN_CENTER,
	ALIGN_RIGHT
};

struct box {
	double x, y, width, height;
};

struct canvas;

/* NULL is a failure, and is reported. Errors in drawing are held for canvas_finish(). */
struct canvas *canvas_create(const char *path, enum canvas_format format, int width, int height);
/* Writes the file and frees @canvas. Returns 0, or a negative errno that it has reported. */
int canvas_finish(struct canvas *canvas);

/* For what follows. @rgb is 0xRRGGBB. */
void canvas_color(struct canvas *canvas, uint32_t rgb, double opacity);
void canvas_font(struct canvas *canvas, double size, int bold);

void canvas_fill(struct canvas *canvas, struct box box);
void canvas_move(struct canvas *canvas, double x, double y);
void canvas_line(struct canvas *canvas, double x, double y);
void canvas_stroke(struct canvas *canvas, double width);
/* Paints the current colour through @mask, which has a byte for each pixel of @box. */
void canvas_stencil(struct canvas *canvas, struct box box, const uint8_t *mask);

/* @text is valid UTF-8, and @y its middle. Both return its width. */
double canvas_text(struct canvas *canvas, double x, double y, enum text_align align,
		   const char *text);
double canvas_text_width(struct canvas *canvas, const char *text);

#endif
