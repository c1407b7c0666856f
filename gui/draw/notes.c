/* What is drawn over the rows: why a stall happened, what it cost, and what is selected. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/alloc.h"
#include "gui/draw/drawing.h"
#include "gui/scene/details.h"

enum {
    MOST_STALLS = 24, /* more arrows than this at once explain nothing */
    MOST_LINK_ARROWS = 16,
    LEAST_BOX = 3,
};

/* Empty if the event is not in this pane. */
static gt_box box_of(const gt_drawing *d, const gt_pane *pane, const gt_event *event)
{
    const gt_row *row = gt_layout_shown(&pane->layout, gt_layout_row(&pane->layout, event->track));
    if (row == NULL)
        return (gt_box){0};
    gt_box box = gt_drawing_row(d, pane, row);
    int left = gt_drawing_x(d, gt_event_start(event)), right = gt_drawing_x(d, gt_event_end(event));
    if (row->type == GT_ROW_ADDRESSES && !row->folded)
        box = gt_box_inset(gt_drawing_lane(row, box, event->track->level), 0, -2);
    int missing = MAX(0, LEAST_BOX - (right - left));
    return (gt_box){left - missing / 2, box.y + 2, right - left + missing, box.height - 3};
}

static bool is_across(const gt_drawing *d, gt_box box)
{
    return box.width > 0 && box.x + box.width > GT_GUTTER && box.x < GT_GUTTER + d->width;
}

static void trace_arrow(cairo_t *cr, double from_x, double from_y, double to_x, double to_y)
{
    double back = to_y < from_y ? 7 : -7, middle = (from_y + to_y) / 2;
    cairo_move_to(cr, from_x, from_y);
    cairo_curve_to(cr, from_x, middle, to_x, middle, to_x, to_y + back * 0.7);
}

static void draw_arrow(gt_drawing *d, double from_x, double from_y, double to_x, double to_y,
                       gt_colour colour, bool strong)
{
    cairo_t *cr = d->p->cr;
    /* Cairo's work grows with the length of the curve, whether or not it is seen. */
    from_y = CLAMP(from_y, d->p->clip.y - 200, d->p->clip.y + d->p->clip.height + 200);
    to_y = CLAMP(to_y, d->p->clip.y - 200, d->p->clip.y + d->p->clip.height + 200);
    for (int halo = strong; halo >= 0; halo--) {
        trace_arrow(cr, from_x, from_y, to_x, to_y);
        gt_paint_colour(d->p, halo ? d->theme->paper : colour, strong && !halo ? 1 : 0.7);
        cairo_set_line_width(cr, halo ? 4 : strong ? 2 : 1);
        cairo_stroke(cr);
    }
    double size = strong ? 4.5 : 3, back = (to_y < from_y ? 2 : -2) * size;
    cairo_move_to(cr, to_x, to_y);
    cairo_rel_line_to(cr, -size, back);
    cairo_rel_line_to(cr, 2 * size, 0);
    cairo_close_path(cr);
    cairo_new_sub_path(cr);
    cairo_arc(cr, from_x, from_y, size * 0.6, 0, 2 * G_PI);
    cairo_fill(cr);
    gt_paint_tell(d->p, "arrow", "",
                  (gt_box){(int)fmin(from_x, to_x), (int)fmin(from_y, to_y),
                           (int)fabs(to_x - from_x) + 1, (int)fabs(to_y - from_y) + 1});
}

static const gt_row *gpu_row(const gt_pane *pane, const gt_track *thread, int64_t device)
{
    for (size_t i = 0; i < pane->layout.rows.count; i++) {
        const gt_row *row = &pane->layout.rows.items[i];
        if (row->type == GT_ROW_GPU && row->part == gt_part_of(thread) && row->height &&
            row->process == thread->process && row->device == device)
            return row;
    }
    return NULL;
}

/* Leaves in the frame's line all the work that the trace has on that GPU. */
static void gather_work(gt_drawing *d, const gt_row *gpu)
{
    const gt_timeline *timeline = gpu->part->timeline;
    gt_pixels_clear(&d->line, &d->view->shown);
    for (size_t i = 0; i < timeline->tracks.count; i++)
        if (timeline->tracks.items[i].type == GT_TRACK_OPS &&
            timeline->tracks.items[i].device == gpu->device)
            gt_pixels_add_spans(&d->line, &timeline->tracks.items[i]);
}

