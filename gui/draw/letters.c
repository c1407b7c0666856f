/* Text, put together from pieces that Pango has shaped once: each ASCII letter, or a short run of
 * other characters. Labels change in every frame, and a layout for each would cost more than all
 * the rest of it. */
#include <string.h>

#include "common/alloc.h"
#include "gui/draw/painter.h"

enum {
    LONGEST_RUN = 6,   /* characters */
    MOST_RUNS = 10000, /* that are kept */
    LINE = 16,         /* the height of a piece's picture */
    BASELINE = 12,
    OVERHANG = 3,      /* how far a letter's ink may stray to either side */
    FEWEST_PIECES = 2, /* a text that would be cut shorter is left out */
};

typedef struct {
    int width;
    gt_box ink; /* in the mask, in device pixels */
    cairo_surface_t *mask;
} piece;

struct gt_letters {
    int scale;
    PangoContext *context;
    PangoFontDescription *fonts[GT_FONTS];
    piece *ascii[GT_FONTS][128];
    GHashTable *runs[GT_FONTS];
};

static void free_piece(void *data)
{
    piece *it = data;
    if (it)
        cairo_surface_destroy(it->mask);
    free(it);
}

gt_letters *gt_letters_new(const char *family, int scale)
{
    gt_letters *letters = GT_NEW(gt_letters);
    letters->scale = scale;
    letters->context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_ON);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    pango_cairo_context_set_font_options(letters->context, options);
    cairo_font_options_destroy(options);
    for (int font = 0; font < GT_FONTS; font++) {
        PangoFontDescription *description = letters->fonts[font] = pango_font_description_new();
        pango_font_description_set_family(description, family ? family : "Sans");
        pango_font_description_set_absolute_size(description, (font == GT_FONT_SMALL   ? 10
                                                               : font == GT_FONT_LARGE ? 13
                                                                                       : 11) *
                                                                  PANGO_SCALE);
        if (font == GT_FONT_BOLD)
            pango_font_description_set_weight(description, PANGO_WEIGHT_BOLD);
        letters->runs[font] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_piece);
    }
    return letters;
}

void gt_letters_free(gt_letters *letters)
{
    if (letters == NULL)
        return;
    for (int font = 0; font < GT_FONTS; font++) {
        for (size_t i = 0; i < GT_COUNT(letters->ascii[font]); i++)
            free_piece(letters->ascii[font][i]);
        g_hash_table_destroy(letters->runs[font]);
        pango_font_description_free(letters->fonts[font]);
    }
    g_object_unref(letters->context);
    free(letters);
}

int gt_letters_scale(const gt_letters *letters)
{
    return letters->scale;
}

PangoLayout *gt_letters_layout(gt_letters *letters, gt_font font)
{
    PangoLayout *layout = pango_layout_new(letters->context);
    pango_layout_set_font_description(layout, letters->fonts[font]);
    pango_layout_set_auto_dir(layout, FALSE);
    return layout;
}

static gt_box find_ink(cairo_surface_t *mask)
{
    const unsigned char *data = cairo_image_surface_get_data(mask);
    int stride = cairo_image_surface_get_stride(mask);
    int left = INT_MAX, top = INT_MAX, right = 0, bottom = 0;
    for (int y = 0; y < cairo_image_surface_get_height(mask); y++) {
        for (int x = 0; x < cairo_image_surface_get_width(mask); x++) {
            if (data[y * stride + x]) {
                left = MIN(left, x);
                top = MIN(top, y);
                right = MAX(right, x + 1);
                bottom = y + 1;
            }
        }
    }
    return right ? (gt_box){left, top, right - left, bottom - top} : (gt_box){0};
}

static piece *new_piece(gt_letters *letters, gt_font font, const char *text, int length)
{
    piece *it = GT_NEW(piece);
    PangoLayout *layout = gt_letters_layout(letters, font);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_text(layout, text, length);
    pango_layout_get_pixel_size(layout, &it->width, NULL);
    it->mask = cairo_image_surface_create(
        CAIRO_FORMAT_A8, (it->width + 2 * OVERHANG) * letters->scale, LINE * letters->scale);
    cairo_surface_set_device_scale(it->mask, letters->scale, letters->scale);
    cairo_t *cr = cairo_create(it->mask);
    cairo_move_to(cr, OVERHANG, BASELINE);
    pango_cairo_show_layout_line(cr, pango_layout_get_line_readonly(layout, 0));
    cairo_destroy(cr);
    g_object_unref(layout);
    cairo_surface_flush(it->mask);
    it->ink = find_ink(it->mask);
    return it;
}

