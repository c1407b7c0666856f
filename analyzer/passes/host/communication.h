/* Follows each GPU's collectives through the whole trace: how long nothing overlaps them, and what
 * the GPU did on its way to each. It stores those for a job, and compares the trace's own GPUs. */
#ifndef GT_PASSES_HOST_COMMUNICATION_H
#define GT_PASSES_HOST_COMMUNICATION_H

#include "analyzer/passes/host/budget_entry.h"

typedef struct gt_communication gt_communication;

/* NULL if the trace names no collective's kernel. The other functions then do nothing. */
gt_communication *gt_communication_new(gt_budget_entries *entries);
void gt_communication_free(gt_communication *state);

/* The time that the budget books from now on is this GPU's. */
void gt_communication_turn_to(gt_communication *state, size_t gpu);
/* A GPU's operations come in the order that they start. */
void gt_communication_take(gt_communication *state, size_t gpu, gt_span work,
                           const gt_launch *launch);
/* Call it once the budget's rows have their words. */
void gt_communication_finish(gt_communication *state);

#endif
