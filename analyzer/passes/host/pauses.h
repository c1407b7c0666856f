/* A pause is a time in which a process neither queues GPU work nor waits for any. This module
 * follows the calls and ranges to know each launch's pause, and cuts the GPU's gap before that
 * launch into pieces by cause: slow calls and a framework's ranges first, then samples. */
#ifndef GT_PASSES_HOST_PAUSES_H
#define GT_PASSES_HOST_PAUSES_H

#include "analyzer/passes/host/sampled.h"
#include "analyzer/passes/host/stretches.h"

/* A launch after a longer pause than this comes after other work, not just after a launch. */
#define GT_LAUNCH_BOUND_NS 100000

typedef struct gt_pauses gt_pauses;

gt_pauses *gt_pauses_new(gt_budget_entries *entries, gt_sampled *sampled);
void gt_pauses_free(gt_pauses *pauses);

/* Fills in what the launch says of its pause. */
void gt_pauses_take_call(gt_pauses *pauses, const gt_call *call, gt_launch *launch);
/* A stretch that has its entry: a call of the thread's own, or something of the whole process. */
void gt_pauses_take_stretch(gt_pauses *pauses, int64_t process, int64_t thread, gt_stretch stretch);
void gt_pauses_take_range(gt_pauses *pauses, const gt_time_range_row *range);

/* The pieces cover the gap, and last until the next call. Those of a short gap have no entry,
 * unless a call or a range explains them. Each cause of a long gap gets its cuts. */
const gt_pieces *gt_pauses_explain(gt_pauses *pauses, gt_span gap, const gt_launch *next);
/* The same for a time in which work was queued, and only the thread's own calls can be the cause.
 */
const gt_pieces *gt_pauses_explain_queued(gt_pauses *pauses, gt_span span, const gt_launch *next);

#endif
