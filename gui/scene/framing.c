/* Brings a view's selection into sight. */
#include "gui/scene/view.h"

#include "common/text.h"
#include "gui/scene/collectives.h"
#include "gui/scene/focus.h"

#define WHATIF_SHARE 0.15 /* a fix shows in the steps that follow */
#define EVENT_SHARE 0.5
#define COLLECTIVE_SHARE 0.65
#define RANGE_SHARE 0.9

enum {
    FARTHEST_LINK = 12, /* in lengths of the event */
    LEAST_VISIBLE_PIXELS = 12,
    RANKS_BELOW = 4, /* that are shown under the last to arrive */
};

static gt_span on_scene(const gt_timeline *timeline, gt_span span)
{
    return (gt_span){span.start_ns + timeline->offset_ns, span.end_ns + timeline->offset_ns};
}

static gt_span span_around(const gt_track *track, int64_t time_ns)
{
    return on_scene(track->timeline, gt_framing_around(track, time_ns));
}

/* With the start of its work, or with its call, unless that is so far off as to dwarf it. */
static gt_span span_of_event(const gt_pick *selection)
{
    const gt_event *event = &selection->event;
    if (event->mark.amount == 0)
        return span_around(event->track, event->mark.start_ns);
    gt_span span = {gt_event_start(event), gt_event_end(event)};
    int64_t link_ns =
        selection->links.count ? gt_event_start(selection->links.items) : span.start_ns;
    if (llabs(link_ns - span.start_ns) / FARTHEST_LINK < event->mark.amount)
        span = (gt_span){gt_min(span.start_ns, link_ns), gt_max(span.end_ns, link_ns)};
    return span;
}

static gt_span span_of_selection(const gt_view *view, double *share)
{
    const gt_pick *selection = &view->selection;
    *share = RANGE_SHARE;
    if (selection->type == GT_SELECTED_RANGE)
        return (gt_span){selection->start_ns, selection->end_ns};
    if (selection->collective.group) {
        *share = COLLECTIVE_SHARE;
        return gt_collective_span(view->scene, selection->collective);
    }
    if (selection->type == GT_SELECTED_MOMENT) {
        const gt_track *layer = gt_row_main_layer(selection->row);
        if (layer)
            return span_around(layer, selection->start_ns - layer->timeline->offset_ns);
    }
    if (selection->type == GT_SELECTED_EVENT) {
        *share = EVENT_SHARE;
        return span_of_event(selection);
    }
    if (selection->type != GT_SELECTED_FINDING || view->finding == NULL)
        return gt_focus_span(view->scene);
    gt_framing framing = gt_view_framing(view);
    *share = view->whatif && framing.wait.track ? WHATIF_SHARE : framing.share;
    if (framing.span.start_ns == 0 && framing.span.end_ns == 0)
        return (gt_span){view->scene->first_ns, view->scene->last_ns};
    return on_scene(view->finding->part->timeline, framing.span);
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
            return gt_layout_find(&view->recorded.layout, row, GT_TRACK_OPS);
    }
    return NULL;
}

/* The lowest row of what explains a finding that is no wait: the stack of the thread that drives an
 * idle GPU, or the map of what migrates. NULL if there is none. */
static gt_row *explaining_row(const gt_view *view)
{
    const gt_layout *layout = &view->recorded.layout;
    const gt_pick *selection = &view->selection;
    const gt_row *place = selection->row ? gt_layout_parent(layout, selection->row) : NULL;
    if (place && selection->type == GT_SELECTED_FINDING &&
        gt_finding_kind(view->finding->row)->family == GT_FAMILY_MANAGED)
        return gt_layout_find(layout, place, GT_TRACK_ADDRESSES);
    if (place == NULL || selection->end_ns <= selection->start_ns)
        return NULL;
    gt_row *thread = gt_layout_find(layout, place, GT_TRACK_STATES);
    if (thread == NULL && selection->type == GT_SELECTED_RANGE)
        return gt_layout_find(layout, selection->row, GT_TRACK_IDLE);
    return thread ? gt_layout_last_under(layout, thread) : NULL;
}

static void reveal_rows(gt_view *view, gt_pane *pane, gt_row *first, gt_row *second)
{
    if (first == NULL && second == NULL)
        return;
    pane->scroll = gt_layout_reveal(&pane->layout, first ? first : second, second ? second : first,
                                    pane->height);
    gt_view_resize(view, view->width, view->height);
}

/* The process of the last to arrive comes right under the ranks, to show what it did meanwhile. */
static void reveal_collective(gt_view *view, gt_collective collective)
{
    gt_layout *layout = &view->recorded.layout;
    gt_row *last =
        gt_layout_rank(layout, gt_collective_party(collective, gt_collective_last(collective)));
    for (size_t i = 0; i < layout->rows.count; i++) {
        const gt_row *row = &layout->rows.items[i];
        if (row->type == GT_ROW_PROCESS && row->part == last->part && row->process == last->process)
            layout->raised = row;
    }
    gt_layout_arrange(layout);
    gt_row *below = last;
    while (below < last + RANKS_BELOW && below < gt_vector_last(&layout->rows) && below[1].party)
        below++;
    reveal_rows(view, &view->recorded, last, below);
}

void gt_view_reveal(gt_view *view)
{
    const gt_pick *selection = &view->selection;
    view->recorded.layout.raised = NULL;
    gt_layout_arrange(&view->recorded.layout);
    if (selection->collective.group) {
        reveal_collective(view, selection->collective);
        return;
    }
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
    gt_row *explains =
        finding || selection->type == GT_SELECTED_RANGE ? explaining_row(view) : NULL;
    if (explains) {
        first = selection->row;
        second = explains;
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
