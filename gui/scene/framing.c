/* Brings a view's selection into sight. */
#include "gui/scene/view.h"

#include "common/text.h"
#include "gui/scene/focus.h"

#define STALL_SHARE 0.3   /* of the width: enough to read, with its neighbours beside it */
#define WHATIF_SHARE 0.15 /* a fix shows in the steps that follow */
#define EVENT_SHARE 0.5
#define RANGE_SHARE 0.9

enum {
    NEIGHBOURS = 12, /* events on either side of a moment */
    FEW_NEIGHBOURS = 4,
    MOST_GAPS = 40, /* the view is at most this many times as wide as the gap that it is about */
    LEAST_VISIBLE_PIXELS = 12,
};

static void widen(gt_span *span, int64_t start_ns, int64_t end_ns)
{
    span->start_ns = gt_min(span->start_ns, start_ns);
    span->end_ns = gt_max(span->end_ns, end_ns);
}

/* With the work that it waited for and the idle time after it, as far as they leave it readable. */
static gt_span span_of_wait(const gt_event *event)
{
    gt_wait wait = gt_records_wait(event);
    gt_span span = {event->mark.start_ns, event->mark.end_ns};
    int64_t reach_ns = 2 * event->mark.amount;
    widen(&span, span.start_ns,
          gt_min(gt_max(wait.end_ns, wait.after.idle_end_ns), span.end_ns + reach_ns));
    if (wait.waited.track)
        widen(&span, gt_max(wait.waited.mark.start_ns, span.start_ns - reach_ns), span.end_ns);
    int64_t offset_ns = event->track->timeline->offset_ns;
    return (gt_span){span.start_ns + offset_ns, span.end_ns + offset_ns};
}

/* The stretch of a few events of a track around a moment on its clock. */
static gt_span span_around(const gt_track *track, int64_t time_ns, int neighbours)
{
    int64_t index = gt_track_find(track, time_ns), offset_ns = track->timeline->offset_ns;
    gt_event first = gt_track_event(track, gt_max(0, index - neighbours));
    gt_event last = gt_track_event(track, gt_min(track->total.count - 1, index + neighbours));
    int64_t before_ns = gt_max(0, time_ns - first.mark.start_ns);
    int64_t after_ns = gt_max(0, last.mark.end_ns - time_ns);
    /* One side may reach into start-up, or past the end of the work. */
    bool inside = index >= neighbours && index + neighbours < track->total.count;
    int64_t shorter_ns = gt_min(before_ns, after_ns), longer_ns = gt_max(before_ns, after_ns);
    int64_t reach_ns = inside && shorter_ns ? gt_min(longer_ns, 4 * shorter_ns) : longer_ns;
    return (gt_span){time_ns + offset_ns - reach_ns, time_ns + offset_ns + reach_ns};
}

/* From the first allocation until a little after the finding. */
static gt_span span_of_memory(const gt_view *view)
{
    const gt_row *row = view->selection.row;
    int64_t time_ns = view->occurrence.time_ns,
            offset_ns = view->finding->part->timeline->offset_ns;
    gt_span span = {time_ns, gt_max(time_ns, view->finding->row->last_ns)};
    for (size_t i = 0; row && i < row->tracks.count; i++) {
        const gt_track *layer = row->tracks.items[i];
        if (layer->type != GT_TRACK_DRIVER && layer->type != GT_TRACK_HOST)
            widen(&span, layer->total.start_ns, time_ns);
    }
    if (span.start_ns == span.end_ns)
        return (gt_span){view->scene->first_ns, view->scene->last_ns};
    return (gt_span){span.start_ns + offset_ns,
                     span.end_ns + offset_ns + (span.end_ns - span.start_ns) / 3};
}

/* The GPU's idle gap, the work on either side, and the start of the host's pause. A short gap means
 * little without its step, so the view widens towards a step's length. */
