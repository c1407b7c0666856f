#include "gui/draw/picture.h"

#include <cairo-svg.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/output.h"
#include "common/path.h"
#include "common/text.h"

enum {
    PAD = 12,
    MOST_ENTRIES = 3, /* in the caption */
    MOST_ROWS_HEIGHT = 900,
    CHROME_HEIGHT = GT_OVERVIEW_HEIGHT + GT_RULER_HEIGHT + GT_FOOTER_HEIGHT,
};

static bool has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), wanted = strlen(suffix);
    return length >= wanted && g_ascii_strcasecmp(path + length - wanted, suffix) == 0;
}

bool gt_picture_check(const char *path, gt_error *error)
{
    return has_suffix(path, ".png") || has_suffix(path, ".svg") ||
           gt_error_set(error, "cannot tell the format of %s; end its name with .png or .svg",
                        path);
}

static void add_line(gt_text *text, PangoAttrList *styles, PangoAttribute *style, const char *line)
{
    style->start_index = (guint)text->length;
    gt_text_add(text, "%s%s", text->length ? "\n" : "", line);
    style->end_index = (guint)text->length;
    pango_attr_list_insert(styles, style);
}

static PangoAttribute *coloured(gt_colour colour)
{
    return pango_attr_foreground_new((colour >> 16 & 255) * 257, (colour >> 8 & 255) * 257,
                                     (colour & 255) * 257);
}

static void add_details(gt_text *text, PangoAttrList *styles, const gt_details *details,
                        const gt_theme *theme)
{
    const gt_listed *finding = details->finding;
    char *line = finding ? gt_format("#%" PRId64 "  %s [%s]", finding->number, details->title,
                                     gt_finding_kind(finding->row)->name)
                         : gt_strdup(details->title);
    add_line(text, styles, pango_attr_weight_new(PANGO_WEIGHT_BOLD), line);
    free(line);
    gt_text facts = {0};
    gt_text_add(&facts, "%s", details->subtitle ? details->subtitle : "");
    for (size_t i = 0; i < details->facts.count; i++)
        gt_text_add(&facts, "%s%s %s",
                    i              ? "  ·  "
                    : facts.length ? "\n"
                                   : "",
                    details->facts.items[i].name, details->facts.items[i].value);
    for (size_t i = 0; i < MIN(details->entries.count, MOST_ENTRIES); i++)
        gt_text_add(&facts, "\n%s  %s", details->entries.items[i].amount,
                    details->entries.items[i].label);
    if (details->fix)
        gt_text_add(&facts, "\nFix: %s", details->fix);
    add_line(text, styles, coloured(theme->ink), facts.data);
    gt_text_free(&facts);
}

static PangoLayout *new_caption(gt_letters *letters, const gt_view *view, const gt_picture *picture)
{
    gt_text text = {0};
    PangoAttrList *styles = pango_attr_list_new();
    pango_attr_list_insert(styles, pango_attr_size_new_absolute(13 * PANGO_SCALE));
    gt_details own = picture->details ? (gt_details){0} : gt_details_of_selection(view);
    add_details(&text, styles, picture->details ? picture->details : &own, picture->theme);
    gt_details_free(&own);
    char *verdict = gt_scene_verdict(view->scene), *warning = gt_scene_warning(view->scene);
    bool one = view->scene->parts.count == 1;
    char *line = gt_format("%s%s%s", one ? view->scene->parts.items[0]->title : "", one ? ": " : "",
                           verdict);
    add_line(&text, styles, coloured(picture->theme->faint), line);
    if (warning)
        add_line(&text, styles, coloured(picture->theme->alarm), warning);
    PangoLayout *layout = gt_letters_layout(letters, GT_FONT_PLAIN);
    pango_layout_set_text(layout, text.data, -1);
    pango_layout_set_attributes(layout, styles);
    pango_layout_set_width(layout, (picture->width - 2 * PAD) * PANGO_SCALE);
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    pango_layout_set_spacing(layout, 3 * PANGO_SCALE);
    pango_attr_list_unref(styles);
    gt_text_free(&text);
    free(line);
    free(verdict);
    free(warning);
    return layout;
}

