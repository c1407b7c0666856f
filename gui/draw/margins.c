/* What surrounds the rows: the overview, the ruler, the what-if divider and the key. */
#include <inttypes.h>
#include <math.h>

#include "common/alloc.h"
#include "gui/draw/drawing.h"

static void add_tracks(gt_drawing *d, const gt_timeline *timeline, gt_track_type type)
{
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type == type &&
            (type != GT_TRACK_WAITS || gt_track_shows_finding(track, d->view->finding)))
            gt_pixels_add_spans(&d->line, track);
    }
}

/* How busy the GPUs were or, in a trace without their work, the threads. It never changes. */
static const int *overview_heights(gt_drawing *d, const gt_viewport *whole, int most)
{
    gt_view *view = d->view;
    if (view->overview.count == (size_t)d->width)
        return view->overview.items;
    bool gpu = false;
    for (size_t i = 0; i < view->recorded.layout.rows.count; i++)
        gpu |= view->recorded.layout.rows.items[i].type == GT_ROW_GPU &&
               view->recorded.layout.rows.items[i].tracks.count;
    gt_pixels_clear(&d->line, whole);
    for (size_t i = 0; i < view->scene->parts.count; i++)
        add_tracks(d, view->scene->parts.items[i]->timeline, gpu ? GT_TRACK_OPS : GT_TRACK_CALLS);
    float highest = 1;
    for (int x = 0; x < d->width; x++)
        highest = fmaxf(highest, d->line.pixels.items[x].busy);
    view->overview.count = 0;
    for (int x = 0; x < d->width; x++)
        gt_vector_push(&view->overview,
                       (int)ceilf(d->line.pixels.items[x].busy / highest * (float)most));
    return view->overview.items;
}

void gt_draw_overview(gt_drawing *d)
{
    const gt_theme *theme = d->theme;
    const gt_view *view = d->view;
    gt_viewport whole = gt_view_whole(view);
    gt_box box = {GT_GUTTER, 0, d->width, GT_OVERVIEW_HEIGHT};
    gt_box chart = {box.x, 8, box.width, box.height - 9};
    gt_paint_fill(d->p, (gt_box){0, 0, view->width, box.height}, theme->margin);
    gt_paint_area(d->p, chart, overview_heights(d, &whole, chart.height),
                  gt_colour_mix(theme->margin, theme->kernels[0], 130));
    gt_pixels_clear(&d->line, &whole);
    if (view->finding)
        add_tracks(d, view->finding->part->timeline, GT_TRACK_WAITS);
    for (int x = 0; x < d->width; x++)
        d->heights[x] = d->line.pixels.items[x].busy > 0 ? 4 : 0;
    gt_paint_area(d->p, (gt_box){box.x, 2, box.width, 4}, d->heights, theme->chosen_wait);
    int left = (int)gt_viewport_x(&whole, view->shown.start_ns);
    int right = (int)gt_viewport_x(&whole, gt_viewport_time(&view->shown, d->width));
    int width = MAX(right - left, 5);
    gt_box window = {box.x + CLAMP((left + right - width) / 2, 0, MAX(0, d->width - width)), 0,
                     width, box.height};
    gt_paint_wash(d->p, window, theme->accent, 0.16);
    gt_paint_outline(d->p, window, theme->accent, 1);
    gt_paint_tell(d->p, "overview", "", box);
    gt_box name = {8, 0, GT_GUTTER - 14, box.height};
    gt_paint_text(d->p, name, GT_FONT_PLAIN, theme->faint, "Whole run");
    gt_paint_text_right(d->p, name, GT_FONT_PLAIN, theme->ink,
                        GT_TIME(view->scene->last_ns - view->scene->first_ns));
}

static void draw_measure(gt_drawing *d, gt_box ruler)
{
    const gt_pick *selection = &d->view->selection;
    int left = gt_drawing_x(d, selection->start_ns), right = gt_drawing_x(d, selection->end_ns);
    gt_box box =
        gt_box_within((gt_box){left, ruler.y + 1, right - left + 1, ruler.height - 2}, ruler);
    if (box.width == 0)
        return;
    gt_figure length = gt_units_time(selection->end_ns - selection->start_ns);
    int spare = box.width - gt_text_width(d->p, GT_FONT_BOLD, length.text);
    gt_paint_fill(d->p, box, d->theme->accent);
    if (spare >= 6)
        gt_paint_text(d->p, gt_box_inset(box, spare / 2, 0), GT_FONT_BOLD,
                      gt_colour_ink(d->theme->accent), length.text);
    else
        gt_drawing_tag(d, box, d->theme->accent, length.text);
}

