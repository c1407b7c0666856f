/* A view's geometry and its selection; framing.c moves it. */
#include "gui/scene/view.h"

#include <math.h>

#include "common/alloc.h"
#include "common/text.h"
#include "gui/scene/collectives.h"
#include "gui/scene/track_rows.h"

#define SLACK_PIXELS 3 /* how far the pointer may miss an event */
#define NOTABLE_BYTES (1 << 20)

gt_view *gt_view_new(gt_scene *scene, int width, int height)
{
    gt_view *view = GT_NEW(gt_view);
    view->scene = scene;
    view->pointer_x = -1;
    view->occurrence.time_ns = GT_NONE;
    if (scene->ranks)
        gt_layout_add_ranks(&view->recorded.layout, scene);
    for (size_t i = 0; i < scene->parts.count; i++)
        gt_layout_add(&view->recorded.layout, scene->parts.items[i], scene->parts.count > 1);
    view->goal = view->shown = gt_viewport_of(scene->first_ns, scene->last_ns, width);
    gt_view_resize(view, width, height);
    return view;
}

void gt_view_free(gt_view *view)
{
    if (view == NULL)
        return;
    gt_view_set_whatif(view, NULL, NULL);
    gt_search_set(&view->search, view->scene, NULL);
    gt_vector_free(&view->selection.links);
    gt_vector_free(&view->overview);
    gt_layout_free(&view->recorded.layout);
    gt_scene_close(view->scene);
    free(view);
}

void gt_view_scroll(gt_pane *pane, int pixels)
{
    pane->scroll =
        (int)gt_max(0, gt_min(pane->scroll + pixels, pane->layout.height - pane->height));
}

void gt_view_resize(gt_view *view, int width, int height)
{
    view->width = width;
    view->height = height;
    gt_viewport_resize(&view->goal, width - GT_GUTTER - GT_SCROLLBAR);
    gt_viewport_resize(&view->shown, width - GT_GUTTER - GT_SCROLLBAR);
    gt_pane *upper = &view->recorded, *lower = &view->replayed;
    upper->top = GT_OVERVIEW_HEIGHT + GT_RULER_HEIGHT;
    int room = height - upper->top - GT_FOOTER_HEIGHT - (view->whatif ? GT_DIVIDER_HEIGHT : 0);
    room = (int)gt_max(0, room);
    gt_layout_stretch(&upper->layout, room - lower->layout.height);
    lower->height =
        (int)gt_min(lower->layout.height, gt_max(room * 9 / 20, room - upper->layout.height));
    upper->height = room - lower->height;
    if (view->whatif && upper->layout.height < upper->height) {
        upper->height = upper->layout.height;
        lower->height = room - upper->height;
    }
    lower->top = upper->top + upper->height + GT_DIVIDER_HEIGHT;
    gt_view_scroll(upper, 0);
    gt_view_scroll(lower, 0);
}

gt_viewport gt_view_whole(const gt_view *view)
{
    return gt_viewport_of(view->scene->first_ns, view->scene->last_ns, view->shown.width);
}

gt_pane *gt_view_pane(gt_view *view, const gt_track *track, gt_row **row)
{
    gt_pane *pane = track && gt_part_of(track)->replayed ? &view->replayed : &view->recorded;
    *row = gt_layout_row(&pane->layout, track);
    return pane;
}

/* In a folded thread, waits lie along the bottom of the calls. */
static gt_event event_at(const gt_view *view, const gt_row *row, int64_t time_ns, int down)
{
    bool low = down > GT_ROW_HEIGHT * 2 / 3,
         by_lane = row->type == GT_ROW_ADDRESSES && !row->folded;
    int lane = 0;
    while (by_lane && lane + 1 < row->lane_count && down < gt_row_lane_bottom(row, lane + 1))
        lane++;
    const gt_track_list *tracks = gt_row_tracks(row);
    int64_t slack_ns =
        llround(view->shown.ns_per_pixel * SLACK_PIXELS * (row->type == GT_ROW_MEMORY ? 2 : 1));
    int64_t least = INT64_MAX;
    gt_event best = {0};
    for (size_t i = 0; i < tracks->count; i++) {
        const gt_track *track = tracks->items[i];
        if (gt_track_is_counter(track->type) || (by_lane && track->level != lane))
            continue;
        gt_event event = gt_track_nearest(track, time_ns - track->timeline->offset_ns, slack_ns);
        if (event.track == NULL)
            continue;
        int64_t miss =
            gt_max(0, gt_max(gt_event_start(&event) - time_ns, time_ns - gt_event_end(&event)));
        miss += (track->type == GT_TRACK_WAITS) == low ? 0 : slack_ns + 1;
        if (miss < least) {
            least = miss;
            best = event;
        }
    }
    return best;
}

