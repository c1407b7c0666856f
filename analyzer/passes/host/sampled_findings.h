/* Words a finding whose cause the samples show: what the thread does or waits for, what runs
 * underneath, and the fix that fits. */
#ifndef GT_PASSES_HOST_SAMPLED_FINDINGS_H
#define GT_PASSES_HOST_SAMPLED_FINDINGS_H

#include "analyzer/passes/host/sampled.h"

/* One way of being blocked. */
typedef struct {
    int64_t state;
    const char *system_calls; /* patterns, or NULL for any */
    const char *row, *title, *fix;
} gt_blocking;

/* Never NULL. */
const gt_blocking *gt_sampled_blocking(const gt_trace *trace, const gt_budget_entry *entry);
/* Sets the entry's `kept_ns` where the fix wins only a part of its time. */
void gt_sampled_finding_describe(gt_run *run, gt_finding *finding, gt_budget_entry *entry,
                                 gt_loader_work loader);

#endif
