#include "analyzer/timeline/framing.h"

#include "analyzer/findings/finding.h"

#define STALL_SHARE 0.3 /* of the width: enough to read, with its neighbours beside it */
#define MOMENT_SHARE 0.9

enum {
    NEIGHBOURS = 12, /* events on either side of a moment */
    FEW_NEIGHBOURS = 4,
    ROUND_TRIPS = 6, /* of a page that thrashes, on either side */
    MOST_GAPS = 40,  /* the view is at most this many times as wide as the gap that it is about */
    LEAST_PART = 8, /* of the finding's mean cost: shorter gaps are those between any two kernels */
    MOST_SEARCHES = 50000,
};

typedef struct {
    const gt_timeline *timeline;
    const gt_finding_row *finding;
    int64_t step_ns, time_ns;
    int64_t steady_ns;   /* when warm-up ends, or GT_NONE */
    gt_track_list place; /* the home, and the tracks like it of its process and device */
} framed_moment;

/* A slow copy's time and a slow step's may well be the GPU's own. */
static bool is_about_idle_time(const gt_finding_row *finding)
{
    const gt_kind *kind = gt_finding_kind(finding);
    return kind->family == GT_FAMILY_BUDGET && kind != &gt_kinds[GT_KIND_SLOW_COPY] &&
           kind != &gt_kinds[GT_KIND_SLOW_STEP];
}

/* Of the work that ends after the moment, that which starts first; or none. `idle_ns` gets when the
 * work before it ended. */
static gt_event next_work(const gt_track_list *streams, int64_t time_ns, int64_t *idle_ns)
{
    gt_event next = {0};
    *idle_ns = GT_NONE;
    for (size_t i = 0; i < streams->count; i++) {
        int64_t index = gt_track_find(streams->items[i], time_ns + 1);
        gt_event before = gt_track_event(streams->items[i], index - 1);
        gt_event after = gt_track_event(streams->items[i], index);
        if (before.track)
            *idle_ns = gt_max(*idle_ns, before.mark.end_ns);
        if (after.track && (!next.track || after.mark.start_ns < next.mark.start_ns))
            next = after;
    }
    return next;
}

/* When the host's pause begins, the GPU may still have up to a few steps' work queued. */
static gt_span find_gap(const framed_moment *at)
{
    int64_t time_ns = at->time_ns;
    if (at->place.count == 0 || time_ns == GT_NONE || !is_about_idle_time(at->finding))
        return (gt_span){0};
    int64_t mean_ns = gt_max(0, at->finding->cost_ns) / gt_max(1, at->finding->count);
    int64_t limit_ns = time_ns + 2 * gt_min(gt_max(at->step_ns, mean_ns), GT_TIME_LIMIT);
    for (size_t done = 0; done < MOST_SEARCHES && time_ns <= limit_ns; done += at->place.count) {
        int64_t idle_ns;
        gt_event next = next_work(&at->place, time_ns, &idle_ns);
        if (next.track == NULL)
            break;
        if (idle_ns != GT_NONE && next.mark.start_ns > time_ns &&
            next.mark.start_ns - idle_ns > mean_ns / LEAST_PART)
            return (gt_span){idle_ns, next.mark.start_ns};
        time_ns = next.mark.end_ns;
    }
    return (gt_span){0};
}

static bool suits(const gt_track *track, gt_family family)
{
    if (family >= GT_FAMILY_MEMORY)
        return track->type == GT_TRACK_REFUSALS ||
               (gt_track_kinds[track->type].unit == GT_UNIT_BYTES && track->type < GT_TRACK_BAND);
    return track->type == (family == GT_FAMILY_MANAGED ? GT_TRACK_MIGRATIONS : GT_TRACK_OPS);
}

