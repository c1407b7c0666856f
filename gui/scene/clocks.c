/* Puts a scene's traces on one clock: by their collectives where those match, and otherwise by
 * their wall clocks. */
#include "analyzer/ranks/collective.h"
#include "common/alloc.h"
#include "gui/scene/scene.h"

static int64_t origin_of(const gt_scene_part *part)
{
    return gt_max(0, gt_trace_meta_number(part->trace, "origin_ns"));
}

static void set_wall_clocks(gt_scene *scene)
{
    int64_t first_start = INT64_MAX, last_start = 0, last_end = 0;
    for (size_t i = 0; i < scene->parts.count; i++) {
        first_start = gt_min(first_start, origin_of(scene->parts.items[i]));
        last_start = gt_max(last_start, origin_of(scene->parts.items[i]));
    }
    for (size_t i = 0; i < scene->parts.count; i++) {
        const gt_scene_part *part = scene->parts.items[i];
        if (origin_of(part) < last_start || first_start == last_start)
            last_end = gt_max(last_end, gt_sum(origin_of(part), part->trace->duration_ns));
    }
    scene->apart = scene->parts.count > 1 && (first_start == 0 || last_start > last_end ||
                                              last_start - first_start > GT_TIME_LIMIT);
    for (size_t i = 0; i < scene->parts.count; i++)
        scene->parts.items[i]->timeline->offset_ns =
            scene->apart ? 0 : origin_of(scene->parts.items[i]) - first_start;
}

void gt_scene_align(gt_scene *scene, const gt_party *party, int64_t time_ns)
{
    int64_t *offsets = gt_alloc(scene->members.count, sizeof *offsets);
    for (size_t i = 0; i < scene->members.count; i++)
        offsets[i] = i == party->trace ? scene->members.items[i]->timeline->offset_ns : GT_NONE;
    gt_collective_offsets(&scene->ranks->matching, time_ns, offsets);
    scene->aligned = scene->members.count > 1;
    for (size_t i = 0; i < scene->members.count; i++) {
        gt_timeline *timeline = scene->members.items[i]->timeline;
        timeline->offset_ns = gt_or(offsets[i], timeline->offset_ns);
        scene->aligned &= offsets[i] != GT_NONE;
    }
    scene->apart &= !scene->aligned;
    free(offsets);
}

void gt_scene_set_clocks(gt_scene *scene)
{
    set_wall_clocks(scene);
    if (scene->ranks) {
        const gt_scene_part *first = gt_part_of_party(scene, scene->ranks->parties);
        gt_span window = gt_part_window(first);
        gt_scene_align(scene, scene->ranks->parties,
                       (window.start_ns + window.end_ns) / 2 + first->timeline->offset_ns);
    }
    int64_t least_ns = INT64_MAX;
    for (size_t i = 0; i < scene->parts.count; i++)
        least_ns = gt_min(least_ns, scene->parts.items[i]->timeline->offset_ns);
    scene->first_ns = INT64_MAX;
    for (size_t i = 0; i < scene->parts.count; i++) {
        gt_timeline *timeline = scene->parts.items[i]->timeline;
        timeline->offset_ns -= least_ns;
        int64_t end_ns =
            gt_max(timeline->last_ns, gt_min(timeline->trace->duration_ns, GT_TIME_LIMIT));
        int64_t start_ns = gt_max(0, gt_trace_meta_number(timeline->trace, "window_start_ns"));
        start_ns = gt_min(gt_min(start_ns, end_ns), timeline->first_ns);
        scene->first_ns = gt_min(scene->first_ns, start_ns + timeline->offset_ns);
        scene->last_ns = gt_max(scene->last_ns, end_ns + timeline->offset_ns);
    }
}
