/* Memory over time, stacked by owner. */
#include <math.h>

#include "common/alloc.h"
#include "gui/draw/drawing.h"

enum {
    LABEL_HEIGHT = 15,
    LABEL_STRIDE = 16, /* between the places that a label is tried at */
    LABEL_PAD = 4,
    LONGEST_NAME = 30, /* characters: no more fit in the legend */
};

/* Where the band is thickest over the whole width of the text, if that is thick enough. */
static bool write_within(gt_drawing *d, gt_box chart, const int *lows, const int *highs,
                         gt_colour colour, const char *text)
{
    int width = gt_text_width(d->p, GT_FONT_PLAIN, text) + 2 * LABEL_PAD;
    gt_box best = {.height = LABEL_HEIGHT - 1};
    for (int left = 0; left + width <= d->width; left += LABEL_STRIDE) {
        int low = 0, high = chart.height;
        for (int x = left; x < left + width && high - low > best.height; x++) {
            low = MAX(low, lows[x]);
            high = MIN(high, highs[x]);
        }
        if (high - low > best.height)
            best = (gt_box){chart.x + left, chart.y + chart.height - high, width, high - low};
    }
    if (best.width)
        gt_paint_text(d->p, gt_box_inset(best, LABEL_PAD, 0), GT_FONT_PLAIN, gt_colour_ink(colour),
                      text);
    return best.width > 0;
}

static void write_label(gt_drawing *d, gt_box chart, const int *lows, const int *highs,
                        const gt_memory_band_row *band, gt_colour colour)
{
    const char *texts[] = {band->label, band->name};
    bool written = false;
    for (size_t i = 0; i < GT_COUNT(texts) && !written; i++) {
        char *text = gt_shown_format("%s%s", texts[i], band->grows ? " · grows" : "");
        written = write_within(d, chart, lows, highs, colour, text);
        free(text);
    }
}

void gt_draw_owners(gt_drawing *d, const gt_row *row, gt_box box)
{
    const gt_owner_chart *owners = row->owners;
    gt_box chart = {box.x, box.y + 4, box.width, box.height - 5};
    size_t width = (size_t)d->width;
    int64_t *edges = gt_owner_chart_edges(owners, &d->view->shown);
    int *heights = gt_alloc((owners->count + 1) * width + 1, sizeof *heights);
    double scale = chart.height / (double)gt_max(1, gt_owner_chart_most(owners));
    int last = MIN(gt_drawing_last_column(d, row->part->timeline), d->width - 1);
    for (size_t band = 0; band < owners->count; band++) {
        const gt_memory_band_row *about = owners->bands[band].row;
        const int *lows = heights + band * width;
        int *highs = heights + (band + 1) * width;
        for (int x = 0; x <= last; x++)
            highs[x] =
                (int)fmin(chart.height, (double)edges[band * width + (size_t)x] * scale + 0.5);
        gt_colour colour = gt_theme_band(d->theme, about, band);
        gt_paint_between(d->p, chart, lows, highs, colour);
        if (!row->folded)
            write_label(d, chart, lows, highs, about, colour);
    }
    gt_paint_edge(d->p, chart, heights + owners->count * width, d->theme->faint, false);
    free(heights);
    free(edges);
}

/* Owners differ in their lines, so a long name loses its start. The caller frees it. */
static char *fitting_name(gt_drawing *d, const gt_memory_band_row *band, int room)
{
    char *whole = gt_shown(band->name), *name = NULL;
    glong spare = g_utf8_strlen(whole, -1) - LONGEST_NAME;
    for (const char *rest = g_utf8_offset_to_pointer(whole, MAX(0, spare)); name == NULL;
         rest = g_utf8_next_char(rest)) {
        name = gt_format("%s%s%s", band->grows ? "↑ " : "", rest == whole ? "" : "…", rest);
        if (*rest && gt_text_width(d->p, GT_FONT_SMALL, name) > room) {
            free(name);
            name = NULL;
        }
    }
    free(whole);
    return name;
}

void gt_draw_owners_legend(gt_drawing *d, const gt_row *row, gt_box line)
{
    int64_t time_ns = gt_drawing_legend_time(d);
    for (size_t band = row->owners->count; band-- > 0; line.y += GT_LEGEND_LINE) {
        const gt_memory_band_row *about = row->owners->bands[band].row;
        int64_t bytes =
            time_ns == GT_NONE
                ? about->most_bytes
                : gt_owner_chart_bytes(row->owners, band, time_ns - row->part->timeline->offset_ns);
        char *name = fitting_name(
            d, about, line.width - gt_text_width(d->p, GT_FONT_SMALL, GT_BYTES(bytes)) - LABEL_PAD);
        gt_drawing_legend_line(d, line, gt_theme_band(d->theme, about, band), name,
                               GT_BYTES(bytes));
        gt_paint_tell(d->p, "band", name, line);
        free(name);
    }
}
