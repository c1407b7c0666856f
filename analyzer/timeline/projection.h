/* Puts steps and the program's ranges on the GPU's rows. A range lies there from the start of the
 * first work that was queued inside it to the end of the last, on each stream. */
#ifndef GT_TIMELINE_PROJECTION_H
#define GT_TIMELINE_PROJECTION_H

#include "analyzer/run/run.h"
#include "analyzer/timeline/builder.h"

typedef struct gt_projection gt_projection;

gt_projection *gt_projection_new(gt_run *run, gt_builder *builder);
void gt_projection_free(gt_projection *projection);

/* Call it for each call, and with NULL for each range, since either may end a step. */
void gt_projection_take(gt_projection *projection, const gt_call *call);
void gt_projection_finish(gt_projection *projection);

#endif