static void shade(gt_drawing *d, gt_box row, int x, int width)
{
    gt_box gap = {GT_GUTTER + x, row.y, width, row.height};
    gt_paint_wash(d->p, gap, d->theme->idle, 0.2);
    gt_paint_hatch(d->p, gap, gt_colour_mix(d->theme->paper, d->theme->idle, 130), false);
}

/* Hatches the GPU's heading and its streams. Returns the widest gap, in the heading. */
static gt_box shade_gaps(gt_drawing *d, const gt_pane *pane, const gt_row *gpu, int first, int end)
{
    gt_box widest = {0}, heading = gt_drawing_row(d, pane, gpu);
    const gt_row *last = gt_layout_last_under(&pane->layout, gpu);
    const gt_pixel *pixels = d->line.pixels.items;
    for (int x = MAX(first, 0), stop; x < MIN(end, d->width); x = stop + 1) {
        for (stop = x; stop < MIN(end, d->width) && pixels[stop].busy < 0.5F;)
            stop++;
        if (stop == x)
            continue;
        for (const gt_row *row = gpu; row <= last; row++)
            if (row == gpu || (row->height && row->tracks.items[0]->type == GT_TRACK_OPS))
                shade(d, gt_drawing_row(d, pane, row), x, stop - x);
        gt_box gap = {GT_GUTTER + x, heading.y + 1, stop - x, GT_ROW_HEIGHT};
        gt_paint_tell(d->p, "idle", "", gap);
        widest = gap.width > widest.width ? gap : widest;
    }
    return widest;
}

static gt_box draw_idle(gt_drawing *d, const gt_pane *pane, const gt_event *stall,
                        const gt_row **gathered)
{
    gt_aftermath_row after = gt_records_wait(stall).after;
    const gt_row *gpu = gpu_row(pane, stall->track, after.device);
    if (gpu == NULL || after.gpu_idle_ns <= 0 || after.idle_start_ns == GT_NONE ||
        after.idle_end_ns == GT_NONE)
        return (gt_box){0};
    int64_t offset_ns = stall->track->timeline->offset_ns;
    int first = gt_drawing_x(d, after.idle_start_ns + offset_ns) - GT_GUTTER;
    int end = gt_drawing_x(d, after.idle_end_ns + offset_ns) - GT_GUTTER + 1;
    if (gpu != *gathered)
        gather_work(d, *gathered = gpu);
    gt_box widest = shade_gaps(d, pane, gpu, first, end);
    if (widest.width == 0 && end > 0 && first < d->width)
        widest = (gt_box){GT_GUTTER + first, gt_drawing_row(d, pane, gpu).y + 1, 1, GT_ROW_HEIGHT};
    return widest;
}

static void draw_cause(gt_drawing *d, const gt_pane *pane, const gt_event *stall, bool strong)
{
    gt_event waited = gt_records_wait(stall).waited;
    gt_box from = box_of(d, pane, &waited), to = box_of(d, pane, stall);
    if (!is_across(d, from) || to.width == 0 || from.y == to.y)
        return;
    if (strong)
        gt_paint_outline(d->p, gt_box_inset(from, -1, -1), d->theme->chosen_wait, 2);
    if (to.x + to.width <= GT_GUTTER + d->width)
        draw_arrow(d, from.x + from.width - MIN(from.width / 2, 28), from.y,
                   to.x + to.width - MIN(to.width / 2, 4), to.y + to.height, d->theme->chosen_wait,
                   strong);
}

