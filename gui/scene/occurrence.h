/* An occurrence is a place on the timeline where a finding happened; the user moves from one to the
 * next. A wait has one for each stall. Other findings have three: the first, the costliest and the
 * last. */
#ifndef GT_SCENE_OCCURRENCE_H
#define GT_SCENE_OCCURRENCE_H

#include "gui/scene/scene.h"

typedef struct {
    int64_t time_ns; /* on its trace's clock; GT_NONE if the finding has no moment */
    gt_event wait;   /* none unless it is a stall */
    int64_t number, count;
    bool costliest;
} gt_occurrence;

gt_occurrence gt_occurrence_costliest(const gt_listed *finding);
gt_occurrence gt_occurrence_of_wait(const gt_listed *finding, const gt_event *wait);
/* The next one or, if `direction` is negative, the one before. It wraps round at the ends. */
gt_occurrence gt_occurrence_next(const gt_listed *finding, const gt_occurrence *from,
                                 int direction);
/* "3 of 400", or "the first of 400". The caller frees it. */
char *gt_occurrence_text(const gt_listed *finding, const gt_occurrence *occurrence);

static inline bool gt_track_shows_finding(const gt_track *track, const gt_listed *finding)
{
    return finding && track->type == GT_TRACK_WAITS && track->level == finding->row->id &&
           gt_part_of(track) == finding->part;
}

#endif