gt_hit gt_view_hit(gt_view *view, double x, double y)
{
    gt_hit hit = {.time_ns = gt_viewport_time(&view->shown, x - GT_GUTTER)};
    if (y < view->recorded.top) {
        if (x >= GT_GUTTER)
            hit.zone = y < GT_OVERVIEW_HEIGHT ? GT_ZONE_OVERVIEW : GT_ZONE_RULER;
        return hit;
    }
    gt_pane *pane = view->whatif && y >= view->replayed.top ? &view->replayed : &view->recorded;
    if (y >= pane->top + pane->height)
        return hit;
    int down = (int)y - pane->top;
    down += down < gt_pane_pinned(pane) ? 0 : pane->scroll;
    hit.pane = pane;
    hit.row = gt_layout_at(&pane->layout, down);
    hit.zone = x >= view->width - GT_SCROLLBAR ? GT_ZONE_SCROLLBAR
               : x < GT_GUTTER                 ? GT_ZONE_GUTTER
                                               : GT_ZONE_TRACKS;
    if (hit.zone == GT_ZONE_TRACKS && hit.row)
        hit.event = event_at(view, hit.row, hit.time_ns, down - hit.row->y);
    return hit;
}

/* The selected kernel's own trace stays where it is. */
static void align_on(gt_scene *scene, gt_collective collective, const gt_event *kernel)
{
    size_t member = 0;
    while (gt_part_of_party(scene, gt_collective_party(collective, member)) !=
           gt_part_of(kernel->track))
        member++;
    gt_scene_align(scene, gt_collective_party(collective, member), gt_event_start(kernel));
}

static void set_selection(gt_view *view, gt_pick selection)
{
    gt_vector_free(&view->selection.links);
    view->selection = selection;
    if (selection.event.track == NULL)
        return;
    gt_collective collective = gt_collective_of_event(view->scene, &selection.event);
    view->selection.collective = collective;
    if (collective.group == NULL)
        view->selection.links = gt_records_links(&selection.event);
    else if (view->whatif == NULL) /* no trace may move while a what-if is lined up with one */
        align_on(view->scene, collective, &selection.event);
}

static void line_up_whatif(gt_view *view)
{
    if (view->whatif == NULL)
        return;
    const gt_occurrence *at = &view->occurrence;
    const gt_track *thread = at->wait.track ? at->wait.track : view->selection.event.track;
    int64_t lead_ns = view->whatif_at_start || at->time_ns == GT_NONE
                          ? 0
                          : gt_replayed_lead(view->whatif, thread ? thread->owner : 0, at->time_ns);
    view->whatif->timeline->offset_ns = view->finding->part->timeline->offset_ns + lead_ns;
}

gt_framing gt_view_framing(const gt_view *view)
{
    const gt_scene_part *part = view->finding->part;
    return gt_framing_of(part->timeline, part->analysis->summary, view->finding->row,
                         view->occurrence.time_ns, &view->occurrence.wait);
}

/* A GPU stands for its streams, and memory that grows is best seen by owner. */
static gt_row *home_row(const gt_view *view, const gt_track *home)
{
    const gt_layout *layout = &view->recorded.layout;
    const gt_kind *kind = gt_finding_kind(view->finding->row);
    gt_row *row = gt_layout_row(layout, home);
    while (row && home->type == GT_TRACK_OPS && row->type != GT_ROW_GPU)
        row = gt_layout_parent(layout, row);
    if (row == NULL || (kind != &gt_kinds[GT_KIND_GROWTH] && kind != &gt_kinds[GT_KIND_LEAK]))
        return row;
    for (gt_row *next = row + 1; next <= gt_vector_last(&layout->rows) && next->owners; next++)
        if (next->owners->bands[0].row->grows)
            return next;
    return row;
}

void gt_view_deselect(gt_view *view)
{
    gt_pick selection = {.type = GT_SELECTED_FINDING};
    if (view->finding)
        selection.event =
            gt_event_of_rank_finding(view->scene, view->finding, view->occurrence.time_ns);
    if (view->finding && view->occurrence.wait.track == NULL && selection.event.track == NULL) {
        gt_framing framing = gt_view_framing(view);
        int64_t offset_ns = view->finding->part->timeline->offset_ns;
        selection.row = home_row(view, framing.home);
        selection.event = framing.call;
        if (framing.gap.end_ns > framing.gap.start_ns) {
            selection.start_ns = framing.gap.start_ns + offset_ns;
            selection.end_ns = framing.gap.end_ns + offset_ns;
        }
    }
    set_selection(view, selection);
}

void gt_view_choose(gt_view *view, const gt_listed *finding, gt_occurrence occurrence)
{
    if (finding != view->finding)
        gt_view_set_whatif(view, NULL, NULL);
    view->finding = finding;
    view->occurrence = occurrence;
    gt_view_deselect(view);
    view->whatif_at_start = false;
    line_up_whatif(view);
}

void gt_view_select_event(gt_view *view, const gt_event *event)
{
    const gt_listed *finding =
        event->track->type == GT_TRACK_WAITS ? gt_track_finding(event->track) : NULL;
    if (finding)
        gt_view_choose(view, finding, gt_occurrence_of_wait(finding, event));
    else
        set_selection(view, (gt_pick){.type = GT_SELECTED_EVENT, .event = *event});
}

