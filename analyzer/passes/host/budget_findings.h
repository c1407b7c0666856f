/* The findings that large rows of the budget lead to, in words. */
#ifndef GT_PASSES_HOST_BUDGET_FINDINGS_H
#define GT_PASSES_HOST_BUDGET_FINDINGS_H

#include "analyzer/passes/host/budget_entry.h"

/* A slow-copy finding, or NULL if the copies are as fast as they can be. */
gt_finding *gt_budget_finding_for_copies(gt_run *run, const gt_budget_entry *copies);
gt_finding *gt_budget_finding_for_collectives(gt_run *run, const gt_budget_entry *entry);
/* `kind` is launch-bound, or one of the kinds of host time. */
gt_finding *gt_budget_finding_for_host(gt_run *run, gt_kind_id kind, const gt_budget_entry *entry);
/* Says how often that one happens, and gives it the host time that its fix takes away. */
void gt_budget_finding_finish(gt_run *run, gt_finding *finding, const gt_budget_entry *entry);

#endif