/* The finding's process counts most, then its GPU, and then any GPU. */
static const gt_track *find_home(framed_moment *at)
{
    const gt_timeline *timeline = at->timeline;
    const gt_track *home = NULL, *end = timeline->tracks.items + timeline->tracks.count;
    gt_family family = gt_finding_kind(at->finding)->family;
    int most = 0;
    for (const gt_track *track = timeline->tracks.items; track < end; track++) {
        int64_t ordinal =
            track->device ? gt_trace_device(timeline->trace, track->device)->ordinal : GT_NONE;
        int score = 1 + 4 * (track->process == at->finding->process) +
                    2 * (ordinal == at->finding->device) + (track->device != 0);
        bool is_empty = gt_track_is_counter(track->type) && track->total.amount == 0;
        if (suits(track, family) && !is_empty && score > most) {
            most = score;
            home = track;
        }
    }
    for (const gt_track *track = timeline->tracks.items; home && track < end; track++)
        if (suits(track, family) && track->process == home->process &&
            track->device == home->device)
            gt_vector_push(&at->place, track);
    return home;
}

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
    return span;
}

static gt_span span_around(const gt_track *track, int64_t time_ns, int neighbours)
{
    int64_t index = gt_track_find(track, time_ns);
    gt_event first = gt_track_event(track, gt_max(0, index - neighbours));
    gt_event last = gt_track_event(track, gt_min(track->total.count - 1, index + neighbours));
    int64_t before_ns = gt_max(0, time_ns - first.mark.start_ns);
    int64_t after_ns = gt_max(0, last.mark.end_ns - time_ns);
    /* One side may reach into start-up, or past the end of the work. */
    bool inside = index >= neighbours && index + neighbours < track->total.count;
    int64_t shorter_ns = gt_min(before_ns, after_ns), longer_ns = gt_max(before_ns, after_ns);
    int64_t reach_ns = inside && shorter_ns ? gt_min(longer_ns, 4 * shorter_ns) : longer_ns;
    return (gt_span){time_ns - reach_ns, time_ns + reach_ns};
}

gt_span gt_framing_around(const gt_track *track, int64_t time_ns)
{
    return span_around(track, time_ns, NEIGHBOURS);
}

/* From the first allocation until a little after the finding. */
static gt_span span_of_memory(const framed_moment *at)
{
    gt_span span = {at->time_ns, gt_max(at->time_ns, at->finding->last_ns)};
    for (size_t i = 0; i < at->place.count; i++) {
        const gt_track *layer = at->place.items[i];
        if (layer->type != GT_TRACK_DRIVER && layer->type != GT_TRACK_HOST)
            widen(&span, layer->total.start_ns, at->time_ns);
    }
    if (span.start_ns == span.end_ns)
        return (gt_span){0};
    return (gt_span){span.start_ns, span.end_ns + (span.end_ns - span.start_ns) / 3};
}

/* The GPU's idle gap, the work on either side, and the start of the host's pause. A short gap means
 * little without its step, so the view widens towards a step's length. */
static gt_span span_of_gap(const framed_moment *at, gt_span gap)
{
    int64_t length_ns = gap.end_ns - gap.start_ns;
    int64_t reach_ns =
        gt_max(length_ns / 2, (gt_min(at->step_ns, MOST_GAPS * length_ns) - length_ns) / 2);
    return (gt_span){gt_min(gap.start_ns - reach_ns, at->time_ns), gap.end_ns + reach_ns};
}

/* Warm-up may take far longer than all the growth, so it is left out unless the moment is in it. */
static gt_span span_of_growth(const framed_moment *at)
{
    const gt_finding_row *row = at->finding;
    bool steady = at->steady_ns < at->time_ns && at->steady_ns > row->first_ns;
    return (gt_span){steady ? at->steady_ns : row->first_ns, row->last_ns};
}

static bool thrashes(const gt_track *track)
{
    const gt_rows *lanes = &track->timeline->address_lanes;
    for (size_t id = 1; track->type == GT_TRACK_ADDRESSES && id <= lanes->count; id++) {
        const gt_address_lane_row *lane = gt_rows_get(lanes, (int64_t)id);
        if (lane->process == track->process && lane->level == track->level)
            return lane->thrashes;
    }
    return false;
}

