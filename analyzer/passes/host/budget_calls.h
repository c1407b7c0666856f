/* The budget's side of each call: what must be remembered of it until the GPU comes to its work,
 * and the entries of copies and of slow calls. */
#ifndef GT_PASSES_HOST_BUDGET_CALLS_H
#define GT_PASSES_HOST_BUDGET_CALLS_H

#include "analyzer/passes/host/pauses.h"

typedef struct gt_budget_calls gt_budget_calls;

/* Both must outlive it. */
gt_budget_calls *gt_budget_calls_new(gt_budget_entries *entries, gt_pauses *pauses);
void gt_budget_calls_free(gt_budget_calls *self);

/* All zeros for a call that does not matter to the budget. */
gt_launch gt_budget_calls_take(gt_budget_calls *self, const gt_call *call);

#endif
