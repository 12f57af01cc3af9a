// SPDX-License-Identifier: GPL-2.0
#include "output/plot/canvas.h"

#include <cairo-svg.h>
#include <cairo.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/message.h"
#include "util/outfile.h"

#define TEXT_MAX 512

struct canvas {
	struct outfile file;
	enum canvas_format format;
	cairo_surface_t *surface;
	cairo_t *pen;
	uint32_t rgb;
	double opacity, font_size;
};

/* A failed write is left for outfile_commit(), which can name its cause. */
static cairo_status_t write_bytes(void *context, const unsigned char *data, unsigned int length)
{
	fwrite(data, 1, length, context);
	return CAIRO_STATUS_SUCCESS;
}

struct canvas *canvas_create(const char *path, enum canvas_format format, int width, int height)
{
	struct canvas *canvas = allocate(1, sizeof(*canvas));

	if (!canvas)
		return NULL;
	if (outfile_open(&canvas->file, path)) {
		free(canvas);
		return NULL;
	}
	canvas->format = format;
	if (format == CANVAS_SVG) {
		canvas->surface = cairo_svg_surface_create_for_stream(write_bytes,
								      canvas->file.stream, width,
								      height);
		cairo_svg_surface_set_document_unit(canvas->surface, CAIRO_SVG_UNIT_PX);
	} else {
		canvas->surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
	}
	canvas->pen = cairo_create(canvas->surface);
	cairo_set_line_join(canvas->pen, CAIRO_LINE_JOIN_ROUND);
	canvas_color(canvas, 0xffffff, 1);
	canvas_fill(canvas, (struct box){ 0, 0, width, height });
	return canvas;
}

int canvas_finish(struct canvas *canvas)
{
	cairo_status_t status = cairo_status(canvas->pen);
	int error;

	cairo_destroy(canvas->pen);
	if (!status && canvas->format == CANVAS_PNG)
		status = cairo_surface_write_to_png_stream(canvas->surface, write_bytes,
							   canvas->file.stream);
	cairo_surface_finish(canvas->surface);
	status = status ?: cairo_surface_status(canvas->surface);
	cairo_surface_destroy(canvas->surface);
	if (status)
		error = fail(
			EIO,
			"cannot draw %s: %s; check that memory is free and a font is installed",
			canvas->file.path, cairo_status_to_string(status));
	else
		error = outfile_commit(&canvas->file);
	outfile_discard(&canvas->file);
	free(canvas);
	return error;
}

void canvas_color(struct canvas *canvas, uint32_t rgb, double opacity)
{
	canvas->rgb = rgb;
	canvas->opacity = opacity;
	cairo_set_source_rgba(canvas->pen, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0,
			      (rgb & 255) / 255.0, opacity);
}

void canvas_font(struct canvas *canvas, double size, int bold)
{
	canvas->font_size = size;
	cairo_select_font_face(canvas->pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
			       bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
	cairo_set_font_size(canvas->pen, size);
}

void canvas_fill(struct canvas *canvas, struct box box)
{
	cairo_rectangle(canvas->pen, box.x, box.y, box.width, box.height);
	cairo_fill(canvas->pen);
}

void canvas_move(struct canvas *canvas, double x, double y)
{
	cairo_move_to(canvas->pen, x, y);
}

void canvas_line(struct canvas *canvas, double x, double y)
{
	cairo_line_to(canvas->pen, x, y);
}

void canvas_stroke(struct canvas *canvas, double width)
{
	cairo_set_line_width(canvas->pen, width);
	cairo_stroke(canvas->pen);
}

/* As a coloured image, since SVG viewers differ over masks. */
void canvas_stencil(struct canvas *canvas, struct box box, const uint8_t *mask)
{
	cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, box.width,
							    box.height);
	unsigned char *pixels = cairo_image_surface_get_data(image);
	size_t stride = cairo_image_surface_get_stride(image);

	for (size_t y = 0; pixels && y < (size_t)box.height; y++)
		for (size_t x = 0; x < (size_t)box.width; x++)
			if (*mask++)
				((uint32_t *)(pixels + y * stride))[x] = 0xff000000 | canvas->rgb;
	cairo_surface_mark_dirty(image);
	cairo_save(canvas->pen);
	cairo_set_source_surface(canvas->pen, image, box.x, box.y);
	cairo_paint_with_alpha(canvas->pen, canvas->opacity);
	cairo_restore(canvas->pen);
	cairo_surface_destroy(image);
}

/* cairo gives up the whole picture over one of Unicode's noncharacters, which a name may hold. */
static void make_drawable(char drawable[TEXT_MAX], const char *text)
{
	const unsigned char *in = (const unsigned char *)text;
	char *out = drawable;

	while (*in && out < drawable + TEXT_MAX - 5) {
		size_t length = *in < 0x80 ? 1 : *in < 0xe0 ? 2 : *in < 0xf0 ? 3 : 4;
		uint32_t point = *in & 0x7f >> length;

		for (size_t i = 1; i < length; i++)
			point = point << 6 | (in[i] & 0x3f);
		if ((point >= 0xfdd0 && point <= 0xfdef) || (point & 0xfffe) == 0xfffe)
			*out++ = '?';
		else
			out = mempcpy(out, in, length);
		in += length;
	}
	*out = '\0';
}

double canvas_text_width(struct canvas *canvas, const char *text)
{
	cairo_text_extents_t extents;
	char drawable[TEXT_MAX];

	make_drawable(drawable, text);
	cairo_text_extents(canvas->pen, drawable, &extents);
	return extents.x_advance;
}

double canvas_text(struct canvas *canvas, double x, double y, enum text_align align,
		   const char *text)
{
	double width = canvas_text_width(canvas, text);
	char drawable[TEXT_MAX];

	make_drawable(drawable, text);
	cairo_move_to(canvas->pen, x - width * align / ALIGN_RIGHT, y + canvas->font_size * 0.36);
	cairo_show_text(canvas->pen, drawable);
	cairo_new_path(canvas->pen);
	return width;
}
