/* The viewer's "what if" mode: replays the run with one finding fixed, and builds a second timeline
 * from the result, to show beside the recorded one. */
#ifndef GT_SCENE_WHATIF_H
#define GT_SCENE_WHATIF_H

#include "gui/scene/scene.h"

typedef struct {
    sqlite3 *tracks;
    int64_t duration_ns;
} gt_replayed;

/* Opens the trace anew, so that it can run on a thread of its own. NULL if it failed or was
 * cancelled. */
gt_replayed *gt_replayed_new(const char *path, const gt_options *options, int64_t rank,
                             const gt_progress *progress, gt_error *error);
void gt_replayed_free(gt_replayed *replayed);

/* Takes its tracks, for showing beside the recorded part. */
gt_scene_part *gt_replayed_part(gt_replayed *replayed, const gt_scene *scene,
                                const gt_scene_part *recorded, gt_error *error);
/* How much earlier the thread reaches that recorded moment in the replay. Thread 0 is the first. */
int64_t gt_replayed_lead(const gt_scene_part *replayed, int64_t thread, int64_t time_ns);

#endif