/* The lane of addresses that thrashes at the moment, in the direction that it then moves. */
static const gt_track *thrashing_track(const framed_moment *at)
{
    for (size_t i = 0; i < at->timeline->tracks.count; i++) {
        const gt_track *track = &at->timeline->tracks.items[i];
        if (thrashes(track) && gt_track_nearest(track, at->time_ns, 0).track)
            return track;
    }
    return NULL;
}

static gt_span span_of_moment(const framed_moment *at, const gt_framing *framing)
{
    const gt_finding_row *row = at->finding;
    gt_kind_id kind = (gt_kind_id)(gt_finding_kind(row) - gt_kinds);
    if (at->time_ns == GT_NONE || kind == GT_KIND_FOOTPRINT ||
        gt_kinds[kind].family == GT_FAMILY_CONTEXTS)
        return (gt_span){0};
    if (framing->call.track && (kind == GT_KIND_ALLOC_CHURN || kind == GT_KIND_HANDLE_CHURN))
        return span_around(framing->call.track, at->time_ns, NEIGHBOURS);
    if (kind == GT_KIND_GROWTH && row->last_ns > row->first_ns && row->first_ns != GT_NONE)
        return span_of_growth(at);
    const gt_track *lane = kind == GT_KIND_MANAGED_THRASHING ? thrashing_track(at) : NULL;
    if (lane)
        return span_around(lane, at->time_ns, ROUND_TRIPS);
    if (gt_kinds[kind].family == GT_FAMILY_MEMORY)
        return span_of_memory(at);
    if (framing->gap.end_ns > framing->gap.start_ns)
        return span_of_gap(at, framing->gap);
    gt_events links = framing->call.track ? gt_records_links(&framing->call) : (gt_events){0};
    gt_event work = links.count ? links.items[0] : (gt_event){0};
    gt_vector_free(&links);
    if (work.track)
        return span_around(work.track, work.mark.start_ns, FEW_NEIGHBOURS);
    const gt_track *track = framing->home ? framing->home : framing->call.track;
    if (track == NULL)
        return (gt_span){0};
    return span_around(track, at->time_ns,
                       track->type == GT_TRACK_OPS ? FEW_NEIGHBOURS : NEIGHBOURS);
}

gt_framing gt_framing_of(const gt_timeline *timeline, const gt_summary_row *summary,
                         const gt_finding_row *finding, int64_t time_ns, const gt_event *wait)
{
    if (wait->track)
        return (gt_framing){*wait, .span = span_of_wait(wait), .share = STALL_SHARE};
    framed_moment at = {timeline, finding, gt_max(0, gt_min(summary->step_ns, GT_TIME_LIMIT)),
                        .time_ns = time_ns, .steady_ns = summary->window_start_ns};
    gt_framing framing = {.home = find_home(&at), .share = MOMENT_SHARE};
    if (time_ns != GT_NONE)
        framing.call = gt_records_call_at(timeline, time_ns);
    framing.gap = find_gap(&at);
    framing.span = span_of_moment(&at, &framing);
    gt_vector_free(&at.place);
    return framing;
}

gt_event gt_framing_costliest_wait(const gt_timeline *timeline, const gt_finding_row *finding)
{
    int64_t time_ns = gt_or(finding->worst_ns, 0), least = INT64_MAX;
    gt_event nearest = {0};
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const gt_track *track = &timeline->tracks.items[i];
        if (track->type != GT_TRACK_WAITS || track->level != finding->id)
            continue;
        int64_t index = gt_min(gt_track_find_start(track, time_ns), track->total.count - 1);
        gt_event event = gt_track_event(track, index);
        if (event.track && llabs(event.mark.start_ns - time_ns) < least) {
            least = llabs(event.mark.start_ns - time_ns);
            nearest = event;
        }
    }
    return nearest;
}