void gt_view_select_moment(gt_view *view, gt_row *row, int64_t time_ns)
{
    set_selection(
        view,
        (gt_pick){.type = GT_SELECTED_MOMENT, .row = row, .start_ns = time_ns, .end_ns = time_ns});
}

gt_span gt_view_selected_span(const gt_view *view)
{
    const gt_pick *selection = &view->selection;
    const gt_track *track = selection->type == GT_SELECTED_EVENT ? selection->event.track : NULL;
    if (track && !gt_part_of(track)->replayed &&
        (track->type == GT_TRACK_STEPS || track->type == GT_TRACK_GPU_RANGES ||
         track->type == GT_TRACK_RANGES || track->type == GT_TRACK_LOOSE_RANGES))
        return (gt_span){gt_event_start(&selection->event), gt_event_end(&selection->event)};
    return selection->type == GT_SELECTED_RANGE ? (gt_span){selection->start_ns, selection->end_ns}
                                                : (gt_span){0};
}

void gt_view_select_range(gt_view *view, int64_t from_ns, int64_t to_ns)
{
    int64_t first_ns = view->scene->first_ns, last_ns = view->scene->last_ns;
    from_ns = gt_max(first_ns, gt_min(from_ns, last_ns));
    to_ns = gt_max(first_ns, gt_min(to_ns, last_ns));
    set_selection(view, (gt_pick){.type = GT_SELECTED_RANGE,
                                  .start_ns = gt_min(from_ns, to_ns),
                                  .end_ns = gt_max(from_ns, to_ns)});
}

void gt_view_select_stretch(gt_view *view, const gt_scene_part *part, gt_span span)
{
    gt_layout *layout = &view->recorded.layout;
    int64_t offset_ns = part->timeline->offset_ns;
    gt_view_select_range(view, span.start_ns + offset_ns, span.end_ns + offset_ns);
    for (size_t i = 0; view->selection.row == NULL && i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[i];
        if (row->type == GT_ROW_GPU && row->part == part && row->tracks.count)
            view->selection.row = row;
    }
}

const gt_track *gt_row_main_layer(const gt_row *row)
{
    if (row->owners)
        return *gt_vector_last(&row->tracks);
    const gt_track *main = NULL;
    for (size_t i = 0; i < row->tracks.count; i++) {
        const gt_track *track = row->tracks.items[i];
        if (gt_track_is_counter(track->type) &&
            (main == NULL || track->type == GT_TRACK_ALLOCATED ||
             (track->type == GT_TRACK_PINNED && track->total.amount >= NOTABLE_BYTES)))
            main = track;
    }
    return main;
}

int64_t gt_row_peak_time(const gt_row *row)
{
    const gt_track *layer = gt_row_main_layer(row);
    const gt_rows *peaks = &row->part->memory_peaks;
    const gt_device_row *device = gt_trace_device(row->part->trace, row->device);
    int64_t time_ns = gt_track_peak_time(layer);
    for (int64_t id = 1; device->id && id <= (int64_t)peaks->count; id++) {
        const gt_memory_peak_row *peak = gt_rows_get(peaks, id);
        if (gt_text_equal(peak->kind, "device") && peak->device == device->ordinal &&
            peak->at_ns != GT_NONE && gt_track_value(layer, peak->at_ns) == layer->total.amount)
            time_ns = peak->at_ns;
    }
    return time_ns + layer->timeline->offset_ns;
}

bool gt_view_select_peak(gt_view *view)
{
    gt_layout *layout = &view->recorded.layout;
    size_t from = view->selection.type == GT_SELECTED_MOMENT
                      ? (size_t)(view->selection.row - layout->rows.items) + 1
                      : 0;
    for (size_t i = 0; i < layout->rows.count; i++) {
        gt_row *row = &layout->rows.items[(from + i) % layout->rows.count];
        const gt_track *layer = row->type == GT_ROW_MEMORY ? gt_row_main_layer(row) : NULL;
        if (layer) {
            gt_view_select_moment(view, row, gt_row_peak_time(row));
            return true;
        }
    }
    return false;
}

void gt_view_fit(gt_view *view)
{
    gt_viewport_fit(&view->goal);
    gt_view_fold_flat(view);
    view->whatif_at_start = true;
    line_up_whatif(view);
}

bool gt_view_set_whatif(gt_view *view, gt_replayed *replayed, gt_error *error)
{
    const gt_track *selected = view->selection.event.track;
    if (selected && gt_part_of(selected)->replayed)
        gt_view_deselect(view);
    gt_layout_free(&view->replayed.layout);
    if (view->whatif)
        gt_part_free(view->whatif);
    view->whatif =
        replayed ? gt_replayed_part(replayed, view->scene, view->finding->part, error) : NULL;
    if (view->whatif) {
        view->whatif_duration_ns = replayed->duration_ns;
        gt_layout_add(&view->replayed.layout, view->whatif, false);
        line_up_whatif(view);
    }
    gt_view_resize(view, view->width, view->height);
    return view->whatif || !replayed;
}
