#include "gui/draw/excerpt.h"

#include <math.h>

#include "common/alloc.h"

enum {
    TICKS_APART = 110,
    INDENT = 12,
};

/* In the order of the rows. */
static const struct {
    gt_track_type type;
    int most;
    const char *caption;
} wanted[] = {
    {GT_TRACK_CALLS, 2, "calls"},
    {GT_TRACK_STATES, 1, "sampled"},
    {GT_TRACK_OPS, 4, "GPU"},
    {GT_TRACK_IDLE, 1, "why idle"},
};

/* Samples are shown of the first row's thread. */
static bool is_other_thread(const gt_excerpt *excerpt, const gt_track *track)
{
    const gt_trace *trace = track->timeline->trace;
    return track->type == GT_TRACK_STATES && excerpt->row_count &&
           gt_trace_host_thread(trace, track->owner)->tid !=
               gt_trace_thread(trace, excerpt->rows[0]->owner)->tid;
}

/* The one with most time in the span that the excerpt does not have yet, or NULL. */
static const gt_track *busiest(const gt_excerpt *excerpt, gt_track_type type)
{
    const gt_timeline *timeline = excerpt->view->scene->parts.items[0]->timeline;
    const gt_track *best = NULL;
    int64_t most_ns = 0;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        bool skipped = track->type != type || track->level > 0 || is_other_thread(excerpt, track);
        for (int row = 0; row < excerpt->row_count; row++)
            skipped |= excerpt->rows[row] == track;
        int64_t ns =
            skipped ? 0 : gt_track_sum(track, excerpt->span.start_ns, excerpt->span.end_ns).amount;
        best = ns > most_ns ? track : best;
        most_ns = gt_max(most_ns, ns);
    }
    return best;
}

/* The timeline's order, which two runs of a program share. */
static int by_place(const void *a, const void *b)
{
    return gt_compare(*(const gt_track *const *)a - *(const gt_track *const *)b, 0);
}

gt_excerpt gt_excerpt_of(const gt_view *view, gt_span span)
{
    gt_excerpt excerpt = {.view = view, .span = span};
    for (size_t i = 0; i < GT_COUNT(wanted); i++) {
        const gt_track *track, **first = &excerpt.rows[excerpt.row_count];
        for (int taken = 0; taken < wanted[i].most && (track = busiest(&excerpt, wanted[i].type));
             taken++)
            excerpt.rows[excerpt.row_count++] = track;
        qsort((void *)first, (size_t)(&excerpt.rows[excerpt.row_count] - first),
              sizeof(const gt_track *), by_place);
    }
    excerpt.has_more_streams = busiest(&excerpt, GT_TRACK_OPS) != NULL;
    return excerpt;
}

static gt_viewport viewport_of(const gt_painter *p, int64_t start_ns, int64_t width_ns)
{
    double width = MAX(1, p->bounds.width - GT_GUTTER);
    return (gt_viewport){start_ns, 0,        (double)gt_max(1, width_ns) / width,
                         width,    start_ns, start_ns + width_ns};
}

static void draw_name(gt_painter *p, const gt_track *track, int y)
{
    const gt_trace *trace = track->timeline->trace;
    char *name = track->type == GT_TRACK_OPS      ? gt_stream_name(trace, track->owner)
                 : track->type == GT_TRACK_IDLE   ? gt_device_name(trace, track->device)
                 : track->type == GT_TRACK_STATES ? gt_host_thread_name(trace, track->owner)
                                                  : gt_thread_name(trace, track->owner);
    size_t kind = 0;
    while (wanted[kind].type != track->type)
        kind++;
    gt_box box = {INDENT, y, GT_GUTTER - INDENT - 6, GT_ROW_HEIGHT};
    gt_paint_text_right(p, box, GT_FONT_SMALL, p->theme->faint, wanted[kind].caption);
    box.width -= gt_text_width(p, GT_FONT_SMALL, wanted[kind].caption) + 6;
    gt_paint_text(p, box, GT_FONT_PLAIN, p->theme->ink, name);
    free(name);
}

/* A thread's waits lie along its calls, as in a folded thread. */
static gt_row row_of(const gt_track *track)
{
    gt_row row = {.type = GT_ROW_SPANS, .part = gt_part_of(track), .height = GT_ROW_HEIGHT};
    gt_vector_push(&row.tracks, track);
    for (size_t i = 0; track->type == GT_TRACK_CALLS && i < track->timeline->tracks.count; i++) {
        const gt_track *other = &track->timeline->tracks.items[i];
        if (other->type == GT_TRACK_WAITS && other->owner == track->owner)
            gt_vector_push(&row.tracks, other);
    }
    return row;
}

void gt_draw_excerpt(gt_painter *p, const gt_excerpt *excerpt, int top, int64_t width_ns)
{
    gt_view view = {.scene = excerpt->view->scene,
                    .width = p->bounds.width,
                    .shown = viewport_of(p, excerpt->span.start_ns, width_ns),
                    .pointer_x = -1};
    int width = (int)view.shown.width;
    gt_drawing d = {.p = p,
                    .theme = p->theme,
                    .view = &view,
                    .width = width,
                    .backdrop = gt_alloc((size_t)width + 1, sizeof(gt_colour)),
                    .colours = gt_alloc((size_t)width + 1, sizeof(gt_colour)),
                    .heights = gt_alloc((size_t)width + 1, sizeof(int))};
    for (int x = 0; x < width; x++)
        d.backdrop[x] = p->theme->paper;
    int length = gt_drawing_x(&d, excerpt->span.end_ns) - GT_GUTTER;
    gt_box all = {0, top, p->bounds.width, excerpt->row_count * GT_ROW_HEIGHT};
    gt_paint_fill(p, all, p->theme->margin);
    gt_paint_fill(p, (gt_box){GT_GUTTER, top, length, all.height}, p->theme->paper);
    for (int i = 0; i < excerpt->row_count; i++) {
        gt_row row = row_of(excerpt->rows[i]);
        gt_box box = {GT_GUTTER, top + i * GT_ROW_HEIGHT, width, GT_ROW_HEIGHT};
        draw_name(p, excerpt->rows[i], box.y);
        gt_paint_clip(p, gt_box_within((gt_box){box.x, box.y, length, box.height}, p->bounds));
        gt_draw_spans(&d, &row, box);
        gt_paint_clip(p, p->bounds);
        gt_vector_free(&row.tracks);
    }
    gt_paint_fill(p, (gt_box){GT_GUTTER + MIN(length, width - 1), top, 1, all.height},
                  p->theme->ink);
    gt_pixels_free(&d.line);
    gt_vector_free(&d.stalls);
    free(d.backdrop);
    free(d.colours);
    free(d.heights);
}

void gt_draw_excerpt_ruler(gt_painter *p, int top, int64_t width_ns)
{
    gt_viewport viewport = viewport_of(p, 0, width_ns);
    gt_ticks ticks = gt_viewport_ticks(&viewport, TICKS_APART);
    for (int64_t ns = ticks.first_ns; ns < width_ns; ns += ticks.step_ns) {
        int x = GT_GUTTER + (int)floor(gt_viewport_x(&viewport, ns));
        gt_paint_fill(p, (gt_box){x, top, 1, 6}, p->theme->faint);
        gt_figure label = gt_ticks_label(&ticks, ns);
        if (x + 4 + gt_text_width(p, GT_FONT_SMALL, label.text) < p->bounds.width)
            gt_paint_text(p, (gt_box){x + 4, top, TICKS_APART, GT_ROW_HEIGHT - 4}, GT_FONT_SMALL,
                          p->theme->faint, label.text);
    }
}
