/* Joins a job's collectives to the events of the timeline, and puts one in words. */
#ifndef GT_SCENE_COLLECTIVES_H
#define GT_SCENE_COLLECTIVES_H

#include "analyzer/ranks/collective.h"
#include "analyzer/run/ranges.h"
#include "gui/scene/scene.h"

/* None unless the event is the kernel of a matched collective. */
gt_collective gt_collective_of_event(const gt_scene *scene, const gt_event *event);
/* The kernel on its stream; none in a damaged trace. */
gt_event gt_event_of_kernel(const gt_scene *scene, const gt_party *party, int64_t kernel);
/* The kernel that an occurrence of a finding about ranks leads up to; none for other findings. */
gt_event gt_event_of_rank_finding(const gt_scene *scene, const gt_listed *finding, int64_t time_ns);

/* On the scene's clock, with the last member's way to it as far as that leaves it readable. */
gt_span gt_collective_span(const gt_scene *scene, gt_collective collective);
/* How much of the others' wait is that member's own doing. */
int64_t gt_collective_lateness(const gt_scene *scene, gt_collective collective, size_t member);
/* "rank 0 arrives last, 5.1 ms after rank 3. Before that, its GPU idles ...". The caller frees it.
 */
char *gt_collective_sentences(gt_collective collective);

#endif
