/* Drawing primitives (boxes, hatching, text) on a Cairo surface, which need no display. On an image
 * the frequent ones write pixels directly, which keeps a frame within a few milliseconds; on a
 * vector surface the same calls give shapes. Units are logical pixels. */
#ifndef GT_DRAW_PAINTER_H
#define GT_DRAW_PAINTER_H

#include <pango/pangocairo.h>

#include "gui/draw/theme.h"

typedef struct {
    int x, y, width, height;
} gt_box;

typedef enum {
    GT_FONT_PLAIN,
    GT_FONT_BOLD,
    GT_FONT_SMALL,
    GT_FONT_LARGE, /* near the size of GTK's labels */
    GT_FONTS,
} gt_font;

typedef struct gt_letters gt_letters;

typedef struct {
    cairo_t *cr;
    const gt_theme *theme;
    gt_letters *letters;
    uint32_t *pixels; /* NULL on a vector surface */
    int stride, scale;
    gt_box bounds, clip;
    /* Optional: hears of each text and annotation that is drawn. */
    void (*witness)(void *context, const char *what, const char *text, gt_box box);
    void *context;
} gt_painter;

/* Shapes of letters, kept from frame to frame. `family` may be NULL. */
gt_letters *gt_letters_new(const char *family, int scale);
void gt_letters_free(gt_letters *letters);
int gt_letters_scale(const gt_letters *letters);
/* For paragraphs. The caller drops the reference. */
PangoLayout *gt_letters_layout(gt_letters *letters, gt_font font);

/* An image must be RGB24, with the letters' scale as its device scale. */
gt_painter gt_paint_begin(cairo_surface_t *surface, gt_box bounds, const gt_theme *theme,
                          gt_letters *letters);
void gt_paint_end(gt_painter *p);
/* Replaces the clip. */
void gt_paint_clip(gt_painter *p, gt_box box);
/* For drawing with `cr`. */
void gt_paint_colour(gt_painter *p, gt_colour colour, double alpha);
void gt_paint_tell(gt_painter *p, const char *what, const char *text, gt_box box);

void gt_paint_fill(gt_painter *p, gt_box box, gt_colour colour);
void gt_paint_wash(gt_painter *p, gt_box box, gt_colour colour, double alpha);
void gt_paint_outline(gt_painter *p, gt_box box, gt_colour colour, int thickness);
/* One colour for each column. */
void gt_paint_strip(gt_painter *p, gt_box box, const gt_colour *colours);
/* Each column is filled from the bottom to its height, with a line along the top. */
void gt_paint_area(gt_painter *p, gt_box box, const int *heights, gt_colour fill);
/* Likewise, but from the height in `lows` up. */
void gt_paint_between(gt_painter *p, gt_box box, const int *lows, const int *heights,
                      gt_colour fill);
/* From the bottom, with a colour for each column. */
void gt_paint_columns(gt_painter *p, gt_box box, const int *heights, const gt_colour *colours);
void gt_paint_edge(gt_painter *p, gt_box box, const int *heights, gt_colour colour, bool dashed);
void gt_paint_hatch(gt_painter *p, gt_box box, gt_colour colour, bool rising);
/* Points down, or else to the right. */
void gt_paint_triangle(gt_painter *p, double x, double y, bool down, gt_colour colour);

/* Text is valid UTF-8, on one line. */
int gt_text_width(gt_painter *p, gt_font font, const char *text);
/* At the box's left, centred in its height, and shortened to fit. Returns the width it took. */
int gt_paint_text(gt_painter *p, gt_box box, gt_font font, gt_colour colour, const char *text);
void gt_paint_text_right(gt_painter *p, gt_box box, gt_font font, gt_colour colour,
                         const char *text);

static inline gt_box gt_box_within(gt_box box, gt_box limit)
{
    int left = MAX(box.x, limit.x), top = MAX(box.y, limit.y);
    int right = MIN(box.x + box.width, limit.x + limit.width);
    int bottom = MIN(box.y + box.height, limit.y + limit.height);
    return right > left && bottom > top ? (gt_box){left, top, right - left, bottom - top}
                                        : (gt_box){left, top, 0, 0};
}

static inline gt_box gt_box_inset(gt_box box, int across, int down)
{
    return (gt_box){box.x + across, box.y + down, box.width - 2 * across, box.height - 2 * down};
}

static inline gt_box gt_box_scaled(gt_box box, int scale)
{
    return (gt_box){box.x * scale, box.y * scale, box.width * scale, box.height * scale};
}

#endif