/* Inside the band in the fullest words that fit, and otherwise beside it. */
static void label_stall(gt_drawing *d, gt_box band, const gt_event *stall)
{
    char *place = gt_finding_place(d->view->finding->row);
    const char *name = gt_name_of(stall->track, stall->mark.label)->text;
    gt_figure blocked = gt_units_time(stall->mark.amount);
    char *texts[] = {
        gt_format("%s · %s%sblocked %s", name, place ? place : "", place ? " · " : "",
                  blocked.text),
        gt_format("%s · blocked %s", name, blocked.text),
        gt_format("#%" PRId64 " blocked %s", d->view->finding->number, blocked.text),
        gt_format("#%" PRId64 " · %s", d->view->finding->number, blocked.text),
    };
    gt_box seen = gt_box_within(band, (gt_box){GT_GUTTER, band.y, d->width, band.height});
    gt_drawing_band(d, band, d->theme->chosen_wait);
    gt_paint_outline(d->p, gt_box_inset(band, -2, -2), d->theme->ink, 2);
    gt_paint_tell(d->p, "stall", texts[0], band);
    size_t i = 0;
    while (i < GT_COUNT(texts) && gt_text_width(d->p, GT_FONT_BOLD, texts[i]) + 6 > seen.width)
        i++;
    if (i < GT_COUNT(texts))
        gt_drawing_band_label(d, seen, GT_FONT_BOLD, d->theme->chosen_wait, texts[i]);
    else
        gt_drawing_tag(d, seen, d->theme->chosen_wait, texts[1]);
    for (i = 0; i < GT_COUNT(texts); i++)
        free(texts[i]);
    free(place);
}

static void draw_stalls(gt_drawing *d, const gt_pane *pane)
{
    const gt_event *chosen = &d->view->occurrence.wait;
    const gt_row *gathered = NULL;
    for (size_t i = 0; d->stalls.count <= MOST_STALLS && i < d->stalls.count; i++) {
        const gt_event *stall = &d->stalls.items[i];
        if (stall->track != chosen->track || stall->index != chosen->index) {
            draw_idle(d, pane, stall, &gathered);
            draw_cause(d, pane, stall, false);
        }
    }
    gt_box band = box_of(d, pane, chosen);
    if (band.width == 0)
        return;
    gt_box idle = draw_idle(d, pane, chosen, &gathered);
    draw_cause(d, pane, chosen, true);
    if (is_across(d, band))
        label_stall(d, band, chosen);
    if (idle.width == 0)
        return;
    char *text = gt_format("GPU idle %s", GT_TIME(gt_records_wait(chosen).after.gpu_idle_ns));
    const char *brief = text + strlen("GPU ");
    bool snug = gt_text_width(d->p, GT_FONT_BOLD, text) + 8 > idle.width &&
                gt_text_width(d->p, GT_FONT_BOLD, brief) + 8 <= idle.width;
    gt_drawing_tag_within(d, idle, d->theme->idle, snug ? brief : text);
    free(text);
}

static void draw_links(gt_drawing *d, const gt_pane *pane, gt_colour colour)
{
    const gt_pick *selection = &d->view->selection;
    gt_box box = box_of(d, pane, &selection->event);
    if (box.width == 0)
        return;
    gt_box last = {0};
    for (size_t i = 0; i < selection->links.count; i++) {
        gt_box link = box_of(d, pane, &selection->links.items[i]);
        if (is_across(d, link) && (link.x != last.x || link.y != last.y)) {
            gt_paint_outline(d->p, gt_box_inset(link, -1, -1), colour, 2);
            gt_paint_tell(d->p, "linked", "", link);
        }
        last = link;
        gt_box call = link.y < box.y ? link : box, work = link.y < box.y ? box : link;
        if (i < MOST_LINK_ARROWS && link.width && link.y != box.y &&
            (is_across(d, call) || is_across(d, work)))
            draw_arrow(d, call.x + MIN(call.width / 2, 12), call.y + call.height,
                       work.x + MIN(work.width / 2, 6), work.y, colour,
                       selection->links.count == 1);
    }
}

static void outline_selected(gt_drawing *d, const gt_pane *pane, gt_colour colour)
{
    gt_box box = box_of(d, pane, &d->view->selection.event);
    if (box.width == 0)
        return;
    gt_paint_outline(d->p, gt_box_inset(box, -1, -1), colour, 2);
    gt_paint_tell(d->p, "selected", "", box);
}

static void draw_line(gt_drawing *d, int64_t time_ns, gt_colour colour)
{
    gt_paint_fill(d->p, (gt_box){gt_drawing_x(d, time_ns), d->p->clip.y, 1, d->p->clip.height},
                  colour);
}

/* Hatches the GPU's gap that the finding is about. Empty if there is none in view. */
static gt_box draw_gap(gt_drawing *d, const gt_pane *pane, const gt_row *gpu)
{
    const gt_pick *gap = &d->view->selection;
    if (gap->end_ns <= gap->start_ns || gpu == NULL || gpu->type != GT_ROW_GPU)
        return (gt_box){0};
    gather_work(d, gpu);
    return shade_gaps(d, pane, gpu, gt_drawing_x(d, gap->start_ns) - GT_GUTTER,
                      gt_drawing_x(d, gap->end_ns) - GT_GUTTER + 1);
}