void gt_draw_ruler(gt_drawing *d)
{
    const gt_theme *theme = d->theme;
    gt_box box = {GT_GUTTER, GT_OVERVIEW_HEIGHT, d->width, GT_RULER_HEIGHT};
    int bottom = box.y + box.height;
    gt_paint_fill(d->p, (gt_box){0, box.y, d->view->width, box.height}, theme->margin);
    gt_paint_fill(d->p, (gt_box){0, box.y, d->view->width, 1}, theme->rule);
    gt_paint_fill(d->p, (gt_box){0, bottom - 1, d->view->width, 1}, theme->rule);
    if (d->ticks.base_ns)
        gt_paint_text_right(d->p, (gt_box){8, box.y, GT_GUTTER - 14, box.height}, GT_FONT_PLAIN,
                            theme->ink, gt_exact_time(d->ticks.base_ns).text);
    gt_paint_clip(d->p, box);
    gt_paint_tell(d->p, "ruler", "", box);
    for (int64_t tick = d->ticks.first_ns; gt_drawing_x(d, tick) < box.x + box.width;
         tick += d->ticks.step_ns) {
        int x = gt_drawing_x(d, tick);
        gt_figure label = gt_ticks_label(&d->ticks, tick);
        int width = gt_text_width(d->p, GT_FONT_SMALL, label.text);
        gt_paint_fill(d->p, (gt_box){x, box.y + 6, 1, box.height - 6}, theme->rule);
        if (x >= box.x && x + 4 + width <= box.x + box.width)
            gt_paint_text(d->p, (gt_box){x + 4, box.y, width, box.height}, GT_FONT_SMALL,
                          theme->faint, label.text);
    }
    if (d->view->selection.type == GT_SELECTED_RANGE)
        draw_measure(d, box);
    if (d->view->pointer_x >= GT_GUTTER)
        gt_paint_triangle(d->p, d->view->pointer_x + 0.5, bottom - 4, true, theme->accent);
}

void gt_draw_divider(gt_drawing *d)
{
    const gt_view *view = d->view;
    gt_box box = {0, view->replayed.top - GT_DIVIDER_HEIGHT, view->width, GT_DIVIDER_HEIGHT};
    int64_t recorded_ns = gt_min(view->whatif->trace->duration_ns, GT_TIME_LIMIT);
    bool from_start = view->whatif->timeline->offset_ns == view->finding->part->timeline->offset_ns;
    char *title = gt_format("What if #%" PRId64 " is fixed", view->finding->number);
    char *text = gt_format("Replayed, the run takes %s where it took %s. The two line up at %s.",
                           GT_TIME(view->whatif_duration_ns), GT_TIME(recorded_ns),
                           from_start ? "the start" : "this occurrence");
    gt_paint_fill(d->p, box, gt_colour_mix(d->theme->paper, d->theme->copy, 50));
    gt_paint_fill(d->p, (gt_box){0, box.y, box.width, 2}, d->theme->copy);
    gt_paint_text(d->p, (gt_box){8, box.y + 2, GT_GUTTER - 10, box.height - 2}, GT_FONT_BOLD,
                  d->theme->ink, title);
    gt_paint_text(d->p, (gt_box){GT_GUTTER, box.y + 2, d->width, box.height - 2}, GT_FONT_PLAIN,
                  d->theme->ink, text);
    free(text);
    free(title);
}

typedef enum {
    PLAIN,
    BAND,
    IDLE,
    ARROW,
} sample;

static void draw_sample(gt_drawing *d, gt_box box, sample how, gt_colour colour)
{
    if (how == PLAIN) {
        gt_paint_fill(d->p, box, colour);
    } else if (how == BAND) {
        gt_drawing_band(d, box, colour);
    } else if (how == IDLE) {
        gt_paint_fill(d->p, box, gt_colour_mix(d->theme->paper, colour, 50));
        gt_paint_hatch(d->p, box, gt_colour_mix(d->theme->paper, colour, 170), false);
    } else {
        gt_paint_fill(d->p, (gt_box){box.x, box.y + box.height / 2 - 1, box.width - 4, 2}, colour);
        gt_paint_triangle(d->p, box.x + box.width - 3, box.y + box.height / 2.0, false, colour);
    }
}

void gt_draw_footer(gt_drawing *d, const char *hint)
{
    const gt_theme *theme = d->theme;
    const struct {
        const char *name;
        sample how;
        gt_colour colour;
    } key[] = {
        {"this finding", BAND, theme->chosen_wait},
        {"hidden wait", BAND, theme->hidden_wait},
        {"explicit wait", BAND, theme->other_wait},
        {"waited for", ARROW, theme->chosen_wait},
        {"GPU idle", IDLE, theme->idle},
        {"kernel", PLAIN, theme->kernels[0]},
        {"copy", PLAIN, theme->copy},
        {"collective", PLAIN, theme->collective},
    };
    gt_box box = {0, d->view->height - GT_FOOTER_HEIGHT, d->view->width, GT_FOOTER_HEIGHT};
    gt_paint_fill(d->p, box, theme->margin);
    gt_paint_fill(d->p, (gt_box){0, box.y, box.width, 1}, theme->rule);
    int x = 8;
    for (size_t i = 0; i < GT_COUNT(key) - !d->view->scene->ranks; i++) {
        int width = gt_text_width(d->p, GT_FONT_SMALL, key[i].name);
        if (x + 20 + width > box.width)
            return;
        draw_sample(d, (gt_box){x, box.y + 6, 16, 10}, key[i].how, key[i].colour);
        gt_paint_text(d->p, (gt_box){x + 20, box.y, width, box.height}, GT_FONT_SMALL, theme->faint,
                      key[i].name);
        x += 20 + width + 12;
    }
    if (hint && gt_text_width(d->p, GT_FONT_SMALL, hint) <= box.width - x - 8)
        gt_paint_text_right(d->p, (gt_box){x, box.y, box.width - x - 8, box.height}, GT_FONT_SMALL,
                            theme->faint, hint);
}
