/* Turns the time that budget.c has booked into the rows of the budget table. A row of 5% or more is
 * the GPU's real work, or is unexplained, or leads to a finding, which is made here if no other
 * pass has one for it. */
#ifndef GT_PASSES_HOST_BUDGET_ROWS_H
#define GT_PASSES_HOST_BUDGET_ROWS_H

#include "analyzer/passes/host/sampled.h"

/* The entries hold sums over `gpus`, those that work in the window, whose length the summary must
 * have. */
void gt_budget_rows_store(gt_budget_entries *entries, const gt_sampled *sampled, int64_t gpus);

#endif
