/* Rows of levels over time: the layers of memory, clocks and power. */
#include <math.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/draw/drawing.h"

enum {
    FLAGS_HEIGHT = 18, /* above a memory chart */
    SWATCH = 9,
};

static gt_colour edge_colour(const gt_drawing *d, gt_track_type type)
{
    return gt_colour_mix(d->theme->layers[type], d->theme->ink, 110);
}

static int height_of(int64_t value, int64_t most, gt_box box)
{
    return value <= 0 ? 0 : MAX(1, (int)lround((double)value / (double)most * box.height));
}

int gt_drawing_last_column(const gt_drawing *d, const gt_timeline *timeline)
{
    int64_t end_ns = gt_max(timeline->last_ns, gt_min(timeline->trace->duration_ns, GT_TIME_LIMIT));
    return gt_drawing_x(d, end_ns + timeline->offset_ns) - GT_GUTTER;
}

static void measure(gt_drawing *d, const gt_track *track, int64_t most, gt_box box, int *heights)
{
    int end = gt_drawing_last_column(d, track->timeline);
    gt_pixels_clear(&d->line, &d->view->shown);
    gt_pixels_set_counter(&d->line, track);
    for (int x = 0; x < d->width; x++)
        heights[x] = x <= end ? height_of(d->line.pixels.items[x].label, most, box) : 0;
}

/* A leak of a few megabytes would be a flat line under the hundreds that a context takes. Then
 * the layers inside the outermost are drawn larger, by a round factor that the flag names. */
static int64_t magnification(const gt_row *row, const gt_track_list *layers)
{
    if (row->folded || layers->count < 2 || layers->items[0] == gt_row_main_layer(row))
        return 1;
    int64_t room =
        layers->items[0]->total.amount * 3 / 4 / gt_max(1, layers->items[1]->total.amount);
    int64_t power = 1;
    while (power <= room / 10)
        power *= 10;
    return room < 5 || layers->items[1]->total.amount == 0 ? 1
                                                           : power * (room >= 5 * power   ? 5
                                                                      : room >= 2 * power ? 2
                                                                                          : 1);
}

static void draw_peak(gt_drawing *d, const gt_row *row, int64_t most, int64_t factor, gt_box chart,
                      gt_box flags)
{
    const gt_track *layer = gt_row_main_layer(row);
    int height = height_of(layer->total.amount, most / factor, chart);
    if (height == 0)
        return;
    for (int x = 0; x < d->width; x++)
        d->heights[x] = height;
    gt_paint_edge(d->p, chart, d->heights, d->theme->faint, true);
    int x = gt_drawing_x(d, gt_row_peak_time(row));
    bool before = x < chart.x, after = x >= chart.x + chart.width;
    char *enlarged = gt_format(", drawn %s× taller", GT_NUMBER(factor));
    char *text =
        gt_format("%speak %s %s%s%s", before ? "← " : "", GT_BYTES(layer->total.amount),
                  gt_track_kinds[layer->type].name, factor > 1 ? enlarged : "", after ? " →" : "");
    free(enlarged);
    int width = gt_text_width(d->p, GT_FONT_PLAIN, text);
    int left = x + 8 + width < chart.x + chart.width
                   ? MAX(x + 8, chart.x + 4)
                   : MIN(x - 8, chart.x + chart.width - 4) - width;
    if (!before && !after) {
        gt_paint_fill(d->p,
                      (gt_box){x, flags.y + 9, 1, chart.y + chart.height - height - flags.y - 9},
                      d->theme->ink);
        gt_paint_triangle(d->p, x + 0.5, flags.y + 9, true, d->theme->ink);
    }
    gt_paint_text(d->p, (gt_box){left, flags.y, width, flags.height}, GT_FONT_PLAIN,
                  before || after ? d->theme->faint : d->theme->ink, text);
    free(text);
}

static void draw_refusals(gt_drawing *d, const gt_track *track, gt_box box)
{
    gt_pixels_clear(&d->line, &d->view->shown);
    gt_pixels_add_spans(&d->line, track);
    int y = box.y + MIN(box.height / 2, FLAGS_HEIGHT + 12), free_from = INT_MIN;
    for (size_t i = 0; i < d->line.slices.count; i++) {
        const gt_slice *slice = &d->line.slices.items[i];
        int x = box.x + (int)slice->left;
        gt_paint_fill(d->p, (gt_box){x, y, 1, box.y + box.height - y}, d->theme->alarm);
        if (x < free_from)
            continue;
        gt_box cross = {x - 6, y - 6, 13, 13};
        gt_paint_fill(d->p, cross, d->theme->alarm);
        gt_paint_colour(d->p, d->theme->paper, 1);
        cairo_set_line_width(d->p->cr, 1.8);
        for (int side = -1; side <= 1; side += 2) {
            cairo_move_to(d->p->cr, x + 0.5 - 3 * side, y - 2.5);
            cairo_rel_line_to(d->p->cr, 6 * side, 6);
        }
        cairo_stroke(d->p->cr);
        const char *text = gt_name_of(track, slice->mark.label)->text;
        gt_drawing_tag(d, cross, d->theme->alarm, text);
        free_from = x + gt_text_width(d->p, GT_FONT_BOLD, text) + 32;
    }
}

