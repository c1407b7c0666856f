#include "gui/draw/painter.h"

#include <string.h>

enum {
    HATCH_PERIOD = 7,
    DASH = 3,
};

gt_painter gt_paint_begin(cairo_surface_t *surface, gt_box bounds, const gt_theme *theme,
                          gt_letters *letters)
{
    gt_painter p = {.cr = cairo_create(surface),
                    .theme = theme,
                    .letters = letters,
                    .scale = gt_letters_scale(letters),
                    .bounds = bounds,
                    .clip = bounds};
    if (cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE) {
        cairo_surface_flush(surface);
        p.pixels = (uint32_t *)(void *)cairo_image_surface_get_data(surface);
        p.stride = cairo_image_surface_get_stride(surface) / 4;
    }
    return p;
}

void gt_paint_end(gt_painter *p)
{
    if (p->pixels)
        cairo_surface_mark_dirty(cairo_get_target(p->cr));
    cairo_destroy(p->cr);
}

void gt_paint_clip(gt_painter *p, gt_box box)
{
    p->clip = gt_box_within(box, p->bounds);
    cairo_reset_clip(p->cr);
    cairo_rectangle(p->cr, p->clip.x, p->clip.y, p->clip.width, p->clip.height);
    cairo_clip(p->cr);
}

void gt_paint_colour(gt_painter *p, gt_colour colour, double alpha)
{
    cairo_set_source_rgba(p->cr, (colour >> 16 & 255) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, alpha);
}

void gt_paint_tell(gt_painter *p, const char *what, const char *text, gt_box box)
{
    box = gt_box_within(box, p->clip);
    if (p->witness && box.width > 0)
        p->witness(p->context, what, text, box);
}

static uint32_t *pixel_at(const gt_painter *p, int x, int y)
{
    return p->pixels + (ptrdiff_t)y * p->stride + x;
}

/* Copies the box's first line of pixels to the others. */
static void repeat_line(gt_painter *p, gt_box device)
{
    for (int y = 1; y < device.height; y++)
        memcpy(pixel_at(p, device.x, device.y + y), pixel_at(p, device.x, device.y),
               (size_t)device.width * sizeof(uint32_t));
}

void gt_paint_wash(gt_painter *p, gt_box box, gt_colour colour, double alpha)
{
    box = gt_box_within(box, p->clip);
    if (box.width == 0)
        return;
    gt_paint_colour(p, colour, alpha);
    cairo_rectangle(p->cr, box.x, box.y, box.width, box.height);
    cairo_fill(p->cr);
}

void gt_paint_fill(gt_painter *p, gt_box box, gt_colour colour)
{
    gt_paint_wash(p, box, colour, 1);
}

void gt_paint_outline(gt_painter *p, gt_box box, gt_colour colour, int thickness)
{
    gt_paint_fill(p, (gt_box){box.x, box.y, box.width, thickness}, colour);
    gt_paint_fill(p, (gt_box){box.x, box.y + box.height - thickness, box.width, thickness}, colour);
    gt_paint_fill(p, (gt_box){box.x, box.y, thickness, box.height}, colour);
    gt_paint_fill(p, (gt_box){box.x + box.width - thickness, box.y, thickness, box.height}, colour);
}

void gt_paint_strip(gt_painter *p, gt_box box, const gt_colour *colours)
{
    gt_box seen = gt_box_within(box, p->clip);
    if (seen.width == 0)
        return;
    colours += seen.x - box.x;
    if (p->pixels == NULL) {
        for (int x = 0, end = 0; x < seen.width; x = end) {
            while (end < seen.width && colours[end] == colours[x])
                end++;
            gt_paint_fill(p, (gt_box){seen.x + x, seen.y, end - x, seen.height}, colours[x]);
        }
        return;
    }
    gt_box device = gt_box_scaled(seen, p->scale);
    uint32_t *line = pixel_at(p, device.x, device.y);
    for (int x = 0; x < seen.width; x++)
        for (int part = 0; part < p->scale; part++)
            *line++ = colours[x] | 0xff000000;
    repeat_line(p, device);
}

