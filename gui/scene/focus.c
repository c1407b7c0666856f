#include "gui/scene/focus.h"

#include "analyzer/findings/finding.h"
#include "analyzer/report/findings.h"

const gt_listed *gt_focus_finding(const gt_scene *scene)
{
    const gt_listed *top = gt_scene_ranked(scene, 1);
    return top && gt_report_group(top->row) < GT_GROUP_MINOR ? top : NULL;
}

bool gt_focus_has_steps(const gt_scene *scene)
{
    const gt_scene_part *part = scene->parts.items[0];
    const gt_summary_row *summary = part->analysis->summary;
    return scene->parts.count == 1 && part->trace->complete && part->trace->open_calls.count == 0 &&
           summary->window_kind == GT_WINDOW_STEPS && summary->window_start_ns >= scene->first_ns &&
           summary->last_step_ns > summary->window_start_ns &&
           summary->last_step_ns <= scene->last_ns;
}

/* From the first call or GPU work on: a Python program may spend most of its run on imports. */
static gt_span span_of_cuda(const gt_scene *scene)
{
    int64_t start_ns = scene->last_ns;
    for (size_t p = 0; p < scene->parts.count; p++) {
        const gt_timeline *timeline = scene->parts.items[p]->timeline;
        for (size_t i = 0; i < timeline->tracks.count; i++) {
            const gt_track *track = &timeline->tracks.items[i];
            if (track->type == GT_TRACK_CALLS || track->type == GT_TRACK_OPS)
                start_ns = gt_min(start_ns, track->total.start_ns + timeline->offset_ns);
        }
    }
    return (gt_span){start_ns < scene->last_ns ? start_ns : scene->first_ns, scene->last_ns};
}

gt_span gt_focus_span(const gt_scene *scene)
{
    const gt_summary_row *summary = scene->parts.items[0]->analysis->summary;
    return gt_focus_has_steps(scene) ? (gt_span){summary->window_start_ns, summary->last_step_ns}
                                     : span_of_cuda(scene);
}
