/* Words about one step of a run. */
#ifndef GT_SCENE_STEP_DETAILS_H
#define GT_SCENE_STEP_DETAILS_H

#include "gui/scene/details.h"

/* Printable; the caller frees them. */

/* "waiting for the data loader at train.py:61" */
char *gt_budget_line_label(const gt_budget_line *line);
/* For a slow step what grew in it, for another what takes most of it; "" if that was not kept. */
char *gt_step_reason(const gt_step_list *steps, int64_t step);
/* "Step 7: 411 ms, 2.2 times the median" */
char *gt_step_title(const gt_step_list *steps, int64_t step);

/* If the selection is exactly a step, adds its budget and what grew to the details of that. */
void gt_details_add_step(gt_details *details, const gt_view *view);

#endif
