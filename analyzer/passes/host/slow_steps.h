/* Finds the steps that take much longer than the median, and the rows of the budget that grew in
 * them. */
#ifndef GT_PASSES_HOST_SLOW_STEPS_H
#define GT_PASSES_HOST_SLOW_STEPS_H

#include "analyzer/passes/host/budget_entry.h"

/* The entries must have their rows. Their steps' costs are sums over `gpus`. */
void gt_slow_steps_find(gt_budget_entries *entries, int64_t gpus);

/* Whether a step of the window that takes so long is slow. */
bool gt_slow_steps_includes(const gt_summary_row *summary, int64_t step_ns);

#endif
