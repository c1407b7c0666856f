#include "gui/scene/gap.h"

enum {
    LEAST_PART = 8, /* of the finding's mean cost: shorter gaps are those between any two kernels */
    MOST_SEARCHES = 50000,
};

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
gt_span gt_gap_of_finding(const gt_listed *finding, const gt_row *gpu, int64_t time_ns)
{
    if (gpu == NULL || time_ns == GT_NONE || !is_about_idle_time(finding->row))
        return (gt_span){0};
    int64_t mean_ns = gt_max(0, finding->row->cost_ns) / gt_max(1, finding->row->count);
    int64_t step_ns = finding->part->analysis->summary->step_ns;
    int64_t limit_ns = time_ns + 2 * gt_min(gt_max(step_ns, mean_ns), GT_TIME_LIMIT);
    int64_t offset_ns = finding->part->timeline->offset_ns;
    for (size_t done = 0; done < MOST_SEARCHES && time_ns <= limit_ns; done += gpu->tracks.count) {
        int64_t idle_ns;
        gt_event next = next_work(&gpu->tracks, time_ns, &idle_ns);
        if (next.track == NULL)
            break;
        if (idle_ns != GT_NONE && next.mark.start_ns > time_ns &&
            next.mark.start_ns - idle_ns > mean_ns / LEAST_PART)
            return (gt_span){idle_ns + offset_ns, next.mark.start_ns + offset_ns};
        time_ns = next.mark.end_ns;
    }
    return (gt_span){0};
}
