/* Logs the idle time that the budget books, under its cause and the stack that the host was in,
 * for the flame graph of starved time. */
#ifndef GT_PASSES_HOST_IDLE_STACKS_H
#define GT_PASSES_HOST_IDLE_STACKS_H

#include "analyzer/passes/host/budget_entry.h"

typedef struct gt_idle_stacks gt_idle_stacks;

gt_idle_stacks *gt_idle_stacks_new(const gt_budget_entries *entries);
void gt_idle_stacks_free(gt_idle_stacks *stacks);

/* `ns` of the span went to the entry. `sampled` is the stack that a sample shows then, or 0. */
void gt_idle_stacks_add(gt_idle_stacks *stacks, int64_t entry, gt_span span, int64_t ns,
                        int64_t sampled, const gt_launch *next);
/* Call it once the budget's rows have their words. */
void gt_idle_stacks_finish(gt_idle_stacks *stacks);

#endif