static gt_span span_of_gap(const gt_view *view)
{
    const gt_pick *gap = &view->selection;
    int64_t length_ns = gap->end_ns - gap->start_ns;
    int64_t step_ns =
        gt_max(0, gt_min(view->finding->part->analysis->summary->step_ns, GT_TIME_LIMIT));
    int64_t reach_ns =
        gt_max(length_ns / 2, (gt_min(step_ns, MOST_GAPS * length_ns) - length_ns) / 2);
    int64_t cause_ns = view->occurrence.time_ns + view->finding->part->timeline->offset_ns;
    return (gt_span){gt_min(gap->start_ns - reach_ns, cause_ns), gap->end_ns + reach_ns};
}

static gt_span span_of_moment(const gt_view *view)
{
    const gt_pick *selection = &view->selection;
    const gt_finding_row *row = view->finding->row;
    int64_t time_ns = view->occurrence.time_ns;
    const gt_track *track = selection->event.track;
    gt_kind_id kind = (gt_kind_id)(gt_finding_kind(row) - gt_kinds);
    if (time_ns == GT_NONE || kind == GT_KIND_FOOTPRINT ||
        gt_kinds[kind].family == GT_FAMILY_CONTEXTS)
        return (gt_span){view->scene->first_ns, view->scene->last_ns};
    if (track && (kind == GT_KIND_ALLOC_CHURN || kind == GT_KIND_HANDLE_CHURN))
        return span_around(track, time_ns, NEIGHBOURS);
    int64_t offset_ns = view->finding->part->timeline->offset_ns;
    if (kind == GT_KIND_GROWTH && row->last_ns > row->first_ns && row->first_ns != GT_NONE)
        return (gt_span){row->first_ns + offset_ns, row->last_ns + offset_ns};
    if (gt_kinds[kind].family == GT_FAMILY_MEMORY)
        return span_of_memory(view);
    if (selection->end_ns > selection->start_ns)
        return span_of_gap(view);
    if (selection->links.count)
        return span_around(selection->links.items[0].track, selection->links.items[0].mark.start_ns,
                           FEW_NEIGHBOURS);
    if (selection->row && selection->row->tracks.count)
        track = selection->row->tracks.items[0];
    if (track == NULL)
        return (gt_span){view->scene->first_ns, view->scene->last_ns};
    return span_around(track, time_ns, track->type == GT_TRACK_OPS ? FEW_NEIGHBOURS : NEIGHBOURS);
}

/* With the start of its work, or with its call, unless that is so far off as to dwarf it. */
static gt_span span_of_event(const gt_pick *selection)
{
    const gt_event *event = &selection->event;
    if (event->mark.amount == 0)
        return span_around(event->track, event->mark.start_ns, NEIGHBOURS);
    gt_span span = {gt_event_start(event), gt_event_end(event)};
    int64_t link_ns =
        selection->links.count ? gt_event_start(selection->links.items) : span.start_ns;
    if (llabs(link_ns - span.start_ns) / NEIGHBOURS < event->mark.amount)
        widen(&span, link_ns, link_ns);
    return span;
}

static gt_span span_of_selection(const gt_view *view, double *share)
{
    const gt_pick *selection = &view->selection;
    *share = RANGE_SHARE;
    if (selection->type == GT_SELECTED_RANGE)
        return (gt_span){selection->start_ns, selection->end_ns};
    if (selection->type == GT_SELECTED_MOMENT) {
        const gt_track *layer = gt_row_main_layer(selection->row);
        if (layer)
            return span_around(layer, selection->start_ns - layer->timeline->offset_ns, NEIGHBOURS);
    }
    if (selection->type == GT_SELECTED_EVENT) {
        *share = EVENT_SHARE;
        return span_of_event(selection);
    }
    if (selection->type != GT_SELECTED_FINDING || view->finding == NULL)
        return gt_focus_span(view->scene);
    if (view->occurrence.wait.track == NULL)
        return span_of_moment(view);
    *share = view->whatif ? WHATIF_SHARE : STALL_SHARE;
    return span_of_wait(&view->occurrence.wait);
}

/* The replayed row of the same thread or stream. */
static gt_row *counterpart(const gt_view *view, const gt_track *track, gt_track_type type)
{
    const gt_timeline *timeline = view->whatif->timeline;
    for (size_t i = 0; track && i < timeline->tracks.count; i++)
        if (timeline->tracks.items[i].type == type &&
            timeline->tracks.items[i].owner == track->owner)
            return gt_layout_row(&view->replayed.layout, &timeline->tracks.items[i]);
    return NULL;
}

