/* Follows each GPU's collectives through the whole trace: how long nothing overlaps them, and what
 * the GPU did on its way to each. It stores those as parties, which passes/ranks.c compares. */
#ifndef GT_PASSES_HOST_COMMUNICATION_H
#define GT_PASSES_HOST_COMMUNICATION_H

#include "analyzer/passes/host/budget_entry.h"
#include "analyzer/passes/host/gpu_split.h"

typedef struct gt_communication gt_communication;

/* NULL if the trace names no collective's kernel. The other functions then do nothing. */
gt_communication *gt_communication_new(gt_budget_entries *entries);
void gt_communication_free(gt_communication *state);

/* The time that the budget books from now on is this GPU's. */
void gt_communication_turn_to(gt_communication *state, size_t gpu);
/* These follow a GPU's time in order. An operation comes once the time up to its start has. */
void gt_communication_take_time(gt_communication *state, size_t gpu, const gt_gpu_split *split);
void gt_communication_take_op(gt_communication *state, size_t gpu, gt_span work,
                              const gt_launch *launch);
/* Call it once the budget's rows have their words. */
void gt_communication_finish(gt_communication *state);

#endif
