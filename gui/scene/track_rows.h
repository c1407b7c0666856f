/* Makes the rows of a trace's tracks. */
#ifndef GT_SCENE_TRACK_ROWS_H
#define GT_SCENE_TRACK_ROWS_H

#include "gui/scene/layout.h"

/* A row for each rank of a job, which must come before all others. */
void gt_layout_add_ranks(gt_layout *layout, const gt_scene *scene);
/* Rows must not be pointed to until the last part is added. */
void gt_layout_add(gt_layout *layout, gt_scene_part *part, bool titled);

#endif