/* Moves *text past the piece, which is valid until the next one is asked for. */
static const piece *next_piece(gt_letters *letters, gt_font font, const char **text)
{
    const char *start = *text;
    if ((unsigned char)*start < 128) {
        piece **kept = &letters->ascii[font][(unsigned char)*(*text)++];
        return *kept ? *kept : (*kept = new_piece(letters, font, start, 1));
    }
    for (int count = 0; count < LONGEST_RUN && (unsigned char)**text >= 128; count++)
        *text = g_utf8_next_char(*text);
    char key[LONGEST_RUN * 6 + 1] = {0};
    memcpy(key, start, (size_t)(*text - start));
    piece *it = g_hash_table_lookup(letters->runs[font], key);
    if (it == NULL) {
        if (g_hash_table_size(letters->runs[font]) == MOST_RUNS)
            g_hash_table_remove_all(letters->runs[font]);
        it = new_piece(letters, font, key, -1);
        g_hash_table_insert(letters->runs[font], g_strdup(key), it);
    }
    return it;
}

int gt_text_width(gt_painter *p, gt_font font, const char *text)
{
    int width = 0;
    while (*text)
        width += next_piece(p->letters, font, &text)->width;
    return width;
}

static void stamp(gt_painter *p, const piece *it, int x, int y, gt_colour colour)
{
    int left = (x - OVERHANG) * p->scale, top = y * p->scale;
    gt_box seen =
        gt_box_within((gt_box){left + it->ink.x, top + it->ink.y, it->ink.width, it->ink.height},
                      gt_box_scaled(p->clip, p->scale));
    const unsigned char *mask = cairo_image_surface_get_data(it->mask);
    int stride = cairo_image_surface_get_stride(it->mask);
    for (int row = seen.y; row < seen.y + seen.height; row++) {
        const unsigned char *cover = mask + (ptrdiff_t)(row - top) * stride + (seen.x - left);
        uint32_t *line = p->pixels + (ptrdiff_t)row * p->stride + seen.x;
        for (int i = 0; i < seen.width; i++)
            line[i] = gt_colour_mix(line[i], colour, cover[i] + (cover[i] >> 7U)) | 0xff000000;
    }
}

static int write_pieces(gt_painter *p, int x, int y, gt_font font, gt_colour colour,
                        const char *text, const char *end)
{
    if (p->pixels == NULL) {
        PangoLayout *layout = gt_letters_layout(p->letters, font);
        pango_layout_set_single_paragraph_mode(layout, TRUE);
        pango_layout_set_text(layout, text, (int)(end - text));
        gt_paint_colour(p, colour, 1);
        cairo_move_to(p->cr, x, y + BASELINE);
        pango_cairo_show_layout_line(p->cr, pango_layout_get_line_readonly(layout, 0));
        cairo_new_path(p->cr);
        g_object_unref(layout);
    }
    while (text < end) {
        const piece *it = next_piece(p->letters, font, &text);
        if (p->pixels)
            stamp(p, it, x, y, colour);
        x += it->width;
    }
    return x;
}

/* Where to cut it; NULL if too little would be left. */
static const char *fitting_end(gt_painter *p, gt_font font, const char *text, int room)
{
    int reserved = gt_text_width(p, font, "…"), width = 0;
    const char *cut = NULL;
    for (int count = 1; *text; count++) {
        width += next_piece(p->letters, font, &text)->width;
        if (width > room)
            return cut;
        if (width + reserved <= room && (count >= FEWEST_PIECES || text[-1] & 128))
            cut = text;
    }
    return text;
}

int gt_paint_text(gt_painter *p, gt_box box, gt_font font, gt_colour colour, const char *text)
{
    static const char dots[] = "…";
    const char *end = fitting_end(p, font, text, box.width);
    if (end == NULL || gt_box_within(box, p->clip).width == 0)
        return 0;
    int y = box.y + (box.height - LINE) / 2;
    int x = write_pieces(p, box.x, y, font, colour, text, end);
    if (*end)
        x = write_pieces(p, x, y, font, colour, dots, dots + strlen(dots));
    gt_paint_tell(p, *end ? "shortened" : "text", text,
                  (gt_box){box.x, box.y, x - box.x, box.height});
    return x - box.x;
}

void gt_paint_text_right(gt_painter *p, gt_box box, gt_font font, gt_colour colour,
                         const char *text)
{
    int spare = MAX(0, box.width - gt_text_width(p, font, text));
    gt_paint_text(p, (gt_box){box.x + spare, box.y, box.width - spare, box.height}, font, colour,
                  text);
}