/* A finding that is no wait is pinned to its moment. */
static void draw_pin(gt_drawing *d, const gt_pane *pane)
{
    const gt_view *view = d->view;
    if (view->occurrence.time_ns == GT_NONE)
        return;
    int64_t time_ns = view->occurrence.time_ns + view->finding->part->timeline->offset_ns;
    const gt_row *row = gt_layout_shown(&pane->layout, view->selection.row);
    if (row && row->type == GT_ROW_GPU && view->selection.links.count)
        time_ns = gt_event_start(view->selection.links.items);
    gt_box box = row ? gt_drawing_row(d, pane, row) : (gt_box){0, pane->top, 0, GT_ROW_HEIGHT};
    gt_box pin = {gt_drawing_x(d, time_ns), box.y + box.height - GT_ROW_HEIGHT - 1, 2,
                  GT_ROW_HEIGHT};
    /* The tag must not hide the events that it is about. */
    pin.y += row && row->type == GT_ROW_SPANS ? GT_ROW_HEIGHT + 1 : 0;
    gt_box gap = draw_gap(d, pane, row);
    if (gap.width == 0 && !is_across(d, pin))
        return;
    char *place = gt_finding_place(view->finding->row);
    char *text = gt_format("#%" PRId64 " %s%s%s", view->finding->number,
                           gt_finding_kind(view->finding->row)->name, place ? " · " : "",
                           place ? place : "");
    if (gap.width) {
        char *idle = gt_format("%s · GPU idle", text);
        gt_drawing_tag_within(d, gap, d->theme->chosen_wait, idle);
        free(idle);
    } else {
        gt_paint_wash(d->p, (gt_box){pin.x, pane->top, 2, pane->height}, d->theme->chosen_wait,
                      0.45);
        gt_paint_fill(d->p, pin, d->theme->chosen_wait);
        gt_drawing_tag(d, pin, d->theme->chosen_wait, text);
    }
    free(text);
    free(place);
}

/* From where the replayed run ends to where the recorded one does. */
static void draw_saving(gt_drawing *d, const gt_pane *pane)
{
    const gt_view *view = d->view;
    int64_t offset_ns = view->whatif->timeline->offset_ns;
    if (offset_ns != view->finding->part->timeline->offset_ns)
        return;
    int64_t recorded_ns = gt_min(view->whatif->trace->duration_ns, GT_TIME_LIMIT);
    int left = gt_drawing_x(d, view->whatif_duration_ns + offset_ns);
    gt_box box = {left, pane->top, gt_drawing_x(d, recorded_ns + offset_ns) - left, pane->height};
    if (!is_across(d, box))
        return;
    gt_paint_wash(d->p, box, d->theme->copy, 0.14);
    gt_paint_outline(d->p, box, d->theme->copy, 1);
    char *text = gt_format("%s sooner", GT_TIME(recorded_ns - view->whatif_duration_ns));
    gt_drawing_tag_within(d, box, d->theme->copy, text);
    free(text);
}

void gt_draw_notes(gt_drawing *d, const gt_pane *pane)
{
    const gt_view *view = d->view;
    const gt_pick *selection = &view->selection;
    bool finding = selection->type == GT_SELECTED_FINDING;
    gt_colour colour = finding ? d->theme->chosen_wait : d->theme->ink;
    /* First, so that their arrows pass under the labels. */
    draw_links(d, pane, colour);
    if (pane == &view->recorded)
        draw_stalls(d, pane);
    else
        draw_saving(d, pane);
    outline_selected(d, pane, colour);
    if (selection->collective.group && pane == &view->recorded)
        gt_draw_collective(d, pane);
    else if (finding && view->finding && !view->occurrence.wait.track && pane == &view->recorded)
        draw_pin(d, pane);
    if (selection->type == GT_SELECTED_RANGE || selection->type == GT_SELECTED_MOMENT) {
        draw_line(d, selection->start_ns, d->theme->accent);
        draw_line(d, selection->end_ns, d->theme->accent);
    }
}