static int by_height(const void *a, const void *b)
{
    const gt_track *x = *(const gt_track *const *)a, *y = *(const gt_track *const *)b;
    return x->total.amount != y->total.amount ? gt_compare(y->total.amount, x->total.amount)
                                              : gt_compare(x->type, y->type);
}

void gt_draw_chart(gt_drawing *d, const gt_row *row, gt_box box)
{
    bool flagged = row->type == GT_ROW_MEMORY && !row->folded;
    int top = flagged ? FLAGS_HEIGHT : 4;
    gt_box chart = {box.x, box.y + top, box.width, box.height - top - 1};
    gt_track_list layers = {0};
    const gt_track *refusals = NULL;
    for (size_t i = 0; i < row->tracks.count; i++) {
        if (gt_track_is_counter(row->tracks.items[i]->type))
            gt_vector_push(&layers, row->tracks.items[i]);
        else
            refusals = row->tracks.items[i];
    }
    gt_vector_sort(&layers, by_height);
    int64_t most = layers.count ? gt_max(1, layers.items[0]->total.amount) : 1;
    int64_t factor = magnification(row, &layers);
    int *heights = gt_alloc(layers.count * (size_t)d->width + 1, sizeof(int));
    for (size_t i = 0; i < layers.count; i++) {
        measure(d, layers.items[i], i ? most / factor : most, chart,
                heights + i * (size_t)d->width);
        gt_paint_area(d->p, chart, heights + i * (size_t)d->width,
                      d->theme->layers[layers.items[i]->type]);
    }
    for (size_t i = 0; i < layers.count; i++)
        gt_paint_edge(d->p, chart, heights + i * (size_t)d->width,
                      edge_colour(d, layers.items[i]->type), false);
    if (flagged && layers.count)
        draw_peak(d, row, most, factor, chart,
                  (gt_box){box.x, box.y + 1, box.width, FLAGS_HEIGHT - 1});
    if (refusals)
        draw_refusals(d, refusals, box);
    free(heights);
    gt_vector_free(&layers);
}

int64_t gt_drawing_legend_time(const gt_drawing *d)
{
    const gt_view *view = d->view;
    if (view->pointer_x >= GT_GUTTER && view->pointer_x < GT_GUTTER + d->width)
        return gt_viewport_time(&view->shown, view->pointer_x - GT_GUTTER);
    return view->selection.type == GT_SELECTED_MOMENT ? view->selection.start_ns : GT_NONE;
}

static void write_value(gt_drawing *d, const gt_track *track, gt_box box, const char *prefix)
{
    int64_t time_ns = gt_drawing_legend_time(d);
    int64_t value = time_ns == GT_NONE
                        ? track->total.amount
                        : gt_track_value(track, time_ns - track->timeline->offset_ns);
    char *text = value == GT_NONE ? gt_strdup("–")
                                  : gt_label_text(track->timeline->trace, track->type, value);
    char *whole = gt_format("%s%s", time_ns == GT_NONE ? prefix : "", text);
    gt_paint_text_right(d->p, box, GT_FONT_SMALL, d->theme->ink, whole);
    free(whole);
    free(text);
}

void gt_drawing_legend_line(gt_drawing *d, gt_box line, gt_colour colour, const char *name,
                            const char *value)
{
    gt_box swatch = {line.x - SWATCH - 4, line.y + 3, SWATCH, SWATCH};
    gt_paint_fill(d->p, swatch, colour);
    gt_paint_outline(d->p, swatch, gt_colour_mix(colour, d->theme->ink, 110), 1);
    if (value) {
        gt_paint_text_right(d->p, line, GT_FONT_SMALL, d->theme->ink, value);
        line.width -= gt_text_width(d->p, GT_FONT_SMALL, value) + 4;
    }
    gt_paint_text(d->p, line, GT_FONT_SMALL, d->theme->faint, name);
}

void gt_draw_legend(gt_drawing *d, const gt_row *row, gt_box box)
{
    const gt_track *main = gt_row_main_layer(row);
    if (main == NULL)
        return;
    /* Only a GPU's chart of owners has a name that leaves room beside it. */
    bool roomy = !row->owners || gt_text_equal(row->owners->bands[0].row->memory, "device");
    if (row->type == GT_ROW_COUNTER || row->folded) {
        if (roomy)
            write_value(d, main, box, row->type == GT_ROW_COUNTER ? "max " : "");
        return;
    }
    gt_box line = {box.x, box.y, box.width, GT_ROW_HEIGHT};
    if (roomy)
        gt_paint_text_right(d->p, line, GT_FONT_SMALL, d->theme->faint,
                            gt_drawing_legend_time(d) != GT_NONE ? "here"
                            : row->owners                        ? "each at most"
                                                                 : "peak");
    line = (gt_box){box.x, box.y + GT_ROW_HEIGHT, box.width, GT_LEGEND_LINE};
    if (row->owners) {
        gt_draw_owners_legend(d, row, line);
        return;
    }
    for (size_t i = 0; i < row->tracks.count; i++) {
        const gt_track *track = row->tracks.items[i];
        if (!gt_track_is_counter(track->type))
            continue;
        gt_drawing_legend_line(d, line, d->theme->layers[track->type],
                               gt_track_kinds[track->type].name, NULL);
        write_value(d, track, line, "");
        line.y += GT_LEGEND_LINE;
    }
}