/* For interference, the first stream of another process on the same GPU. */
static gt_row *rival_row(const gt_view *view)
{
    const gt_row *own = view->selection.row;
    if (own == NULL || gt_finding_kind(view->finding->row) != &gt_kinds[GT_KIND_INTERFERENCE])
        return NULL;
    const char *uuid = gt_trace_device(own->part->trace, own->device)->uuid;
    for (size_t i = 0; i < view->recorded.layout.rows.count; i++) {
        gt_row *row = &view->recorded.layout.rows.items[i];
        if (row != own && row->type == GT_ROW_GPU && row->tracks.count &&
            (row->part == own->part
                 ? row->device == own->device
                 : gt_text_equal(uuid, gt_trace_device(row->part->trace, row->device)->uuid)))
            return row + 1;
    }
    return NULL;
}

static void reveal_rows(gt_view *view, gt_pane *pane, gt_row *first, gt_row *second)
{
    if (first == NULL && second == NULL)
        return;
    pane->scroll = gt_layout_reveal(&pane->layout, first ? first : second, second ? second : first,
                                    pane->height);
    gt_view_resize(view, view->width, view->height);
}

void gt_view_reveal(gt_view *view)
{
    const gt_pick *selection = &view->selection;
    bool finding = selection->type == GT_SELECTED_FINDING;
    const gt_track *track = selection->event.track;
    const gt_track *other = selection->links.count ? selection->links.items[0].track : NULL;
    if (finding && view->occurrence.wait.track) {
        track = view->occurrence.wait.track;
        other = gt_records_wait(&view->occurrence.wait).waited.track;
    }
    gt_row *first, *second;
    gt_view_pane(view, other, &second);
    gt_pane *pane = gt_view_pane(view, track, &first);
    if (selection->row && (selection->row->type != GT_ROW_GPU || second == NULL)) {
        second = first;
        first = selection->row;
    }
    gt_row *rival = finding ? rival_row(view) : NULL;
    reveal_rows(view, pane, rival && second ? second : first, rival ? rival : second);
    if (view->whatif && finding)
        reveal_rows(view, &view->replayed, counterpart(view, other, GT_TRACK_OPS),
                    counterpart(view, track, GT_TRACK_CALLS));
}

/* Start-up and exit move every level, so a view that reaches into the steps is judged by those. */
void gt_view_fold_flat(gt_view *view)
{
    gt_span seen = {view->goal.start_ns, gt_viewport_time(&view->goal, view->goal.width)};
    gt_span focus = gt_focus_span(view->scene);
    if (seen.start_ns < focus.end_ns && seen.end_ns > focus.start_ns)
        seen = (gt_span){gt_max(seen.start_ns, focus.start_ns), gt_min(seen.end_ns, focus.end_ns)};
    gt_layout_fold_flat(&view->recorded.layout, seen.start_ns, seen.end_ns, view->selection.row);
    gt_view_resize(view, view->width, view->height);
}

void gt_view_frame(gt_view *view)
{
    double share;
    gt_span span = span_of_selection(view, &share);
    gt_viewport_show(&view->goal, span.start_ns, span.end_ns, share);
    gt_view_fold_flat(view);
    gt_view_reveal(view);
}

void gt_view_follow(gt_view *view)
{
    double share;
    gt_span span = span_of_selection(view, &share);
    double left = gt_viewport_x(&view->goal, span.start_ns);
    double right = gt_viewport_x(&view->goal, span.end_ns);
    if (view->selection.type == GT_SELECTED_MOMENT) {
        span.start_ns = span.end_ns = view->selection.start_ns;
        left = right = gt_viewport_x(&view->goal, span.start_ns);
    } else if (right - left < LEAST_VISIBLE_PIXELS || right - left > view->goal.width) {
        gt_view_frame(view);
        return;
    }
    if (left < 0 || right > view->goal.width)
        gt_viewport_centre(&view->goal, span.start_ns + (span.end_ns - span.start_ns) / 2);
    gt_view_reveal(view);
}