/* The workhorse of charts. On a vector surface the rectangle joins the current path. */
static void column(gt_painter *p, gt_box box, gt_colour colour)
{
    box = gt_box_within(box, p->clip);
    if (p->pixels == NULL) {
        if (box.width > 0)
            cairo_rectangle(p->cr, box.x, box.y, box.width, box.height);
        return;
    }
    box = gt_box_scaled(box, p->scale);
    for (int y = 0; y < box.height; y++) {
        uint32_t *line = pixel_at(p, box.x, box.y + y);
        for (int x = 0; x < box.width; x++)
            line[x] = colour | 0xff000000;
    }
}

static void finish_columns(gt_painter *p, gt_colour colour)
{
    if (p->pixels == NULL) {
        gt_paint_colour(p, colour, 1);
        cairo_fill(p->cr);
    }
}

void gt_paint_area(gt_painter *p, gt_box box, const int *heights, gt_colour fill)
{
    for (int x = 0, end = 0; x < box.width; x = end) {
        while (end < box.width && heights[end] == heights[x])
            end++;
        column(p, (gt_box){box.x + x, box.y + box.height - heights[x], end - x, heights[x]}, fill);
    }
    finish_columns(p, fill);
}

void gt_paint_between(gt_painter *p, gt_box box, const int *lows, const int *heights,
                      gt_colour fill)
{
    for (int x = 0, end = 0; x < box.width; x = end) {
        while (end < box.width && heights[end] == heights[x] && lows[end] == lows[x])
            end++;
        column(p,
               (gt_box){box.x + x, box.y + box.height - heights[x], end - x, heights[x] - lows[x]},
               fill);
    }
    finish_columns(p, fill);
}

void gt_paint_columns(gt_painter *p, gt_box box, const int *heights, const gt_colour *colours)
{
    for (int x = 0, end = 0; x < box.width; x = end) {
        while (end < box.width && heights[end] == heights[x] && colours[end] == colours[x])
            end++;
        if (heights[x] == 0)
            continue;
        column(p, (gt_box){box.x + x, box.y + box.height - heights[x], end - x, heights[x]},
               colours[x]);
        finish_columns(p, colours[x]);
    }
}

void gt_paint_edge(gt_painter *p, gt_box box, const int *heights, gt_colour colour, bool dashed)
{
    int bottom = box.y + box.height;
    for (int x = 0, end; x < box.width; x = end) {
        for (end = x + 1;
             end < box.width && heights[end] == heights[x] && !(dashed && end % DASH == 0);)
            end++;
        if (heights[x] > 0 && !(dashed && x / DASH % 2))
            column(p, (gt_box){box.x + x, bottom - heights[x], end - x, 1}, colour);
    }
    finish_columns(p, colour);
}

static void hatch_with_lines(gt_painter *p, gt_box box, gt_colour colour, bool rising)
{
    cairo_save(p->cr);
    cairo_rectangle(p->cr, box.x, box.y, box.width, box.height);
    cairo_clip(p->cr);
    for (int x = box.x - box.height; x < box.x + box.width; x += HATCH_PERIOD) {
        cairo_move_to(p->cr, x, rising ? box.y + box.height : box.y);
        cairo_rel_line_to(p->cr, box.height, rising ? -box.height : box.height);
    }
    gt_paint_colour(p, colour, 1);
    cairo_set_line_width(p->cr, 0.8);
    cairo_stroke(p->cr);
    cairo_restore(p->cr);
}

void gt_paint_hatch(gt_painter *p, gt_box box, gt_colour colour, bool rising)
{
    box = gt_box_within(box, p->clip);
    if (box.width == 0)
        return;
    if (p->pixels == NULL) {
        hatch_with_lines(p, box, colour, rising);
        return;
    }
    box = gt_box_scaled(box, p->scale);
    int period = HATCH_PERIOD * p->scale;
    for (int y = 0; y < box.height; y++) {
        uint32_t *line = pixel_at(p, box.x, box.y + y);
        for (int part = 0; part < p->scale; part++)
            for (int x = ((rising ? box.height - y : y) + part) % period; x < box.width;
                 x += period)
                line[x] = colour | 0xff000000;
    }
}

void gt_paint_triangle(gt_painter *p, double x, double y, bool down, gt_colour colour)
{
    cairo_move_to(p->cr, down ? x - 4 : x - 2.5, down ? y - 2.5 : y - 4);
    cairo_rel_line_to(p->cr, down ? 8 : 0, down ? 0 : 8);
    cairo_line_to(p->cr, down ? x : x + 3, down ? y + 3 : y);
    gt_paint_colour(p, colour, 1);
    cairo_fill(p->cr);
}
