/* Walks the timeline through the occurrences of a table's row or a flame graph's frame. */
#include "common/alloc.h"
#include "gui/window/window.h"

void gt_walk_clear(gt_occurrence_walk *walk)
{
    gt_vector_free(&walk->filter.paths);
    free(walk->label);
    *walk = (gt_occurrence_walk){0};
}

bool gt_walk_is_selected(const gt_window *w)
{
    const gt_pick *now = w->view ? &w->view->selection : NULL, *left = &w->walk.selected;
    return now && w->walk.part && now->type == left->type && now->start_ns == left->start_ns &&
           now->end_ns == left->end_ns && now->event.track == left->event.track &&
           now->event.index == left->event.index;
}

/* An occurrence is cut to the walk's span, so an event may reach beyond it on such a side. */
static gt_event event_of(const gt_occurrence_walk *walk, gt_span found)
{
    const gt_timeline *timeline = walk->part->timeline;
    gt_span cut = walk->filter.span;
    gt_track_type type = walk->filter.log == GT_FLAME_LOG_CALLS ? GT_TRACK_CALLS : GT_TRACK_OPS;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type != type)
            continue;
        gt_event event = gt_track_event(track, gt_track_find(track, found.end_ns));
        if (event.track &&
            (event.mark.start_ns == found.start_ns ||
             (found.start_ns == cut.start_ns && event.mark.start_ns < cut.start_ns)) &&
            (event.mark.end_ns == found.end_ns || found.end_ns == cut.end_ns))
            return event;
    }
    return (gt_event){0};
}

/* Idle time has no event, and is selected as a range. */
static void select_occurrence(gt_window *w, gt_span found)
{
    gt_occurrence_walk *walk = &w->walk;
    gt_event event = walk->filter.log == GT_FLAME_LOG_IDLE ? (gt_event){0} : event_of(walk, found);
    if (event.track)
        gt_view_select_event(w->view, &event);
    else
        gt_view_select_stretch(w->view, walk->part, found);
    walk->at_ns = found.start_ns;
    walk->selected = w->view->selection;
}

/* A range fills the view when it is framed, and a gap means little without what lies around it. */
static void frame_gap(gt_window *w)
{
    const gt_pick *selection = &w->view->selection;
    if (selection->type != GT_SELECTED_RANGE)
        return;
    gt_viewport_show(&w->view->goal, selection->start_ns, selection->end_ns, 0.3);
    w->canvas.framed = false;
}

void gt_walk_follow(gt_window *w, gt_scene_part *part, gt_log_filter filter, const char *label,
                    int64_t count)
{
    gt_span found;
    gt_walk_clear(&w->walk);
    w->walk =
        (gt_occurrence_walk){.part = part, filter, gt_shown(label), count, .at_longest = true};
    if (!gt_log_seek(&filter, GT_FLAME_LONGEST, 0, &found)) {
        gt_walk_clear(&w->walk);
        gtk_widget_error_bell(w->window);
        return;
    }
    select_occurrence(w, found);
    gt_window_go_to_selection(w);
    frame_gap(w);
    gt_canvas_jump(w);
}

void gt_walk_next(gt_window *w, int direction)
{
    gt_occurrence_walk *walk = &w->walk;
    gt_flame_seek seek = direction < 0 ? GT_FLAME_PREVIOUS : GT_FLAME_NEXT;
    gt_span found;
    if (!gt_log_seek(&walk->filter, seek, walk->at_ns, &found) &&
        !gt_log_seek(&walk->filter, seek, direction < 0 ? INT64_MAX : -INT64_MAX, &found))
        return;
    walk->at_longest = false;
    select_occurrence(w, found);
    gt_view_follow(w->view);
    frame_gap(w);
    gt_canvas_glide(w);
    gt_window_changed(w);
}

char *gt_walk_position(const gt_occurrence_walk *walk)
{
    if (walk->count <= 0)
        return gt_strdup(walk->label);
    return gt_format("%s: %s of %s", walk->label, walk->at_longest ? "the longest" : "one",
                     GT_NUMBER(walk->count));
}