static void size_view(gt_view *view, const gt_picture *picture, int caption_height)
{
    int chrome = CHROME_HEIGHT + (view->whatif ? GT_DIVIDER_HEIGHT : 0);
    gt_view_resize(view, picture->width,
                   picture->height ? MAX(picture->height - caption_height, chrome)
                                   : chrome + MOST_ROWS_HEIGHT);
    if (!picture->keep_view)
        gt_view_frame(view);
    view->shown = view->goal;
    view->pointer_x = -1;
    int rows = view->recorded.layout.height + view->replayed.layout.height;
    if (picture->height == 0)
        gt_view_resize(view, picture->width, chrome + MIN(rows, MOST_ROWS_HEIGHT));
}

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned length)
{
    return fwrite(bytes, 1, length, file) == length ? CAIRO_STATUS_SUCCESS
                                                    : CAIRO_STATUS_WRITE_ERROR;
}

static cairo_status_t draw(const gt_picture *picture, gt_view *view, bool vector, FILE *file)
{
    gt_letters *letters = gt_letters_new(NULL, 1);
    PangoLayout *caption = new_caption(letters, view, picture);
    int caption_height;
    pango_layout_get_pixel_size(caption, NULL, &caption_height);
    caption_height = MIN(caption_height + 2 * PAD, picture->height ? picture->height / 2 : 600);
    size_view(view, picture, caption_height);
    gt_box all = {0, 0, view->width, view->height + caption_height};
    cairo_surface_t *surface =
        vector ? cairo_svg_surface_create_for_stream(write_bytes, file, all.width, all.height)
               : cairo_image_surface_create(CAIRO_FORMAT_RGB24, all.width, all.height);
    if (vector)
        cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    if (cairo_surface_status(surface) == CAIRO_STATUS_SUCCESS) {
        gt_painter p = gt_paint_begin(surface, all, picture->theme, letters);
        gt_paint_fill(&p, all, p.theme->paper);
        gt_draw_view(&p, view, "gputrace " GT_VERSION);
        gt_paint_fill(&p, (gt_box){0, view->height, all.width, 1}, p.theme->rule);
        gt_paint_colour(&p, p.theme->ink, 1);
        cairo_move_to(p.cr, PAD, view->height + PAD);
        pango_cairo_show_layout(p.cr, caption);
        gt_paint_end(&p);
    }
    if (vector)
        cairo_surface_finish(surface);
    cairo_status_t status = vector ? cairo_surface_status(surface)
                                   : cairo_surface_write_to_png_stream(surface, write_bytes, file);
    cairo_surface_destroy(surface);
    g_object_unref(caption);
    gt_letters_free(letters);
    return status;
}

bool gt_picture_write(const gt_picture *picture, gt_view *view, const char *path, gt_error *error)
{
    for (size_t i = 0; i < view->scene->parts.count; i++)
        if (gt_path_same_file(path, view->scene->parts.items[i]->trace->name))
            return gt_error_set(error, "%s is the trace itself; pick another name", path);
    gt_output output;
    if (!gt_output_is_disposable(path, ""))
        return gt_error_set(error, "%s exists, and is no picture; choose another name", path);
    if (!gt_picture_check(path, error) || !gt_output_begin(&output, path, NULL, true, error))
        return false;
    FILE *file = fopen(output.temporary, "wb");
    cairo_status_t status =
        file ? draw(picture, view, has_suffix(path, ".svg"), file) : CAIRO_STATUS_WRITE_ERROR;
    if (file && fclose(file) != 0)
        status = CAIRO_STATUS_WRITE_ERROR;
    if (status != CAIRO_STATUS_SUCCESS)
        gt_error_set(error, "cannot write %s: %s", path,
                     status == CAIRO_STATUS_WRITE_ERROR ? strerror(errno)
                                                        : cairo_status_to_string(status));
    return gt_output_end(&output, status == CAIRO_STATUS_SUCCESS, error);
}
