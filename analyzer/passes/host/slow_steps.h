/* Finds the steps that take much longer than the median, and the rows of the budget that grew in
 * them. */
#ifndef GT_PASSES_HOST_SLOW_STEPS_H
#define GT_PASSES_HOST_SLOW_STEPS_H

#include "analyzer/passes/host/budget_entry.h"

/* The entries must have their rows. Their steps' costs are sums over `gpus`. */
void gt_slow_steps_find(gt_budget_entries *entries, int64_t gpus);

#endif
